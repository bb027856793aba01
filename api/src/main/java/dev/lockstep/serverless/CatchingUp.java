package dev.lockstep.serverless;

import static java.util.Objects.requireNonNull;

import dev.lockstep.document.NodeReport;
import dev.lockstep.document.Skipped;
import dev.lockstep.document.TenantsReport;
import dev.lockstep.engine.MemoryEngine;
import dev.lockstep.follow.SagaText;
import dev.lockstep.input.Texts;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Meter;
import dev.lockstep.output.Output;
import dev.lockstep.output.Stop;
import dev.lockstep.probe.Tenants;
import dev.lockstep.report.NodeReports;
import dev.lockstep.request.FleetApi;
import dev.lockstep.schemas.AlterTenant;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.schemas.TenantAction;
import dev.lockstep.schemas.TenantState;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * Brings the nodes and the tenants that are behind to the fleet's version, with the scripts in the
 * members' ledgers.
 */
final class CatchingUp {
  private static final Duration POLL = Duration.ofMillis(500);

  /** For locks and lost connections, as a saga would by default. */
  private static final Duration RETRYING = Duration.ofMinutes(5);

  private final OwnWorkers workers;
  private final MemoryEngine engine;
  private final FleetApi api;
  private final Output output;
  private List<TenantsReport.Entry> leftOut = List.of();

  CatchingUp(OwnWorkers workers, FleetApi api, Output output) {
    this.workers = workers;
    this.api = api;
    this.output = output;
    engine = workers.engine;
  }

  /**
   * Returns once every node is a member, and tells of each that has become one. If more than {@code
   * mayStayBehind} cannot, it stops the run.
   */
  void nodes(int mayStayBehind, Consumer<String> joined) {
    List<NodeView> joining =
        engine.query(fleet -> fleet.nodes().stream().filter(NodeView::isJoining).toList());
    int behind = 0;
    Map<String, Long> from =
        joining.stream()
            .collect(Collectors.toMap(NodeView::name, NodeView::version, Math::min, TreeMap::new));
    long target = engine.query(FleetView::version);
    from.forEach(
        (name, version) ->
            output.progress(
                "Node "
                    + name
                    + " is at version "
                    + version
                    + ", and catches up on version "
                    + target
                    + "."));
    Meter meter = new Meter(output);
    for (String name : from.keySet()) {
      workers.worker();
      Instant movedAt = Instant.now();
      for (long version = requireNonNull(from.get(name));
          !engine.await(POLL, fleet -> hasEnded(requireNonNull(fleet.node(name)))); ) {
        NodeReport node = report(name);
        movedAt =
            node.version() > version
                    || (node.error() == null && node.state() != NodeReport.State.DOWN)
                ? Instant.now()
                : movedAt;
        version = node.version();
        if (Instant.now().isAfter(movedAt.plus(RETRYING))) {
          break;
        }
        meter.bar(
            version,
            target,
            "node " + name + (node.error() == null ? "" : ": " + node.error().message()));
      }
      meter.erase();
      NodeReport node = report(name);
      if (!node.member()
          && node.error() != null
          && engine.query(FleetView::tenancy) == null
          && ++behind <= mayStayBehind) {
        output.warning(
            "node "
                + name
                + " stays behind, at version "
                + node.version()
                + ": "
                + node.error().message());
        continue;
      }
      if (!node.member()) {
        throw new Stop(
                Exit.FAILED,
                "node "
                    + name
                    + " has not caught up, so nothing else was run. It is at version "
                    + node.version()
                    + " of "
                    + target
                    + ".\n"
                    + (node.error() == null
                        ? Output.cell(node.reason()) + "\n"
                        : SagaText.failure("Error", node.error()))
                    + "Remove the cause and run this again, or go on without it: --without "
                    + name,
                null)
            .because(node.error());
      }
      joined.accept(name);
      output.progress("Node " + name + " has caught up.");
    }
  }

  private static boolean hasEnded(NodeView node) {
    Failure failure = node.join().getFailure();
    return !node.isJoining() || (failure != null && failure.getCause() == Cause.SCRIPT);
  }

  private NodeReport report(String name) {
    return engine.query(fleet -> NodeReports.node(fleet, requireNonNull(fleet.node(name)), false));
  }

  /**
   * Those that are new, and with {@code alsoBehind} those that have begun. One that fails stays
   * behind, and keeps no other.
   */
  void tenants(boolean alsoBehind) {
    Tenancy tenancy = engine.query(FleetView::tenancy);
    if (tenancy == null) {
      return;
    }
    awaitRequests();
    leftOut = findLeftOut();
    boolean canMake = !tenancy.getPartial() || tenancy.getBaseFrom() > 0;
    List<TenantsReport.Entry> due =
        leftOut.stream()
            .filter(
                tenant ->
                    tenant.state() == TenantState.NEW
                        ? canMake
                        : alsoBehind && tenant.state() == TenantState.BEHIND)
            .toList();
    if (!due.isEmpty()) {
      engine.decide(
          due.stream()
              .map(TenantsReport.Entry::node)
              .distinct()
              .map(node -> new AlterTenant(node, "", TenantAction.CATCH_UP, false, null, false))
              .toList(),
          OneRun.sender());
      awaitRequests();
      int before = leftOut.size();
      leftOut = findLeftOut();
      if (leftOut.size() < before) {
        output.progress("Caught up " + Texts.count(before - leftOut.size(), "tenant") + ".");
      }
    }
  }

  /** As of the last look. */
  List<TenantsReport.Entry> tenantsLeftOut() {
    return leftOut;
  }

  private void awaitRequests() {
    while (!engine.await(POLL, fleet -> fleet.tenantRequests().isEmpty())) {
      engine
          .query(
              fleet ->
                  fleet.tenantRequests().stream()
                      .map(each -> requireNonNull(fleet.node(each.getRequest().getNode())))
                      .filter(node -> !node.up())
                      .map(NodeView::name)
                      .findFirst())
          .ifPresent(
              node -> {
                throw new Stop(
                    Exit.NO_ANSWER,
                    "node "
                        + node
                        + " has gone down while its tenants were catching up; the next run goes on from there",
                    null);
              });
    }
  }

  private List<TenantsReport.Entry> findLeftOut() {
    TenantsReport report = api.tenants(new Tenants.Filter(null, null, null));
    for (Skipped node :
        report.skipped().stream()
            .filter(node -> engine.has(node.node(), NodeView::isMember))
            .toList()) {
      throw new Stop(
          Exit.NO_ANSWER,
          "node " + node.node() + " cannot be asked for its tenants: " + node.why(),
          null);
    }
    return report.tenants().stream()
        .filter(
            tenant ->
                Set.of(TenantState.NEW, TenantState.BEHIND, TenantState.UNKNOWN, TenantState.BARRED)
                    .contains(tenant.state()))
        .toList();
  }
}
