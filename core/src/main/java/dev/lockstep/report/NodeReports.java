package dev.lockstep.report;

import dev.lockstep.document.FailureReport;
import dev.lockstep.document.FleetReport;
import dev.lockstep.document.NodeReport;
import dev.lockstep.document.NodeReportBuilder;
import dev.lockstep.input.Texts;
import dev.lockstep.membership.Seats;
import dev.lockstep.reason.Code;
import dev.lockstep.round.Epochs;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Debt;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Kinship;
import dev.lockstep.schemas.Listing;
import dev.lockstep.schemas.Rival;
import dev.lockstep.schemas.Site;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.TenantCensus;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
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
      FleetView fleet, Function<NodeView, Optional<TenantCensus>> tenants) {
    return new FleetReport(
        fleet.exists() ? fleet.version() : 0,
        pattern(fleet),
        fleet.exists() && fleet.needsSecondApprover(),
        listed(fleet).stream()
            .map(
                node ->
                    tenants
                        .apply(node)
                        .filter(any -> fleet.tenancy() != null)
                        .map(
                            census ->
                                node(fleet, node)
                                    .withTenants(census.getActive())
                                    .withTenantsLeftOut(census.getLeftOut())
                                    .withTenantsAhead(census.getAhead()))
                        .orElseGet(() -> node(fleet, node)))
            .toList(),
        !fleet.exists() || fleet.discoveryProblem().isEmpty() ? null : fleet.discoveryProblem());
  }

  /** Null in a fleet without tenants. */
  public static @Nullable String pattern(FleetView fleet) {
    return !fleet.exists() || fleet.tenancy() == null ? null : fleet.tenancy().getPattern();
  }

  public static NodeReport node(FleetView fleet, NodeView node) {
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
            Stream.of(reason(fleet, node), rivalry(node))
                .filter(Objects::nonNull)
                .reduce((one, other) -> one + "; " + other)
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

  /** Null unless another database answers to the node's name. */
  public static @Nullable String rivalry(NodeView node) {
    List<String> others =
        liveRivals(node).stream().map(rival -> Seats.describe(rival.getSite())).toList();
    if (others.isEmpty()) {
      return null;
    }
    return "a second worker answers to this name from another database, at "
        + Texts.names(others)
        + ", and is ignored"
        + (node.up()
            ? ""
            : liveRivals(node).stream().anyMatch(rival -> Seats.isOldPrimary(rival.getSite(), node))
                ? "; that is on an older timeline, as an old primary would be. Stop it, or if the node has moved there, pause the node and resume it"
                : "; if the node has moved there, run: lockstep node resume " + node.name());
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

  /** For a node that has diverged. */
  public static String remedy(NodeView node) {
    String adopt = "run: lockstep node add " + node.name() + " --adopt";
    return node.trialMarker() == null
        ? "if its schema is right, " + adopt
        : (node.whyDiverged().is(Code.UNDO_FAILED)
                ? "remove the cause and run: lockstep node resume " + node.name() + "; or "
                : "")
            + "make it level by hand, and "
            + adopt;
  }

  private static @Nullable String reason(FleetView fleet, NodeView node) {
    Failure failure = node.join().getFailure();
    Optional<String> trial = TrialReports.reason(fleet, node);
    if (node.listing() == Listing.GONE) {
      return "the query of discover no longer gives it; if it is gone for good, run: lockstep node remove "
          + node.name();
    }
    if (!node.up()) {
      return node.reason() + trial.map("; "::concat).orElse("");
    }
    if (node.standing() == Standing.DIVERGED) {
      return node.divergence() + "; " + remedy(node);
    }
    if (node.standing() != Standing.JOINING || (trial.isPresent() && failure == null)) {
      return trial.orElse(null);
    }
    if (node.lag() != null && (failure == null || failure.getSqlstate() != null)) {
      return "it catches up once this is mended: " + node.lag().getProblem();
    }
    if (failure != null) {
      return failure.getMessage();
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
