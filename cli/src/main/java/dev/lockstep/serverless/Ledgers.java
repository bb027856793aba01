package dev.lockstep.serverless;

import static java.util.Objects.requireNonNull;

import dev.lockstep.history.LedgerFit;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.ledger.RunLedger;
import dev.lockstep.reason.Code;
import dev.lockstep.reason.Why;
import dev.lockstep.round.Epochs;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.state.FleetView;
import dev.lockstep.visit.NodeVisit;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** What the nodes hold at one moment, and whether that is one fleet. */
record Ledgers(List<NodeVisit.Found> nodes) {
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

  /** That of the furthest node that has one. */
  Optional<RunLedger.Note> lastRun() {
    return nodes.stream()
        .flatMap(node -> node.lastRun().stream())
        .max(Comparator.comparingLong(RunLedger.Note::version));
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
   * Throws unless these are all the nodes of one fleet, under their own names. {@code apart} may be
   * absent.
   */
  void requireOneFleet(FleetView history, @Nullable String apart) {
    for (NodeVisit.Found node : nodes) {
      Announced announced = node.announced();
      NodeVisit.Found first =
          nodes.stream()
              .filter(other -> other.fleetId().equals(fleetId().orElse("")))
              .findFirst()
              .orElseThrow();
      refuse(
          !node.fleetId().isEmpty() && !node.fleetId().equals(first.fleetId()),
          "nodes "
              + first.node()
              + " and "
              + node.node()
              + " have the ledgers of different fleets; check their URLs");
      requireFit(history, node);
      refuse(
          announced.getTrial() != null
              || (!announced.getStranded().isEmpty()
                  && node.lastRun().filter(RunLedger.Note::unfinished).isEmpty()),
          "a server has left a saga under way on node "
              + node.node()
              + "; start that server, and let it end the saga");
      refuse(
          hasHistory() && !hasHistory(node) && node.lastRun().isEmpty(),
          "node "
              + node.node()
              + " has no ledger, and the others have a history. Check its URL. If it is new, run: lockstep node add "
              + node.node()
              + "=URL --from "
              + leader().node()
              + ", with the others as --node");
    }
    for (NodeVisit.Found node : nodes) {
      refuse(
          hasHistory()
              && nodes.stream()
                  .flatMap(other -> other.lastRun().stream())
                  .anyMatch(
                      run ->
                          !run.members().contains(node.node()) && run.version() >= node.version()),
          "node "
              + node.node()
              + " is no member of the fleet, as after node remove. Leave it out; or, to bring it in, run: lockstep node add "
              + node.node()
              + "=URL --adopt, with the others as --node");
    }
    Set<String> given = nodes.stream().map(NodeVisit.Found::node).collect(Collectors.toSet());
    List<String> absent =
        lastRun().map(RunLedger.Note::members).orElse(List.of()).stream()
            .filter(name -> !given.contains(name) && !name.equals(apart))
            .toList();
    refuse(
        !absent.isEmpty() && (hasHistory() || isUnfinished()),
        "the fleet also has "
            + Texts.names(absent)
            + ", which could never catch up on what ran without it. Give every node; or, for one that is gone for good, run: lockstep node remove NAME, with the others as --node");
  }

  /**
   * Throws unless every node has the leader's last version. Call it once nothing is left to settle.
   */
  void requireLevel() {
    NodeVisit.Found leader = leader();
    for (NodeVisit.Found node : nodes) {
      refuse(
          node.version() < leader.version(),
          "node "
              + node.node()
              + " is at version "
              + node.version()
              + " and node "
              + leader.node()
              + " at "
              + leader.version()
              + ", as after a restore. Without a server there is no log to catch up from. Check its URL; or apply what it lacks by hand, and "
              + rejoining(node, "--adopt --as-is"));
    }
  }

  /** The rule is the server's, and only the way on differs. Votes are settled afterwards. */
  private void requireFit(FleetView history, NodeVisit.Found node) {
    Announced announced = Announced.newBuilder(node.announced()).setStranded(List.of()).build();
    Why why =
        LedgerFit.objection(
            history, requireNonNull(history.node(node.node())), announced, node.version());
    if (why == null) {
      return;
    }
    refuse(
        LedgerFit.inherits(announced),
        "the database of node "
            + node.node()
            + " has the ledger of another node; check the names and URLs. If it is a copy that is to join, "
            + rejoining(node, "--adopt"));
    refuse(
        why.is(Code.LEDGER_DIFFERS),
        "nodes "
            + leader().node()
            + " and "
            + node.node()
            + " have run different scripts as version "
            + node.version()
            + ". Check their URLs; or make the wrong one level by hand, and "
            + rejoining(node, "--adopt --as-is"));
    throw new Problem("node " + node.node() + ": " + why.words());
  }

  private static String rejoining(NodeVisit.Found node, String flags) {
    return "run: lockstep node add "
        + node.node()
        + "=URL "
        + flags
        + ", with the others as --node";
  }

  /**
   * The node whose ledger is read. An adopted node's lacks the sagas before its adoption, which a
   * repeated id must still find.
   */
  String fullest() {
    NodeVisit.Found leader = leader();
    return nodes.stream()
        .filter(
            node ->
                node.version() == leader.version()
                    && node.announced().getRevision() == leader.announced().getRevision())
        .min(Comparator.comparingLong(NodeVisit.Found::since))
        .orElseThrow()
        .node();
  }

  List<Outcome> announcements() {
    return nodes.stream()
        .map(node -> new Outcome(node.node(), node.announced(), Epochs.NONE))
        .toList();
  }

  private static boolean hasHistory(NodeVisit.Found node) {
    return node.version() > 0 || node.announced().getRevision() > 0;
  }

  private static void refuse(boolean wrong, String message) {
    if (wrong) {
      throw new Problem(message);
    }
  }
}
