package dev.lockstep.sql;

import java.util.List;
import java.util.Locale;

/** The statements about the session and its transaction, which change no object. */
public sealed interface SessionCommand extends Command {
  @Override
  default Effects effects() {
    return Effects.NONE;
  }

  /**
   * {@code SET}, {@code RESET}, or the {@code set_config} that pg_dump writes.
   *
   * @param name the parameter's own, in lower case, also where SQL has other words for it
   * @param values none if it goes back to its default
   */
  record Setting(String name, List<String> values, boolean local) implements SessionCommand {
    /** In lower case, as one text. */
    public String value() {
      return String.join(", ", values).toLowerCase(Locale.ROOT);
    }

    /** Whether its lasting past the script's own COMMIT could change what later statements make. */
    public boolean mustEndWithTransaction() {
      return local && !name.endsWith("_timeout") && !name.endsWith("_mem");
    }
  }

  /** {@code unusual} is whether it asks for more than READ COMMITTED, or for READ ONLY. */
  record Begin(boolean unusual) implements SessionCommand {}

  record SetTransaction(boolean unusual) implements SessionCommand {}

  /** With {@code chain}, a new transaction begins. */
  record Commit(boolean chain) implements SessionCommand {}

  record Rollback() implements SessionCommand {}

  record Savepoint(String name) implements SessionCommand {}

  record Release(String name) implements SessionCommand {}

  record RollbackTo(String name) implements SessionCommand {}

  /** Prepares a transaction, or ends a prepared one. */
  record TwoPhase(boolean ends) implements SessionCommand {}

  /** Without names, it is about all of them. */
  record SetConstraints(List<Name> names) implements SessionCommand {}

  /** {@code LISTEN}, {@code UNLISTEN} or {@code NOTIFY}. */
  record Signal() implements SessionCommand {}

  record DiscardAll() implements SessionCommand {}

  /** {@code WAIT FOR LSN}. */
  record Wait() implements SessionCommand {}

  /** Such as {@code SHOW}, {@code CLOSE} or {@code CHECKPOINT}. */
  record Other() implements SessionCommand {}
}
