package dev.lockstep.probe;

import dev.lockstep.document.DoctorReport;
import dev.lockstep.report.NodeReports;
import dev.lockstep.schemas.Checkup;
import dev.lockstep.schemas.Debt;
import dev.lockstep.schemas.Finding;
import dev.lockstep.schemas.Level;
import dev.lockstep.schemas.Listing;
import dev.lockstep.schemas.Question;
import dev.lockstep.schemas.Standing;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The report of {@code lockstep doctor}. */
public final class Checkups {
  /** Longer than a worker's attempt to log in. */
  private static final Duration PATIENCE = Duration.ofSeconds(12);

  private Checkups() {}

  /** Asks every node's worker. One that cannot take its fence answers too. */
  public static DoctorReport of(Inquirer fleet) {
    List<NodeView> nodes =
        fleet.query(NodeReports::listed).stream()
            .filter(node -> node.standing() != Standing.REMOVED)
            .toList();
    Map<String, Object> answers =
        fleet.ask(
            nodes.stream().map(NodeView::name).toList(),
            new Inquirer.Inquiry(Question.CHECKUP, List.of(), List.of(), null),
            PATIENCE);
    Map<String, List<Finding>> findings = new LinkedHashMap<>();
    for (NodeView node : nodes) {
      List<Finding> found =
          new ArrayList<>(
              answers.get(node.name()) instanceof Checkup checkup
                  ? checkup.getFindings()
                  : List.of(
                      new Finding(
                          "worker",
                          Level.ERROR,
                          "no worker answers for this node"
                              + (node.reason() == null ? "" : ": " + node.reason()),
                          "Start a worker for it, or give the server its URL: lockstep node add "
                              + node.name()
                              + "=URL")));
      String rivalry = NodeReports.rivalry(node);
      if (rivalry != null) {
        found.add(
            new Finding(
                "identity",
                Level.ERROR,
                rivalry,
                "Stop the worker whose URL is wrong. If that is the one that serves the node now, stop it and run: lockstep node resume "
                    + node.name()));
      }
      for (Debt debt : node.debts()) {
        if (debt.getFailure() != null) {
          found.add(
              new Finding(
                  "cleanup",
                  Level.WARNING,
                  "the cleanup of "
                      + fleet.query(fleetView -> NodeReports.idOf(fleetView, debt))
                      + " fails: "
                      + debt.getFailure().getMessage(),
                  "Remove the cause. The cleanup is retried at least once a minute."));
        }
      }
      if (node.standing() == Standing.DIVERGED) {
        found.add(
            new Finding(
                "membership",
                Level.ERROR,
                "it is diverged: " + node.divergence(),
                node.trialMarker() != null
                    ? "It was a canary: " + NodeReports.remedy(node)
                    : "Check its URL. If its schema is right: lockstep node add "
                        + node.name()
                        + " --adopt"));
      }
      if (node.listing() == Listing.GONE) {
        found.clear();
        found.add(gone(node.name()));
      }
      Optional.ofNullable(node.lag())
          .filter(any -> node.isJoining())
          .ifPresent(lag -> found.add(behind(lag.getProblem())));
      Optional.ofNullable(node.join().getFailure())
          .filter(failure -> node.lag() == null || failure.getSqlstate() == null)
          .ifPresent(
              failure ->
                  found.add(
                      new Finding(
                          "membership",
                          Level.ERROR,
                          "it cannot join: " + failure.getMessage(),
                          "Mend that, and then: lockstep node resume " + node.name())));
      findings.put(node.name(), found);
    }
    String problem = fleet.query(FleetView::discoveryProblem);
    if (!problem.isEmpty()) {
      findings.values().stream()
          .findFirst()
          .ifPresent(
              found ->
                  found.add(
                      new Finding(
                          "discover",
                          Level.ERROR,
                          "the list of nodes is not kept up: " + problem,
                          "Mend the query or its table. Pause or remove the nodes that are rightly gone.")));
    }
    return DoctorReport.of(findings);
  }

  public static Finding behind(String problem) {
    return new Finding(
        "membership",
        Level.WARNING,
        "it is behind, and sagas leave it out: " + problem,
        "Mend that. It then catches up.");
  }

  private static Finding gone(String node) {
    return new Finding(
        "discover",
        Level.WARNING,
        "it is paused, because the query of discover no longer gives it",
        "Give it its row back. If it is gone for good: lockstep node remove " + node);
  }
}
