package dev.lockstep.process;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Problem;
import dev.lockstep.log.Log;
import dev.lockstep.membership.Discoveries;
import dev.lockstep.orchestrator.Orchestrator;
import dev.lockstep.query.JournalView;
import dev.lockstep.report.NodeReports;
import dev.lockstep.schemas.Declare;
import dev.lockstep.schemas.Discovered;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.Submit;
import dev.lockstep.setup.FleetSetup;
import dev.lockstep.setup.Services;
import dev.lockstep.submission.RecordRoom;
import dev.lockstep.submission.Submissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.slf4j.LoggerFactory;

/** Tells the log of the fleets that a server has been given. */
public final class Declarations {
  private final Services services;
  private final Orchestrator orchestrator;
  private final Hosting hosting;
  private final DiscoveredNodes discovered;
  private final Polling polling;
  private List<FleetSetup> current = List.of();

  Declarations(
      Services services, Orchestrator orchestrator, Hosting hosting, DiscoveredNodes discovered) {
    this.discovered = discovered;
    polling = services.add(new Polling(this::discover, services::fail));
    this.services = services;
    this.orchestrator = orchestrator;
    this.hosting = hosting;
  }

  /** Puts other fleets, nodes and URLs into effect, as a restart would. */
  public void change(List<FleetSetup> fleets) {
    // This refuses an init script that has changed, before anything else has.
    fleets.forEach(this::pendingInit);
    synchronized (this) {
      hosting.reconfigure(discovered.addTo(fleets));
      current = fleets;
    }
    declare(fleets);
    queueInits(fleets);
  }

  void declare(List<FleetSetup> fleets) {
    declareNamed(fleets);
    fleets.stream()
        .filter(fleet -> fleet.discover() == null)
        .forEach(fleet -> tell(fleet, new Discovered(null, "")));
    polling.follow(fleets);
  }

  /** Runs a fleet's query, and puts its result into effect whole or not at all. */
  private void discover(FleetSetup fleet) {
    try {
      Map<String, String> rows = requireNonNull(fleet.discover()).read();
      if (serve(fleet, rows)) {
        tell(fleet, new Discovered(List.copyOf(rows.keySet()), ""));
      }
    } catch (Problem e) {
      tell(fleet, new Discovered(null, String.valueOf(e.getMessage())));
      throw e;
    }
  }

  /** Returns false if the config has changed meanwhile. */
  private synchronized boolean serve(FleetSetup fleet, Map<String, String> rows) {
    if (!current.contains(fleet)) {
      return false;
    }
    Map<String, String> all =
        orchestrator
            .view()
            .query(
                fleet.name(),
                known -> {
                  RecordRoom.requireForNodes(
                      known, List.copyOf(rows.keySet()), orchestrator.log().recordBytes());
                  return discovered.merge(fleet, rows, known);
                });
    if (!all.equals(discovered.of(fleet))) {
      hosting.reconfigure(
          current.stream()
              .map(each -> each.with(each.equals(fleet) ? all : discovered.of(each)))
              .toList());
      discovered.keep(fleet, all);
    }
    return true;
  }

  private void tell(FleetSetup fleet, Discovered found) {
    if (orchestrator.view().query(fleet.name(), known -> Discoveries.isNews(known, found))) {
      request(fleet.name(), found);
    }
  }

  private synchronized void declareNamed(List<FleetSetup> fleets) {
    current = fleets;
    Map<String, List<String>> hosted = hosting.nodesByFleet();
    for (FleetSetup fleet : fleets) {
      List<String> names = new ArrayList<>(fleet.nodes().names());
      names.addAll(hosted.getOrDefault(fleet.name(), List.of()));
      hosted.remove(fleet.name());
      names.removeAll(discovered.of(fleet).keySet());
      warnOfNewPattern(orchestrator.view(), fleet);
      orchestrator
          .view()
          .query(
              fleet.name(),
              known -> RecordRoom.requireForNodes(known, names, orchestrator.log().recordBytes()));
      request(
          fleet.name(),
          new Declare(names, fleet.ignore(), fleet.tenants(), fleet.secondApprover()));
    }
    for (Map.Entry<String, List<String>> remembered : hosted.entrySet()) {
      request(remembered.getKey(), new Declare(remembered.getValue(), null, null, null));
    }
  }

  void queueInits(List<FleetSetup> fleets) {
    for (FleetSetup fleet : fleets) {
      Optional<Submit> pending = pendingInit(fleet);
      if (pending.isPresent()) {
        request(fleet.name(), pending.get());
      }
    }
  }

  private Optional<Submit> pendingInit(FleetSetup fleet) {
    return Optional.ofNullable(fleet.init())
        .flatMap(init -> orchestrator.view().query(fleet.name(), init::pending))
        .map(
            submit ->
                RecordRoom.require(Submissions.plan(submit), orchestrator.log().recordBytes())
                    .getSubmit());
  }

  private static void warnOfNewPattern(JournalView view, FleetSetup fleet) {
    if (fleet.tenants() != null && view.catchUp(fleet.name(), Duration.ofSeconds(5))) {
      view.query(fleet.name(), fleetView -> Optional.ofNullable(NodeReports.pattern(fleetView)))
          .filter(before -> !before.isEmpty() && !before.equals(fleet.tenants()))
          .ifPresent(
              before ->
                  LoggerFactory.getLogger(Declarations.class)
                      .warn(
                          "fleet {}: the pattern of tenants changes from {} to {}; check lockstep tenant list before the next script",
                          fleet.name(),
                          before,
                          fleet.tenants()));
    }
  }

  void request(String fleet, Object request) {
    while (true) {
      services.throwIfFailed();
      try {
        for (Object fact : orchestrator.request(fleet, request).getFacts()) {
          if (fact instanceof Refusal refusal) {
            throw new Problem(refusal.getMessage());
          }
        }
        return;
      } catch (Log.Unavailable e) {
        LoggerFactory.getLogger(Declarations.class)
            .warn("still waiting for the saga's stream to start");
      }
    }
  }
}
