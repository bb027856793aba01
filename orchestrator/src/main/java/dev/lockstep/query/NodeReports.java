package dev.lockstep.query;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.input.Texts;
import dev.lockstep.membership.Seats;
import dev.lockstep.reason.Code;
import dev.lockstep.round.Epochs;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Debt;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Kinship;
import dev.lockstep.schemas.Rival;
import dev.lockstep.schemas.Site;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.TenantCensus;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.SagaView;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The JSON documents about a fleet and its nodes. */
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
                        || node.trace() != null)
            .toList();
  }

  public static ObjectNode fleet(FleetView fleet) {
    ObjectNode report =
        Reports.object()
            .put("name", fleet.name())
            .put("version", fleet.version())
            .put("nodes", listed(fleet).size());
    listed(fleet).stream()
        .collect(Collectors.groupingBy(NodeReports::state, TreeMap::new, Collectors.counting()))
        .forEach(report.putObject("states")::put);
    return report;
  }

  public static ObjectNode nodes(
      FleetView fleet, Function<NodeView, Optional<TenantCensus>> tenants) {
    ObjectNode report =
        Reports.object()
            .put("version", fleet.exists() ? fleet.version() : 0)
            .put("tenants", pattern(fleet))
            .put("secondApprover", fleet.exists() && fleet.needsSecondApprover());
    ArrayNode nodes = report.putArray("nodes");
    for (NodeView node : listed(fleet)) {
      ObjectNode own = node(fleet, node);
      tenants
          .apply(node)
          .ifPresent(
              census ->
                  own.put("tenants", census.getActive())
                      .put("tenantsLeftOut", census.getLeftOut()));
      nodes.add(own);
    }
    return report;
  }

  /** Null in a fleet without tenants. */
  public static @Nullable String pattern(FleetView fleet) {
    return !fleet.exists() || fleet.tenancy() == null ? null : fleet.tenancy().getPattern();
  }

  public static ObjectNode node(FleetView fleet, NodeView node) {
    Announced announced = node.announced();
    ObjectNode report =
        Reports.object()
            .put("name", node.name())
            .put("state", state(node))
            .put("version", TrialReports.version(fleet, node))
            .put("postgres", announced == null ? null : announced.getPostgres())
            .put(
                "commit",
                announced == null
                    ? null
                    : Reports.word(
                        announced.getTwoPhase() ? CommitMode.TWO_PHASE : CommitMode.LEASED))
            .put(
                "reason",
                Stream.of(reason(fleet, node), rivalry(node))
                    .filter(Objects::nonNull)
                    .reduce((one, other) -> one + "; " + other)
                    .orElse(null))
            .put("member", node.standing() == Standing.MEMBER)
            .put("trial", node.trace() == null ? null : node.trace().getTrial().getId());
    report.set("database", announced == null ? null : site(announced.getSite()));
    ArrayNode rivals = report.putArray("rivals");
    liveRivals(node).forEach(rival -> rivals.add(site(rival.getSite())));
    report.set("error", Reports.failure(node.join().getFailure()));
    ArrayNode owed = report.putArray("owedCleanup");
    node.debts().forEach(debt -> owed.add(idOf(fleet, debt)));
    return report;
  }

  /** Leftovers can be those of a saga that a restore of the log has lost. */
  public static String idOf(FleetView fleet, Debt debt) {
    return fleet.knows(debt.getSaga())
        ? fleet.saga(debt.getSaga()).outline().getId()
        : "(lost saga " + debt.getSaga() + ")";
  }

  static List<Rival> liveRivals(NodeView node) {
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

  private static @Nullable ObjectNode site(@Nullable Site site) {
    return site == null
        ? null
        : Reports.object()
            .put("address", site.getAddress())
            .put("name", site.getDatabase())
            .put("timeline", site.getTimeline());
  }

  /** What a user has chosen shows even when the node is down. */
  public static String state(NodeView node) {
    boolean chosen = node.standing() == Standing.PAUSED || node.standing() == Standing.REMOVED;
    return node.up() || chosen ? word(node.standing()) : "down";
  }

  static String word(Standing standing) {
    return standing == Standing.MEMBER ? "active" : Reports.word(standing);
  }

  static ObjectNode changes(FleetView fleet, List<SagaView> sagas) {
    ObjectNode report = Reports.object().put("version", fleet.confirmed());
    ArrayNode changes = report.putArray("changes");
    for (SagaView saga : sagas) {
      ObjectNode change =
          changes
              .addObject()
              .put("fleet", fleet.name())
              .put("version", saga.version())
              .put("id", saga.outline().getId())
              .put("startedAt", Reports.time(saga.startedAt()));
      saga.reshaped().forEach(change.putArray("reshaped")::add);
      saga.warnings().forEach(change.putArray("warnings")::add);
    }
    return report;
  }

  /** For a node that has diverged. */
  public static String remedy(NodeView node) {
    String adopt = "run: lockstep node add " + node.name() + " --adopt";
    return node.trace() == null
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
    if (!node.up()) {
      return node.reason() + trial.map("; "::concat).orElse("");
    }
    if (node.standing() == Standing.DIVERGED) {
      return node.divergence() + "; " + remedy(node);
    }
    if (node.standing() != Standing.JOINING || (trial.isPresent() && failure == null)) {
      return trial.orElse(null);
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
