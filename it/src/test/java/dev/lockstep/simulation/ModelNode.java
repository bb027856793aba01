package dev.lockstep.simulation;

import dev.lockstep.schemas.Round;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/**
 * A database: its ledger, the one vote that it can hold, its temporary objects, and who has its
 * fence.
 */
final class ModelNode {
  record Vote(Round round, long version) {}

  final String name;
  final boolean twoPhase;
  final List<Long> ledger = new ArrayList<>();
  final Set<Long> leftovers = new TreeSet<>();
  Vote vote;
  ModelWorker holder;
  long unreachableUntil;
  boolean everRestored;

  ModelNode(String name, boolean twoPhase) {
    this.name = name;
    this.twoPhase = twoPhase;
  }

  /** The holder's connections end, and with them a leased vote. */
  void fenceOff() {
    holder = null;
    vote = twoPhase ? vote : null;
  }

  /** From a backup that is some versions old. */
  void restore(int lost) {
    fenceOff();
    vote = null;
    everRestored = true;
    ledger.subList(Math.max(0, ledger.size() - lost), ledger.size()).clear();
  }

  void apply(long version, long saga, Referee referee) {
    Referee.require(
        ledger.size() == version - 1 && !ledger.contains(saga),
        "each change is applied exactly once, in turn");
    referee.version(version, saga);
    ledger.add(saga);
  }
}
