package dev.lockstep.probe;

import dev.lockstep.document.DoctorReport;
import dev.lockstep.reason.Failures;
import dev.lockstep.report.NodeReports;
import dev.lockstep.report.NodeTrouble;
import dev.lockstep.schemas.Checkup;
import dev.lockstep.schemas.Debt;
import dev.lockstep.schemas.Failure;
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
import org.jspecify.annotations.Nullable;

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
      findings.put(node.name(), of(fleet, node, answers.get(node.name())));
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
                          NodeReports.MEND_THE_LIST)));
    }
    return DoctorReport.of(findings);
  }

  private static List<Finding> of(Inquirer fleet, NodeView node, @Nullable Object answer) {
    List<Finding> found = new ArrayList<>();
    if (node.listing() != Listing.GONE) {
      found.addAll(
          answer instanceof Checkup checkup
              ? checkup.getFindings()
              : List.of(
                  new Finding(
                      "worker",
                      Level.ERROR,
                      "no worker answers for this node"
                          + (node.reason() == null ? "" : ": " + node.reason()),
                      NodeTrouble.down(node, true).finding(node.name()).getFix())));
    }
    // Why it is down, its worker has just said.
    NodeTrouble.of(node, true).stream()
        .filter(trouble -> trouble.level() != Level.OK && !trouble.check().equals("worker"))
        .forEach(trouble -> found.add(trouble.finding(node.name())));
    for (Debt debt : node.debts()) {
      Failure failure = debt.getFailure();
      if (failure != null) {
        found.add(
            new Finding(
                "cleanup",
                Level.WARNING,
                "the cleanup of "
                    + fleet.query(fleetView -> NodeReports.idOf(fleetView, debt))
                    + " fails: "
                    + Failures.withBlocker(failure.getMessage(), failure),
                "Remove the cause. The cleanup is retried at least once a minute."));
      }
    }
    return found;
  }
}
