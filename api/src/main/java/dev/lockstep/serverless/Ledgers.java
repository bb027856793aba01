package dev.lockstep.serverless;

import dev.lockstep.ledger.RunLedger;
import dev.lockstep.round.Epochs;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.visit.NodeVisit;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What the nodes hold at one moment. */
record Ledgers(List<NodeVisit.Found> nodes) {
  static final Comparator<RunLedger.Note> AGE =
      Comparator.comparingLong(RunLedger.Note::version)
          .thenComparingLong(note -> note.details().serial());

  /** The node with the most history. */
  NodeVisit.Found leader() {

    return Collections.max(
        nodes,
        Comparator.comparingLong(NodeVisit.Found::version)
            .thenComparingLong(node -> node.announced().getRevision()));
  }

  boolean hasHistory() {
    return hasHistory(leader());
  }

  /** Empty if no node has been written to. */
  Optional<String> fleetId() {
    return nodes.stream().map(NodeVisit.Found::fleetId).filter(id -> !id.isEmpty()).findFirst();
  }

  /** The newest note of the furthest nodes that have one. */
  Optional<RunLedger.Note> lastRun() {
    return notes().max(AGE);
  }

  Stream<RunLedger.Note> notes() {
    return nodes.stream().flatMap(node -> node.lastRun().stream());
  }

  List<NodeVisit.Found> behind() {
    long top = leader().version();
    return nodes.stream().filter(node -> node.version() < top).toList();
  }

  /** The pattern that the last run had, or empty. */
  String tenants() {
    return lastRun().map(RunLedger.Note::tenants).orElse("");
  }

  boolean wasCutShort() {
    return nodes.stream()
        .anyMatch(node -> node.lastRun().filter(RunLedger.Note::unfinished).isPresent());
  }

  boolean isUnfinished() {
    return wasCutShort()
        || nodes.stream().anyMatch(node -> !node.announced().getStranded().isEmpty());
  }

  /**
   * The node whose ledger is read. Of two histories it has the one that more nodes have. An adopted
   * node's lacks the sagas before its adoption, which a repeated id must still find.
   */
  String fullest() {
    NodeVisit.Found leader = leader();
    Map<String, Long> alike =
        nodes.stream()
            .collect(
                Collectors.groupingBy(
                    node -> node.announced().getLastUid(), Collectors.counting()));
    return nodes.stream()
        .filter(
            node ->
                node.version() == leader.version()
                    && node.announced().getRevision() == leader.announced().getRevision())
        .min(
            Comparator.comparingLong(
                    (NodeVisit.Found node) ->
                        node.announced().getLastUid().isEmpty()
                            ? 0
                            : -alike.getOrDefault(node.announced().getLastUid(), 0L))
                .thenComparingLong(NodeVisit.Found::since))
        .orElseThrow()
        .node();
  }

  List<Outcome> announcements() {
    return nodes.stream()
        .map(node -> new Outcome(node.node(), node.announced(), Epochs.NONE, -1L))
        .toList();
  }

  static boolean hasHistory(NodeVisit.Found node) {
    return node.version() > 0 || node.announced().getRevision() > 0;
  }
}
