package dev.lockstep.http;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.input.Ignored;
import dev.lockstep.probe.Checkups;
import dev.lockstep.probe.Inquirer;
import dev.lockstep.query.NodeReports;
import dev.lockstep.query.Reports;
import dev.lockstep.query.TrialReports;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.SagaView;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/** The routes about a fleet as a whole. */
final class FleetRoutes {
  interface Probing {
    ObjectNode report(Inquirer fleet) throws InterruptedException;
  }

  private FleetRoutes() {}

  static ObjectNode fleets(Call call) {
    ObjectNode report = Reports.object();
    ArrayNode fleets = report.putArray("fleets");
    for (String name :
        call.view().fleets().stream()
            .filter(fleet -> call.caller().may(Permission.READ, fleet))
            .toList()) {
      call.view()
          .query(
              name,
              fleetView ->
                  fleetView.nodes().isEmpty() ? fleets : fleets.add(NodeReports.fleet(fleetView)));
    }
    return report;
  }

  static ObjectNode version(Call call) throws InterruptedException {
    String trial = call.http().queryParam("trial");
    long atLeast = call.number("atLeast", trial == null ? 0 : Long.MAX_VALUE, Long.MAX_VALUE);
    call.currentFleet();
    call.await(
        fleetView ->
            fleetView.confirmed() >= atLeast
                || (trial != null
                    && !trial.equals(
                        TrialReports.visible(fleetView).map(SagaView::id).orElse(""))));
    return call.query(
        fleetView -> {
          ObjectNode report = Reports.object().put("version", fleetView.confirmed());
          TrialReports.visible(fleetView)
              .ifPresent(saga -> report.set("trial", TrialReports.trial(saga)));
          return report;
        });
  }

  /**
   * A number that grows with every input of the fleet. It asks Kafka, so an answer also shows that
   * the view is current.
   */
  static ObjectNode revision(Call call) throws InterruptedException {
    long since = call.number("since", -1, Long.MAX_VALUE);
    Function<FleetView, Long> revision =
        fleetView -> fleetView.exists() ? fleetView.intentsRead() + fleetView.outcomesRead() : 0;
    call.currentFleet();
    call.await(fleetView -> revision.apply(fleetView) != since);
    return call.query(
        fleetView ->
            Reports.object()
                .put("revision", revision.apply(fleetView))
                .put("exists", fleetView.exists() && !fleetView.nodes().isEmpty()));
  }

  static ObjectNode changes(Call call) throws InterruptedException {
    long after = call.number("after", 0, Long.MAX_VALUE);
    int limit = (int) call.number("limit", 100, Call.PAGE);
    String fleet = call.currentFleet();
    call.await(fleetView -> fleetView.confirmed() > after);
    return call.view().changes(fleet, after, limit);
  }

  static ObjectNode drift(Call call) throws InterruptedException {
    List<String> ignore = call.http().queryParams("ignore");
    Call.valid(() -> Ignored.require(ignore));
    return probe(call, fleet -> call.backend().orchestrator().drift().check(call.fleet(), ignore));
  }

  static ObjectNode doctor(Call call) throws InterruptedException {
    return probe(call, Checkups::of);
  }

  static ObjectNode probe(Call call, Probing probing) throws InterruptedException {
    String fleet = call.currentFleet();
    if (call.query(NodeReports::listed).isEmpty()) {
      throw new Denied(404, "fleet " + fleet + " has no nodes; check --fleet");
    }
    if (!call.backend().probing().tryAcquire(10, TimeUnit.SECONDS)) {
      throw new Denied(429, "other checks of the nodes are running; try again shortly");
    }
    try {
      return probing.report(call.backend().orchestrator().probes(fleet));
    } finally {
      call.backend().probing().release();
    }
  }
}
