package dev.lockstep.shadow;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** What the copies and the proofs of one workshop ask for, gathered while they are laid out. */
final class Orders {
  /** In the order in which they are done. */
  enum Kind {
    /** One statement, which a condition on the rows' places completes. */
    COPY,
    /** Statements that share a transaction with one snapshot. */
    BUILD,
    /** One statement that no transaction can run, and that may run twice. */
    ALONE,
    /** A query that raises an error if the rows are wrong. */
    PROOF
  }

  /**
   * @param position of the statement that an error is about
   * @param label the phase that users see; empty where PostgreSQL reports one
   * @param source the table that a copy reads, or 0
   */
  record Step(Kind kind, int position, String label, List<String> statements, long source) {
    Step(Kind kind, int position, String label, List<String> statements) {
      this(kind, position, label, statements, 0);
    }
  }

  final List<Step> steps = new ArrayList<>();

  /** The application's tables that the work depends on, with all their partitions. */
  final Set<Long> watched = new LinkedHashSet<>();

  /** Those of them that are copied. */
  final Set<Long> copied = new LinkedHashSet<>();

  /** The statements that put triggers on the watched tables. */
  final List<String> triggers = new ArrayList<>();

  final List<String> logs = new ArrayList<>();

  /** PL/pgSQL that brings the copies up to date, and then checks what the logs have of keys. */
  final List<String> replays = new ArrayList<>();

  final List<String> checks = new ArrayList<>();

  /** The foreign keys that need not be validated in the vote. */
  final List<String> provenKeys = new ArrayList<>();
}
