package dev.lockstep.serverless;

import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.ledger.RunLedger;
import dev.lockstep.schemas.Announced;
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

  boolean isUnfinished() {
    return nodes.stream()
        .anyMatch(
            node ->
                node.lastRun().filter(RunLedger.Note::unfinished).isPresent()
                    || !node.announced().getStranded().isEmpty());
  }

  /**
   * Throws unless these are all the nodes of one fleet, under their own names. {@code apart} may be
   * absent.
   */
  void requireOneFleet(@Nullable String apart) {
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
      refuse(
          announced.getInherited() > 0,
          "the database of node "
              + node.node()
              + " has the ledger of another node; check the names and URLs. If it is a copy that is to join, run: lockstep node add "
              + node.node()
              + "=URL --adopt, with the others as --node");
      refuse(announced.getForeign() != null, "node " + node.node() + ": " + announced.getForeign());
      refuse(
          announced.getGap() > 0,
          "the ledger of node "
              + node.node()
              + " lacks version "
              + announced.getGap()
              + ", and has later ones");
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
      String rejoin =
          " and run: lockstep node add "
              + node.node()
              + "=URL --adopt --as-is, with the others as --node";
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
              + ", as after a restore. Without a server there is no log to catch up from. Check its URL; or apply what it lacks by hand,"
              + rejoin);
      String own = node.announced().getLastUid();
      String leaders = leader.announced().getLastUid();
      refuse(
          !own.isEmpty() && !leaders.isEmpty() && !own.equals(leaders),
          "nodes "
              + leader.node()
              + " and "
              + node.node()
              + " have run different scripts as version "
              + node.version()
              + ". Check their URLs; or make the wrong one level by hand,"
              + rejoin);
    }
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
