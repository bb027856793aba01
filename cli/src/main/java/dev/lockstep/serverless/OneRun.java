package dev.lockstep.serverless;

import static java.util.Objects.requireNonNull;

import dev.lockstep.client.Client;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.client.SagaText;
import dev.lockstep.config.FleetSetup;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.document.DriftReport;
import dev.lockstep.document.SagaReport;
import dev.lockstep.engine.Engine;
import dev.lockstep.input.Problem;
import dev.lockstep.input.StepIds;
import dev.lockstep.ledger.RunLedger;
import dev.lockstep.log.Log;
import dev.lockstep.log.MemoryLog;
import dev.lockstep.log.Threads;
import dev.lockstep.process.Services;
import dev.lockstep.request.DirectApi;
import dev.lockstep.request.FleetApi;
import dev.lockstep.schemas.Submit;
import dev.lockstep.schemas.Work;
import dev.lockstep.sql.ScriptText;
import dev.lockstep.submission.SubmitOptions;
import dev.lockstep.terminal.Exit;
import dev.lockstep.terminal.Output;
import dev.lockstep.terminal.Stop;
import dev.lockstep.visit.NodeVisit;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One command's work on a fleet that has no server. It finds the fleet's state in the ledgers, and
 * runs the engine on that in memory.
 */
public final class OneRun {
  private final Services services;
  private final Output output;
  private final Visits visits;
  private final FleetSetup setup;
  private final String fleetId;
  private final String tenants;
  private final Ledgers ledgers;
  private final Instant deadline;
  private final Optional<Work> settled;
  private final OwnWorkers workers;
  private final FleetApi api;
  private List<String> members;

  OneRun(
      Services services,
      FleetSetup setup,
      Map<String, NodeUrl> urls,
      NodeOptions.Use use,
      @Nullable String apart,
      Instant deadline,
      Output output) {
    this.services = services;
    this.setup = setup;
    this.deadline = deadline;
    this.output = output;
    visits = new Visits(services, urls);
    members = visits.names();
    Beginning found = new Beginning(visits, setup, use, apart, deadline, output);
    fleetId = found.fleetId;
    tenants = found.tenants;
    ledgers = found.ledgers;
    settled = found.settled;
    Log log = new MemoryLog(setup.name(), fleetId);
    var unused = log.appendAll(ledgers.announcements());
    workers = new OwnWorkers(services, output, visits, log, found.read, this::note);
    api = new DirectApi(workers.engine, new OwnHosts(visits, workers), Supplier::get, sender());
  }

  static Engine.Sender sender() {
    return new Engine.Sender(ClientOptions.sender(), "");
  }

  /** The init script comes before anything else, so nothing may go on unless it has committed. */
  void applyInit(boolean mayChange) {
    Optional<Submit> pending =
        Optional.ofNullable(setup.init()).flatMap(init -> workers.engine.query(init::pending));
    if (pending.isPresent() && !mayChange) {
      throw new Problem(
          "the fleet's init script has not run yet, and a dry run cannot rehearse anything on top of it");
    }
    if (pending.isPresent()) {
      Client client = new Client(api, () -> false);
      SagaReport saga =
          client.follow(
              client
                  .submit(
                      pending.get().getId(),
                      pending.get().getSql(),
                      SubmitOptions.of(pending.get()))
                  .id(),
              null,
              progress -> {});
      if (saga.version() == null) {
        throw new Stop(
            Exit.FAILED, "the init script has failed:\n" + SagaText.describe(saga), null);
      }
      output.progress("Applied the init script.");
    }
  }

  /** For a run that has gone well, and may have had nothing to write but a new pattern. */
  void rememberTenants() {
    if (!workers.haveStarted() && !tenants.equals(ledgers.tenants())) {
      note(false);
    }
  }

  /** After the run's timeout, whatever is running is cancelled. */
  public Client client() {
    workers.limitTo(deadline);
    return new Client(api, () -> false);
  }

  /**
   * A node that is behind may lack rows that no schema shows, and what it lacks is not to be mended
   * by hand.
   */
  public DriftReport drift(List<String> ignore) {
    visits.requireNoTwins();
    DriftReport report = api.drift(ignore);
    List<DriftReport.Behind> behind =
        api.nodes().nodes().stream()
            .filter(node -> !node.member())
            .map(node -> new DriftReport.Behind(node.name(), node.version()))
            .toList();
    return behind.isEmpty()
        ? report
        : report
            .withComplete(false)
            .withBehind(behind)
            .withDifferences(
                report.differences().stream()
                    .map(difference -> difference.withMend(null))
                    .toList());
  }

  /** The fleet's nodes from now on are those that were given. */
  public void forgetOthers() {
    note(false);
  }

  /** For a node that has joined in this run. */
  public void noteMember(String name, NodeUrl url) {
    members = Stream.concat(members.stream(), Stream.of(name)).sorted().toList();
    try (NodeVisit joined = new NodeVisit(name, url, services::fail)) {
      joined.write(new RunLedger.Note(fleetId, joined.survey().version(), members, tenants, false));
    }
  }

  /** The id under which a killed run has just applied this script, or its first steps. */
  public Optional<String> idOfKilled(String script) {
    return settled.flatMap(
        work ->
            Optional.ofNullable(work.getLabel())
                .filter(
                    label ->
                        label.getMigration() == null
                            && label.getScriptDigest().equals(ScriptText.digest(script)))
                .map(
                    label ->
                        label.getStep() < label.getSteps()
                            ? StepIds.chainOf(work.getId())
                            : work.getId()));
  }

  public boolean hadMember(String name) {
    return ledgers.nodes().stream()
        .flatMap(node -> node.lastRun().stream())
        .anyMatch(run -> run.members().contains(name));
  }

  private void note(boolean unfinished) {
    if (unfinished && ledgers.hasHistory() && ledgers.lastRun().isEmpty()) {
      output.progress(
          "Warning: a server has managed this fleet. Any of its nodes that is not given here cannot catch up on this run.");
    }
    Threads.each(
        visits.all,
        visit ->
            visit.write(
                new RunLedger.Note(
                    fleetId,
                    workers.engine.query(fleet -> requireNonNull(fleet.node(visit.name)).version()),
                    members,
                    tenants,
                    unfinished)));
  }
}
