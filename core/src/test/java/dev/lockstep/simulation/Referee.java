package dev.lockstep.simulation;

import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Work;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Hears of every decision and every change to a node as it happens, and throws at the first unsafe
 * one.
 */
final class Referee {
  /** By uid, what the ledgers' rows stand for. */
  final Map<String, Work> works = new HashMap<>();

  private final Map<Round, Boolean> verdicts = new HashMap<>();
  private final Map<Round, Boolean> endings = new HashMap<>();
  private final Map<Long, String> sagaOfVersion = new HashMap<>();
  private final Map<Round, Set<String>> voters = new HashMap<>();
  private final Map<Round, Set<String>> members = new HashMap<>();
  private final Set<List<Object>> opened = new HashSet<>();
  private final Set<List<Object>> foreseen = new HashSet<>();
  private final Set<String> aborted = new HashSet<>();
  private final Set<String> committed = new HashSet<>();

  /** The rounds and sagas of which a restored log may have lost the end. */
  private final Set<Round> doubtfulRounds = new HashSet<>();

  private final Set<String> doubtfulSagas = new HashSet<>();

  private long lastPlain = -1;

  static void require(boolean holds, String invariant) {
    if (!holds) {
      throw new AssertionError("broken: " + invariant);
    }
  }

  void opened(Prepare prepare, List<String> nodes) {
    members.put(prepare.getRound(), Set.copyOf(nodes));
    opened.add(List.of(prepare, nodes));
  }

  void takenBack(String saga) {
    require(
        !committed.contains(saga) || doubtfulSagas.contains(saga),
        "a committed saga is never taken back");
  }

  Set<String> membersOf(Round round) {
    return members.get(round);
  }

  boolean isOpened(Prepare prepare) {
    return members.containsKey(prepare.getRound());
  }

  /** The workers have begun a queued round before the saga has opened it. */
  void foreseen(Prepare prepare, List<String> nodes) {
    members.putIfAbsent(prepare.getRound(), Set.copyOf(nodes));
    foreseen.add(List.of(prepare, nodes));
  }

  void requireQueuedRoundsOpened() {
    require(opened.containsAll(foreseen), "the saga opens every round that its workers have begun");
  }

  void voted(Round round, String node) {
    voters.computeIfAbsent(round, r -> new HashSet<>()).add(node);
  }

  /** From here on only what the databases have done is held against those rounds. */
  void loseLog() {
    doubtfulRounds.addAll(members.keySet());

    doubtfulSagas.addAll(committed);
    aborted.clear();
    lastPlain = -1;
    foreseen.clear();
  }

  void committedOnANode(Round round) {
    require(
        endings.computeIfAbsent(round, r -> true) || isDoubtfulTrial(round),
        "no vote commits where another has rolled back");
  }

  void rolledBackOnANode(Round round) {
    require(
        !endings.computeIfAbsent(round, r -> false) || isDoubtfulTrial(round),
        "no vote rolls back where another has committed");
  }

  /** From the saga, or from a worker that ends its vote. */
  void verdict(Round round, boolean commit) {
    require(
        verdicts.computeIfAbsent(round, r -> commit) == commit || doubtfulRounds.contains(round),
        "everyone acts on one verdict");
    if (commit) {
      require(
          voters.getOrDefault(round, Set.of()).equals(members.get(round)),
          "a commit has every member's vote");
    }
    if (commit && !round.getTrial()) {
      require(!aborted.contains(round.getUid()), "an aborted saga never commits");
      committed.add(round.getUid());
    }
  }

  /** It is no part of the history, so its canaries may differ until a person has looked. */
  private boolean isDoubtfulTrial(Round round) {
    return round.getTrial() && doubtfulRounds.contains(round);
  }

  void committedInOrder(long saga) {
    require(saga > lastPlain, "a plain saga never passes another");
    lastPlain = saga;
  }

  void aborted(String saga) {
    require(
        !committed.contains(saga) || doubtfulSagas.contains(saga), "a committed saga never aborts");
    aborted.add(saga);
  }

  void applied(long version, String saga) {
    require(committed.contains(saga), "only a committed saga is applied");
    require(
        sagaOfVersion.computeIfAbsent(version, v -> saga).equals(saga), "every node has one order");
  }

  private final Set<String> rehearsals = new HashSet<>();

  void rehearsed(String uid, String node) {
    rehearsals.add(uid + "/" + node);
  }

  boolean hasRehearsed(String uid, String node) {
    return rehearsals.contains(uid + "/" + node);
  }
}
