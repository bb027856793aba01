package dev.lockstep.report;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.document.FailureReport;
import dev.lockstep.document.FindingReport;
import dev.lockstep.document.FleetReport;
import dev.lockstep.document.NodeReport;
import dev.lockstep.document.NodeReportBuilder;
import dev.lockstep.input.Texts;
import dev.lockstep.round.Epochs;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Debt;
import dev.lockstep.schemas.Kinship;
import dev.lockstep.schemas.Level;
import dev.lockstep.schemas.Listing;
import dev.lockstep.schemas.Rival;
import dev.lockstep.schemas.Site;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.TenantCensus;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Makes the reports about a fleet and its nodes. */
public final class NodeReports {
  public static final String MEND_THE_LIST =
      "Mend the query or its table. Pause or remove the nodes that are rightly gone.";

  private NodeReports() {}

  /** A removed node is listed only while it owes cleanup, or has a trial's change. */
  public static List<NodeView> listed(FleetView fleet) {
    return !fleet.exists()
        ? List.of()
        : fleet.nodes().stream()
            .filter(
                node ->
                    node.standing() != Standing.REMOVED
                        || !node.debts().isEmpty()
                        || node.trialMarker() != null)
            .toList();
  }

  public static FleetReport.Summary summary(FleetView fleet) {
    return new FleetReport.Summary(
        fleet.name(),
        fleet.version(),
        listed(fleet).size(),
        listed(fleet).stream()
            .collect(
                Collectors.groupingBy(
                    node -> Texts.word(state(node)), TreeMap::new, Collectors.counting())));
  }

  /** {@code tenants} gives a node's, as its worker has last counted them. */
  public static FleetReport nodes(
      FleetView fleet, boolean hasServer, Function<NodeView, Optional<TenantCensus>> tenants) {
    List<NodeReport> nodes =
        listed(fleet).stream()
            .map(
                node ->
                    tenants
                        .apply(node)
                        .filter(any -> fleet.tenancy() != null)
                        .map(
                            census ->
                                node(fleet, node, hasServer)
                                    .withTenants(census.getActive())
                                    .withTenantsLeftOut(census.getLeftOut())
                                    .withTenantsAhead(census.getAhead()))
                        .orElseGet(() -> node(fleet, node, hasServer)))
            .toList();
    String problem =
        !fleet.exists() || fleet.discoveryProblem().isEmpty() ? null : fleet.discoveryProblem();
    List<FindingReport> findings = new ArrayList<>();
    if (problem != null) {
      findings.add(
          new FindingReport(
              Level.ERROR, "The list of nodes is not kept up: " + problem, MEND_THE_LIST));
    }
    if (!nodes.isEmpty() && nodes.stream().noneMatch(NodeReport::member)) {
      findings.add(
          new FindingReport(Level.ERROR, "The fleet has no member, so every saga aborts.", null));
    }
    findings.addAll(NodeTrouble.together(listed(fleet), hasServer));
    int leftOut =
        nodes.stream().mapToInt(node -> requireNonNullElse(node.tenantsLeftOut(), 0)).sum();
    if (leftOut > 0) {
      findings.add(
          new FindingReport(
              Level.WARNING,
              "Sagas leave out " + Texts.count(leftOut, "tenant") + ".",
              "For the reason of each, and the command that takes it in, see lockstep tenant list"));
    }
    return new FleetReport(
        fleet.exists() ? fleet.version() : 0,
        pattern(fleet),
        fleet.exists() && fleet.needsSecondApprover(),
        nodes,
        problem,
        findings);
  }

  /** Null in a fleet without tenants. */
  public static @Nullable String pattern(FleetView fleet) {
    return !fleet.exists() || fleet.tenancy() == null ? null : fleet.tenancy().getPattern();
  }

  public static NodeReport node(FleetView fleet, NodeView node, boolean hasServer) {
    Optional<Announced> announced = Optional.ofNullable(node.announced());
    return NodeReportBuilder.builder()
        .name(node.name())
        .state(state(node))
        .version(TrialReports.version(fleet, node))
        .postgres(announced.map(Announced::getPostgres).orElse(null))
        .commit(
            announced
                .map(each -> each.getTwoPhase() ? CommitMode.TWO_PHASE : CommitMode.LEASED)
                .orElse(null))
        .reason(
            Stream.of(
                    reason(fleet, node),
                    Optional.ofNullable(NodeTrouble.rivalry(node))
                        .map(NodeTrouble::cause)
                        .orElse(null))
                .filter(Objects::nonNull)
                .reduce((one, other) -> one + "; " + other)
                .orElse(null))
        .next(
            NodeTrouble.of(node, hasServer).stream()
                .findFirst()
                .map(trouble -> trouble.nextFor(node.name()))
                .orElse(null))
        .member(node.isMember())
        .trial(node.trialMarker() == null ? null : node.trialMarker().getTrial().getId())
        .database(announced.map(Announced::getSite).map(NodeReports::database).orElse(null))
        .rivals(liveRivals(node).stream().map(rival -> database(rival.getSite())).toList())
        .error(FailureReport.of(node.join().getFailure()))
        .owedCleanup(node.debts().stream().map(debt -> idOf(fleet, debt)).toList())
        .build();
  }

  /** Leftovers can be those of a saga that a restore of the log has lost. */
  public static String idOf(FleetView fleet, Debt debt) {
    return fleet.knows(debt.getSaga())
        ? fleet.saga(debt.getSaga()).outline().getId()
        : "(lost saga " + debt.getSaga() + ")";
  }

  public static List<Rival> liveRivals(NodeView node) {
    return node.rivals().stream().filter(rival -> rival.getEpoch() != Epochs.NONE).toList();
  }

  private static NodeReport.Database database(Site site) {
    return new NodeReport.Database(site.getAddress(), site.getDatabase(), site.getTimeline());
  }

  /** What a user has chosen shows even when the node is down. */
  public static NodeReport.State state(NodeView node) {
    boolean chosen = node.standing() == Standing.PAUSED || node.standing() == Standing.REMOVED;
    return !node.up() && !chosen
        ? NodeReport.State.DOWN
        : node.isJoining() && node.lag() != null ? NodeReport.State.BEHIND : state(node.standing());
  }

  public static NodeReport.State state(Standing standing) {
    return standing == Standing.MEMBER
        ? NodeReport.State.ACTIVE
        : NodeReport.State.valueOf(standing.name());
  }

  private static @Nullable String reason(FleetView fleet, NodeView node) {

    Optional<String> trial = TrialReports.reason(fleet, node);
    if (!node.up() && node.listing() != Listing.GONE) {
      return node.reason() + trial.map("; "::concat).orElse("");
    }
    Optional<String> cause =
        NodeTrouble.of(node, true).stream()
            .filter(trouble -> !trouble.equals(NodeTrouble.rivalry(node)))
            .findFirst()
            .map(NodeTrouble::cause);
    if (cause.isPresent() || trial.isPresent() || !node.isJoining()) {
      return cause.or(() -> trial).orElse(null);
    }
    if (node.join().getRecital() != null
        && node.join().getRecital().getKinship() == Kinship.READING) {
      return "recovering the history from its ledger";
    }
    return node.version() < fleet.version() && !node.join().getAdopt()
        ? "catching up: " + node.version() + " of " + fleet.version() + " versions"
        : "waiting to be compared with a member, "
            + fleet
                .trial()
                .map(saga -> "once trial " + saga.id() + " has ended")
                .orElse("between two sagas");
  }
}
