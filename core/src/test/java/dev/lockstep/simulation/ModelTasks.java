package dev.lockstep.simulation;

import dev.lockstep.node.Assignment;
import dev.lockstep.node.Job;
import dev.lockstep.node.Result;
import dev.lockstep.node.Task;
import dev.lockstep.plan.Plans;
import dev.lockstep.reason.Failures;
import dev.lockstep.round.Epochs;
import dev.lockstep.round.Ruling;
import dev.lockstep.schemas.Advanced;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.CatchUp;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Change;
import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Consulted;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Inspected;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Recited;
import dev.lockstep.schemas.Rehearsed;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Staged;
import dev.lockstep.schemas.TakenBack;
import dev.lockstep.schemas.TenantChanged;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.schemas.Withdrew;
import dev.lockstep.scope.Faults;
import dev.lockstep.state.SagaView;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.stream.Stream;

/** What one of a decider's tasks does to a modelled database and to the log. */
final class ModelTasks {
  /** The task has to be performed again, in a later step. */
  static final class Unfinished extends RuntimeException {
    final boolean hasMoved;

    Unfinished(boolean hasMoved) {
      super(null, null, false, false);
      this.hasMoved = hasMoved;
    }
  }

  boolean interrupted;
  private final World world;
  private final ModelWorker worker;
  private final ModelDatabase db;
  private final ModelLedger ledger;
  private String name;
  private Announced looked;
  private final Faults late = new Faults();
  private boolean rerun;

  /** When its withdrawal was appended, or -1. */
  private long withdrewAt = -1;

  ModelTasks(World world, ModelWorker worker) {
    this(world, worker, worker.db);
  }

  /** For the tasks that need no log. */
  ModelTasks(World world, ModelDatabase db) {
    this(world, null, db);
  }

  private ModelTasks(World world, ModelWorker worker, ModelDatabase db) {
    this.world = world;
    this.worker = worker;
    this.db = db;
    this.ledger = new ModelLedger(world, db);
  }

  boolean needsOnlyTheLog(Task<?> task) {
    return task instanceof Task.Withdraw || looked != null;
  }

  Assignment.Completion perform(Assignment<?> assignment) {
    Task<?> task = assignment.task();
    name = task.getClass().getSimpleName();
    Referee.require(
        !db.forbidden || task instanceof Task.Announce || task instanceof Task.Withdraw,
        "a second database is never written to");
    try {
      return assignment.perform(this);
    } catch (RuntimeException e) {
      throw e;
    } catch (Exception e) {
      throw new IllegalStateException(e);
    }
  }

  Task.Found on(Task.Announce task) {
    if (looked == null
        && db.vote != null
        && db.vote.fleetId().equals(world.fleetId)
        && !task.stranded().contains(db.vote.round())) {
      return new Task.Found(OptionalLong.empty(), List.of(db.vote.round()));
    }
    if (looked == null) {
      looked = ledger.survey(worker.id);
      throw new Unfinished(true);
    }
    appendEarlierOutcomes();
    return new Task.Found(
        OptionalLong.of(world.append(new Outcome(db.node, looked, Epochs.NONE, -1L))), List.of());
  }

  Task.Done on(Task.OpenLedger task) {
    return Task.Done.DONE;
  }

  Task.Done on(Task.RecordingMarks task) {
    ledger.transcribe(task.order());
    return Task.Done.DONE;
  }

  Recited on(Task.ReadingLedger task) {
    return ledger.recite(task.order());
  }

  Consulted on(Task.Consulting task) {
    return ledger.consult(task.order());
  }

  Advanced on(Task.Settling task) {
    world.count("stranded votes ended");
    endVote(task.order().getVote().getRound(), task.order().getCommit());
    return Advanced.newBuilder().setCall(task.order().getCall()).setVersion(0L).build();
  }

  Advanced on(Task.Adopting task) {
    return ledger.adopt(task.order());
  }

  Inspected on(Task.Inspecting task) {
    return Inspected.newBuilder()
        .setCall(task.order().getCall())
        .setDigest(db.digest())
        .setFailure(mishap(false))
        .build();
  }

  Advanced on(Task.CatchingUp task) {
    CatchUp order = task.order();
    Referee.require(db.vote == null, "no catch-up while a vote is held");
    if (order.getNewestTable() >= 0
        && db.newestTable > order.getNewestTable()
        && world.mutation != Mutation.CATCH_UP_OVER_A_DUMP) {
      return Advanced.newBuilder()
          .setCall(order.getCall())
          .setVersion(db.version())
          .setFailure(failure(Cause.SCRIPT, "it has got new tables"))
          .setNewestTable(order.getNewestTable())
          .build();
    }
    Failure failure = mishap(true);
    List<Long> leftovers = new ArrayList<>();
    for (int more = world.faulty ? 1 + world.random.nextInt(3) : 3;
        more > 0 && db.version() < order.getUpTo() && leftovers.isEmpty();
        more--) {
      Change change = world.changes.get((int) db.version());
      if (change.getRecovered()) {
        failure = failure(Cause.SCRIPT, World.LOST_SCRIPT);
        break;
      } else if (failure == null) {
        if (change.getSaga() < 0) {
          world.count("catch-ups on a script from a ledger");
        }
        Job job =
            Job.decided(Math.abs(change.getSaga()), change.getVersion(), change.getWork(), false);
        db.builtAt.remove(job.uid());
        apply(job, "catches up on");
      } else {
        leftovers.add(change.getSaga());
        db.leftovers.add(change.getSaga());
      }
    }
    return Advanced.newBuilder()
        .setCall(order.getCall())
        .setVersion(db.version())
        .setFailure(failure)
        .setLeftovers(leftovers)
        .setNewestTable(failure == null ? -1 : db.newestTable)
        .build();
  }

  Result<VotedYes> on(Task.Vote task) {
    Failure failure = prepare(task.job());
    failure =
        failure != null || task.job().isBatched()
            ? failure
            : brokenAmong(db.tenants.due(task.job(), db.node)).first().orElse(null);
    if (failure != null) {
      return new Result.Failed<>(failure);
    }
    db.vote = new ModelDatabase.Vote(world.fleetId, task.round(), task.job(), due(task.job()));
    world.referee.voted(task.round(), db.node);
    world.tell(() -> db.name + " votes yes");
    return new Result.Succeeded<>(
        VotedYes.newBuilder()
            .setRound(task.round())
            .setMembers(task.memberCount())
            .setMode(db.twoPhase ? CommitMode.TWO_PHASE : CommitMode.LEASED)
            .setBlocking(!world.faulty || world.random.nextBoolean())
            .setTenants(db.tenants.census(task.job(), db.node))
            .build());
  }

  Result<Rehearsed> on(Task.Rehearse task) {
    Failure failure = prepare(task.job());
    if (failure == null) {
      world.referee.rehearsed(task.job().uid(), db.node);
    }
    return failure != null
        ? new Result.Failed<>(failure)
        : new Result.Succeeded<>(
            Rehearsed.newBuilder()
                .setRound(task.round())
                .setMillis(1L)
                .setTenants(db.tenants.census(task.job(), db.node))
                .setFaults(brokenAmong(db.tenants.due(task.job(), db.node)).list())
                .setBefore(
                    db.trial.has(task.job().uid())
                        ? null
                        : Inspected.newBuilder().setCall(0L).setDigest(db.digest()).build())
                .build());
  }

  Task.Done on(Task.Tend task) {
    return Task.Done.DONE;
  }

  Ruling on(Task.Withdraw task) {
    appendEarlierOutcomes();
    boolean appends = withdrewAt < 0;
    if (appends) {
      withdrewAt = world.now;
      world.append(
          new Outcome(db.node, new Withdrew(task.round(), task.doubt()), Epochs.NONE, -1L));
      world.count("verdicts read by workers");
    }
    Ruling ruling = ModelRulings.of(world, worker, task, withdrewAt);
    if (ruling == Ruling.WAIT) {
      throw new Unfinished(appends);
    }
    if (ruling == Ruling.STRANDED) {
      Referee.require(world.logWasRestored, "only a log that is behind strands a vote");
      world.count("votes stranded");
      world.tell(() -> db.name + " keeps its vote, on which the log has no verdict");
    }
    return ruling;
  }

  Boolean on(Task.End task) {
    world.referee.verdict(task.round(), task.commit());
    return endVote(task.round(), task.commit());
  }

  Result<Committed> on(Task.Ensure task) {
    Job job = task.job();
    requireLevel(job);
    boolean hasWave =
        db.trial.has(job.uid())
            && (!job.isByTenant()
                || job.isBatched()
                || world.mutation == Mutation.A_LATER_WAVE_TRUSTS_THE_FIRST
                || db.tenants.due(job, db.node).isEmpty());
    if (db.version() < job.version() && !(job.row() == Job.Row.TRIAL && hasWave)) {
      Referee.require(db.vote == null, "no re-run while a vote is held");
      if (Plans.stages(job.work())) {
        db.stage(job);
      }
      Failure failure = mishap(true);
      if (failure != null) {
        return new Result.Failed<>(failure);
      }
      apply(job, "re-runs");
      world.count("re-runs");
      rerun = true;
    }
    if (job.row() == Job.Row.TRIAL
        && db.trial.has(job.uid())
        && (job.isBatched() || db.tenants.due(job, db.node).isEmpty())) {
      db.tenants.wave = Math.max(db.tenants.wave, job.work().getWave().getNumber());
    }
    if (job.isBatched() && (job.row() != Job.Row.TRIAL || db.trial.has(job.uid()))) {
      commitNextBatch(job);
    }
    return new Result.Succeeded<>(new Committed(job.saga(), rerun, List.of(), null, late.list()));
  }

  /** One tenant in each step, so that anything can come between two. */
  private void commitNextBatch(Job job) {
    for (String tenant : db.tenants.awaitingBatches(job, db.node)) {
      Failure failure = brokenAmong(List.of(tenant)).first().orElse(null);
      if (failure == null) {
        db.tenants.run(job, tenant);
        world.count("batches committed");
        throw new Unfinished(true);
      }
      late.add(failure);
      if (job.row() == Job.Row.VERSION) {
        db.tenants.setBehind(job, tenant);
      }
    }
  }

  Committed on(Task.AwaitStandbys task) {
    return task.committed();
  }

  Staged on(Task.Staging task) {
    Job job = task.job();
    // The first saga in the tenants is staged only to compare them.
    if (db.version() < job.version() && Plans.stages(job.work()) && !job.isBackfill()) {
      db.stage(job);
    }
    if (interrupted && db.oneTable) {
      world.tell(() -> db.name + " gives up its build for " + job.work().getId());
    }
    if (!interrupted && job.overlap().getPassedAt() > 0 && !job.isBackfill()) {
      world.count("stagings checked again");
      world.tell(() -> db.name + " checks what it has staged for " + job.work().getId());
    }
    Failure failure = mishap(true);
    if (job.isBackfill() && db.version() < job.version()) {
      backfill(job, failure == null);
    }
    return new Staged(
        job.saga(),
        failure,
        job.version(),
        null,
        job.isBackfill() && job.isRehearsal(),
        db.version() >= job.version(),
        null,
        job.goesPastFailures() && Plans.stages(job.work())
            ? brokenAmong(db.tenants.due(job, db.node)).list()
            : List.of());
  }

  private void backfill(Job job, boolean succeeds) {
    if (job.isRehearsal()) {
      if (succeeds) {
        world.referee.rehearsed(job.uid(), db.node);
        world.tell(() -> db.name + " rehearses a batch");
      }
      return;
    }
    SagaView saga = world.logWasRestored ? null : world.fleet().saga(job.work().getId());
    Referee.require(
        saga == null
            || !saga.hasMember(part -> !world.referee.hasRehearsed(job.uid(), part.node())),
        "every member rehearses a backfill before any batch commits");
    if (succeeds) {
      db.leftovers.add(job.saga());
    }
    world.count("backfills run");
    world.tell(() -> db.name + (succeeds ? " runs its batches" : " stops its batches"));
  }

  Cleaned on(Task.Sweeping task) {
    if (Plans.hasUpkeep(task.job().work().getPlan())) {
      world.tell(
          () ->
              db.name
                  + (interrupted ? " stops" : " has run")
                  + " the upkeep of "
                  + task.job().work().getId());
    }
    return dropLeftovers(task.saga());
  }

  Cleaned on(Task.Cleaning task) {
    return dropLeftovers(task.saga());
  }

  TakenBack on(Task.TakingBack task) {
    Referee.require(
        db.vote == null || !db.trial.has(task.order().getUid()),
        "a take-back never runs while a vote is held");
    Failure failure = mishap(true);
    String problem = failure == null ? db.trial.takeBack(task, world, db) : null;
    return new TakenBack(
        task.saga(),
        Inspected.newBuilder()
            .setCall(task.order().getInspect().getCall())
            .setDigest(db.digest())
            .setFailure(problem == null ? failure : failure(Cause.SCRIPT, problem))
            .build(),
        false,
        List.of());
  }

  /** It waits for the lock that a vote holds on the node's tenants. */
  TenantChanged on(Task.ChangingTenant task) {
    if (db.vote != null && world.mutation != Mutation.A_NEW_TENANT_PASSES_A_VOTE) {
      throw new Unfinished(false);
    }
    Failure failure = mishap(true);
    if (failure == null) {
      failure =
          db.tenants.change(task.order().getRequest()) == null
              ? null
              : failure(Cause.SCRIPT, "planted");
      world.count("requests about tenants: " + task.order().getRequest().getAction());
    }
    return new TenantChanged(task.order().getCall(), failure, 0L, false);
  }

  private List<String> due(Job job) {
    return Stream.concat(
            db.tenants.due(job, db.node).stream(),
            world.mutation == Mutation.AN_APPROVAL_RUNS_IN_THE_CANARIES_AGAIN
                ? db.tenants.ahead().stream()
                : Stream.empty())
        .toList();
  }

  private Faults brokenAmong(List<String> tenants) {
    Faults faults = new Faults();
    tenants.stream()
        .filter(db.tenants.broken::contains)
        .forEach(
            name ->
                faults.add(
                    Failure.newBuilder(failure(Cause.SCRIPT, "planted")).setTenant(name).build()));
    return faults;
  }

  private void appendEarlierOutcomes() {
    if (worker.append()) {
      throw new Unfinished(true);
    }
  }

  /** A worker whose ledger has changed under it starts over. */
  private void requireLevel(Job job) {
    if (db.version() < job.version() - 1) {
      db.killWorker();
      throw new Unfinished(true);
    }
  }

  private Failure prepare(Job job) {
    requireLevel(job);
    Referee.require(db.vote == null, "a node holds one vote at a time");
    worker.votedFrom = world.outcomes.size();
    Failure failure = mishap(true);
    if (db.version() != job.version() - 1) {
      failure = failure(Cause.TRANSIENT, "applied already");
    } else if ((Plans.stages(job.work()) || findsBigTable(job))
        && !(job.isBackfill() && job.isRehearsal())
        && !db.leftovers.contains(job.saga())
        && (job.isByTenant() || !db.trial.has(job.uid()))) {
      failure = failure(Cause.UNSTAGED, "gone");
    }
    if (failure != null) {
      world.tell(() -> db.name + " votes no");
    }
    return failure;
  }

  private Cleaned dropLeftovers(long saga) {
    Referee.require(
        db.vote == null
            || db.vote.round().getSaga() != saga
            // A canary's last vote needs nothing that was staged, and a cleanup leaves a backfill's
            // cursor.
            || db.vote.job().isBackfill()
            || db.trial.has(db.vote.job().uid()),
        "no cleanup of a saga runs between its vote and the verdict");
    Failure failure = mishap(false);
    if (failure == null && db.leftovers.remove(saga)) {
      world.tell(() -> db.name + " drops what was staged");
    }
    return new Cleaned(saga, failure, List.of(), null);
  }

  private boolean endVote(Round round, boolean commit) {
    ModelDatabase.Vote held = db.vote;
    if (held == null) {
      return false;
    }
    Referee.require(held.round().equals(round), "a verdict touches only its own round");
    db.vote = null;
    boolean promotes = db.trial.has(held.job().uid());
    if (commit) {
      world.referee.committedOnANode(round);
      db.apply(held.fleetId(), held.job(), held.tenants(), world.referee);
    } else {
      world.referee.rolledBackOnANode(round);
    }
    world.tell(
        () ->
            db.name
                + (!commit
                    ? " rolls back "
                    : held.job().row() == Job.Row.TRIAL
                        ? " tries "
                        : promotes ? " keeps " : " commits ")
                + held.job().work().getId());
    return true;
  }

  private void apply(Job job, String verb) {

    boolean promotes = db.trial.has(job.uid());
    db.apply(world.fleetId, job, due(job), world.referee);
    world.tell(() -> db.name + " " + (promotes ? "keeps" : verb) + " " + job.work().getId());
  }

  private Failure mishap(boolean maybeScript) {
    Cause planted = db.failing.get(name);
    if (planted != null) {
      return failure(planted, "planted");
    }
    if (interrupted && (!world.faulty || world.random.nextBoolean())) {
      return failure(Cause.TRANSIENT, "interrupted");
    }
    if (!world.faulty || world.random.nextInt(6 * world.databases.size()) > 0) {
      return null;
    }
    return failure(
        maybeScript && world.random.nextInt(3) == 0 ? Cause.SCRIPT : Cause.BLOCKED, "planted");
  }

  private Failure failure(Cause cause, String message) {
    return Failures.of(cause, db.node, message);
  }

  /** Only node b has big tables, and none in every third version. */
  private boolean findsBigTable(Job job) {
    return Plans.has(job.work().getPlan(), Treatment.ONLINE)
        && db.node.equals("b")
        && job.version() % 3 != 0;
  }
}
