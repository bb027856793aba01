package dev.lockstep.serverless;

import dev.lockstep.connection.NodeUrl;
import dev.lockstep.document.DriftReport;
import dev.lockstep.document.NodeReport;
import dev.lockstep.document.SagaReport;
import dev.lockstep.document.TenantsReport;
import dev.lockstep.engine.Engine;
import dev.lockstep.engine.MemoryEngine;
import dev.lockstep.follow.Client;
import dev.lockstep.follow.SagaText;
import dev.lockstep.input.Problem;
import dev.lockstep.input.StepIds;
import dev.lockstep.input.Texts;
import dev.lockstep.log.Log;
import dev.lockstep.log.MemoryLog;
import dev.lockstep.node.Settlement;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Output;
import dev.lockstep.output.Stop;
import dev.lockstep.probe.DriftFindings;
import dev.lockstep.request.DirectApi;
import dev.lockstep.request.FleetApi;
import dev.lockstep.schemas.Submit;
import dev.lockstep.schemas.TenantState;
import dev.lockstep.setup.Services;
import dev.lockstep.sql.ScriptText;
import dev.lockstep.state.FleetView;
import dev.lockstep.submission.SubmitOptions;
import dev.lockstep.visit.NodeVisit;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * One command's work on a fleet that has no server. It finds the fleet's state in the ledgers, and
 * runs the engine on that in memory.
 */
public final class OneRun {
  /** What a command does with a run. Returns the exit code. */
  public interface Body {
    int run(OneRun run);
  }

  private final Services services;
  private final Output output;
  private final RunRequest request;
  private final Visits visits;
  private final Beginning found;
  private final Notes notes;
  private final OwnWorkers workers;
  private final FleetApi api;
  private final CatchingUp catchingUp;

  private OneRun(Services services, RunRequest request, Output output) {
    this.services = services;
    this.request = request;
    this.output = output;
    visits = new Visits(services, request);
    found = new Beginning(visits, request, output);
    notes = new Notes(visits, found);
    Log log =
        new MemoryLog(
            request.fleet().name(),
            found.fleetId,
            version -> visits.work(version, found.ledgers.nodes()));
    var unused = log.appendAll(found.ledgers.announcements());
    workers = new OwnWorkers(services, output, visits, log, found.read, notes);
    api = new DirectApi(workers.engine, new OwnHosts(visits, workers), Supplier::get, sender());
    catchingUp = new CatchingUp(workers, api, output);
  }

  /** Returns the exit code. The caller closes the services, which ends whatever is under way. */
  public static int perform(Services services, RunRequest request, Output output, Body body) {
    try {
      return new OneRun(services, request, output).perform(body);
    } catch (NodeVisit.Unreachable e) {
      throw new Stop(Exit.NO_ANSWER, String.valueOf(e.getMessage()), null);
    } catch (Settlement.Stuck | MemoryEngine.MemberLost e) {
      throw new Stop(Exit.FAILED, String.valueOf(e.getMessage()), null);
    }
  }

  private int perform(Body body) {
    Use use = request.use();
    workers.limitTo(request.deadline());
    if (use.catchesUp() && found.ledgers.hasHistory() && found.ledgers.lastRun().isEmpty()) {
      output.warning(
          "a server has managed this fleet. Lockstep cannot tell whether all its nodes are given here.");
    }
    if (use.catchesUp() && !request.without().isEmpty()) {
      output.progress(
          "Going on without "
              + Texts.names(request.without())
              + ". The next run that reaches a node catches it up.");
    }
    if (use.catchesUp()) {
      catchingUp.nodes(request.mayLeaveOut(), name -> notes.addMember(name, visits.of(name).url));
    }
    if (use.claims()) {
      applyInit(use.catchesUp());
    }
    if (use == Use.CHANGES) {
      catchingUp.tenants(true);
    }
    long version = workers.engine.query(FleetView::version);
    int exit = body.run(this);
    if (use.claims()
        && exit == Exit.DONE
        && !workers.haveStarted()
        && !found.tenants.equals(found.ledgers.tenants())) {
      forgetOthers();
    }
    return use == Use.CHANGES && exit == Exit.DONE ? finishTenants(version) : exit;
  }

  /** A tenant may have come during the run, or the run may have given the fleet its base. */
  private int finishTenants(long versionBefore) {
    if (workers.engine.query(FleetView::version) > versionBefore) {
      catchingUp.tenants(false);
    }
    List<TenantsReport.Entry> behind = catchingUp.tenantsLeftOut();
    behind.stream()
        .limit(10)
        .forEach(
            tenant ->
                output.warning(
                    "tenant "
                        + tenant.name()
                        + " of node "
                        + tenant.node()
                        + " is "
                        + Texts.word(tenant.state())
                        + ". "
                        + Output.cell(tenant.note())));
    if (!behind.isEmpty()) {
      output.progress(
          "This run has left "
              + Texts.count(behind.size(), "tenant")
              + " behind. See: lockstep tenant list");
    }
    // Only what a script's failure has set behind is what the flag allows.
    return behind.size() <= request.mayLeaveOut()
            && behind.stream().allMatch(tenant -> tenant.state() == TenantState.BEHIND)
        ? Exit.DONE
        : Exit.FAILED;
  }

  /** Those that the run could not bring to the fleet's version. */
  public List<TenantsReport.Entry> tenantsLeftBehind() {
    return catchingUp.tenantsLeftOut();
  }

  static Engine.Sender sender() {
    return new Engine.Sender(Client.sender(), "");
  }

  /** The init script comes before anything else, so nothing may go on unless it has committed. */
  private void applyInit(boolean mayChange) {
    Optional<Submit> pending =
        Optional.ofNullable(request.fleet().init())
            .flatMap(init -> workers.engine.query(init::pending));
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

  public Client client() {
    return new Client(api, () -> false);
  }

  /** A node that is behind may lack rows that no schema shows. */
  public DriftReport drift(List<String> ignore) {
    visits.requireNoTwins();
    DriftReport report = api.drift(ignore);
    List<DriftReport.Behind> behind =
        api.nodes().nodes().stream()
            .filter(node -> !node.member() && node.state() != NodeReport.State.DIVERGED)
            .map(node -> new DriftReport.Behind(node.name(), node.version()))
            .toList();
    return behind.isEmpty() ? report : DriftFindings.withBehind(report, behind);
  }

  /** The fleet's nodes from now on are those that were given. */
  public void forgetOthers() {
    notes.write(workers.versions(any -> true), false);
  }

  /** Refuses before the node's database has a ledger, which would keep a copy out of it. */
  public void requireAbleToCatchUp(String name, NodeUrl url) {
    try (NodeVisit newcomer = new NodeVisit(name, url, services::fail)) {
      found.roster.requireWholeHistory(found.read.fleet(), newcomer.survey());
    }
  }

  /** For a node that has joined in this run. */
  public void noteMember(String name, NodeUrl url) {
    notes.addMember(name, url);
    try (NodeVisit joined = new NodeVisit(name, url, services::fail)) {
      joined.write(notes.note(name, joined.survey().version(), false));
    }
  }

  /** The id under which a killed run has just applied this script, or its first steps. */
  public Optional<String> idOfKilled(String script) {
    return found.settled.flatMap(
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
    return found.ledgers.notes().anyMatch(run -> run.members().contains(name));
  }
}
