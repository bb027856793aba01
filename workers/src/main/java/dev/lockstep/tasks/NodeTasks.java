package dev.lockstep.tasks;

import static java.util.Objects.requireNonNull;

import dev.lockstep.catalog.Catalog;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.input.Limits;
import dev.lockstep.ledger.Ledger;
import dev.lockstep.node.Job;
import dev.lockstep.node.Result;
import dev.lockstep.node.Task;
import dev.lockstep.operation.Leftovers;
import dev.lockstep.operation.Operation;
import dev.lockstep.operation.Operations;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.plan.Plans;
import dev.lockstep.reason.Failures;
import dev.lockstep.schemas.Advanced;
import dev.lockstep.schemas.CatchUp;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.ChangeTenant;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Founders;
import dev.lockstep.schemas.Inspect;
import dev.lockstep.schemas.Inspected;
import dev.lockstep.schemas.Rehearsed;
import dev.lockstep.schemas.SagaProgress;
import dev.lockstep.schemas.Settle;
import dev.lockstep.schemas.Staged;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.StrandedVote;
import dev.lockstep.schemas.TakeBack;
import dev.lockstep.schemas.TenantChanged;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.script.DryRun;
import dev.lockstep.script.ScriptErrors;
import dev.lockstep.script.Staging;
import dev.lockstep.script.Voting;
import dev.lockstep.session.Attempts;
import dev.lockstep.session.Diagnosis;
import dev.lockstep.session.Fence;
import dev.lockstep.session.NodeNames;
import dev.lockstep.session.Owners;
import dev.lockstep.session.SessionPool;
import dev.lockstep.session.Sessions;
import dev.lockstep.session.Watch;
import dev.lockstep.tenant.FirstTenants;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/**
 * Does one lane's tasks on a database, for as long as its fence is held. A failure that leaves the
 * node in a known state is a result. Any other is thrown, and the caller starts over with a new
 * fence.
 */
public final class NodeTasks {
  private static final Logger LOG = LoggerFactory.getLogger(NodeTasks.class);
  private static final int TRIES_WHEN_STAGED = 10;

  private final NodeNames names;
  private final NodeUrl url;
  private final Fence fence;
  private final Sessions sessions;
  private final Voting voting;
  private final Ledger ledger;
  private final Attempts attempts;
  private final Survey survey;
  private final LedgerTasks ledgerTasks;

  /** Told when a copy has a log to be replayed. */
  private final Runnable copied;

  private volatile Watch watch;

  private final LockTimes lockTimes;

  /** The saga that its task works for. */
  private volatile long saga;

  /** When the vote that it holds was cast, or 0. */
  private volatile long votedAt;

  NodeTasks(
      NodeNames names,
      String worker,
      NodeUrl url,
      Fence fence,
      Ledger ledger,
      SessionPool pool,
      LockTimes lockTimes,
      Runnable copied) {
    this.lockTimes = lockTimes;
    this.copied = copied;
    this.names = names;
    this.url = url;
    this.fence = fence;
    this.ledger = ledger;
    sessions = new Sessions(url, fence, pool);
    voting = new Voting(names, sessions);
    watch = new Watch(fence);
    attempts = new Attempts(names.node(), sessions, () -> watch);
    survey = new Survey(names, worker, fence);
    ledgerTasks = new LedgerTasks(names, fence, ledger, attempts);
  }

  /**
   * Call before handing a task to another thread, so that an interrupt cannot reach the wrong one.
   */
  public void expectTask() {
    saga = Limits.NO_SAGA;
    watch = new Watch(fence);
  }

  public void interrupt() {
    watch.interrupt();
  }

  /** Call after each task, so that another lane can have the connection. */
  public void endTask() {
    lockTimes.add(saga, watch.timeLimited());
    sessions.handBack();
  }

  Watch watch() {
    return watch;
  }

  void workFor(long number) {
    saga = number;
  }

  Optional<SagaProgress> progress() throws SQLException {
    return watch.progress().map(progress -> new SagaProgress(saga, progress));
  }

  public Survey survey() {
    return survey;
  }

  public LedgerTasks ledgerTasks() {
    return ledgerTasks;
  }

  public TrialTasks trials() {
    return new TrialTasks(this, ledger, sessions, copied);
  }

  private DecidedJob decided(Job job) {
    return new DecidedJob(this, job, ledger, sessions, voting, copied);
  }

  public CleanupTasks cleanup() {
    return new CleanupTasks(this, new Leftovers(names), fence, ledger, sessions, attempts);
  }

  Staged on(Task.Staging task) throws SQLException {
    return stage(task.job(), false);
  }

  Staged stage(Job job, boolean decided) throws SQLException {
    ScriptRun run = begin(job, decided);
    Staged.Builder staged =
        Staged.newBuilder()
            .setSaga(job.saga())
            .setVersion(job.version())
            .setRehearsal(job.isBackfill() && job.isRehearsal());
    return attempt(
            db -> {
              Founders founders = null;
              if (job.row() == Job.Row.NO_TRIAL
                  || (ledger.find(db, job.version()).isEmpty()
                      && (job.isByTenant() || ledger.trial.find(db, job).isEmpty()))) {
                founders = FirstTenants.requireLevel(run, sessions, db);
                if (Plans.stages(job.work())) {
                  staged.setFaults(new Staging(run, sessions, db).stage(copied).list());
                }
              } else {
                staged.setSkipped(true);
              }
              return staged.setFounders(founders);
            },
            error -> staged.setFailure(ScriptErrors.of(error, run)))
        .setBackfill(
            job.isBackfill() && !job.isRehearsal() ? cleanup().countRows(job.saga()) : null)
        .build();
  }

  /**
   * Opens the connection for the next task, and warms its caches. If that fails, so will the task,
   * which says why.
   */
  public Task.Done connect() throws SQLException {
    return sessions.hasConnection()
        ? Task.Done.DONE
        : attempt(
            db -> {
              var unused = ledger.find(db, 1);
              Voting.warm(fence);
              return Task.Done.DONE;
            },
            error -> Task.Done.DONE);
  }

  Result<VotedYes> on(Task.Vote task) throws SQLException {
    ScriptRun run = begin(task.job());
    return attempts.hold(
        db -> {
          ledger.open(fence);
          VotedYes yes = voting.cast(run, db, task.round(), task.memberCount());
          votedAt = System.nanoTime();
          return new Result.Succeeded<>(yes);
        },
        failing(run));
  }

  Result<Rehearsed> on(Task.Rehearse task) throws SQLException {
    DryRun dryRun = new DryRun(begin(task.job()), sessions, task.round());
    if (task.job().row() == Job.Row.TRIAL) {
      return trials().rehearse(dryRun, task.job());
    }
    return attempt(db -> new Result.Succeeded<>(dryRun.measure(db)), dryRun::failed);
  }

  Task.Done on(Task.Tend task) throws SQLException {
    if (task.renewLease()) {
      voting.renewLease();
    }
    for (Statement statement : task.job().statements()) {
      Optional<Operation> operation = Operations.of(statement.getKind());
      if (operation.isPresent()) {
        operation.get().tend(requireNonNull(statement.getTarget()), watch);
      }
    }
    return Task.Done.DONE;
  }

  Boolean on(Task.End task) throws SQLException {
    boolean ended = voting.end(names.gid(task.round()), task.commit());
    lockTimes.add(
        task.round().getSaga(), Duration.ofNanos(votedAt == 0 ? 0 : System.nanoTime() - votedAt));
    votedAt = 0;
    return ended;
  }

  public Advanced on(Task.Settling task) throws SQLException {
    Settle order = task.order();
    StrandedVote vote = order.getVote();
    Failure failure = null;
    try {
      voting.end(
          new NodeNames(vote.getFleetId(), names.node()).gid(vote.getRound()), order.getCommit());
    } catch (SQLException e) {
      if (!Owners.DENIED.equals(e.getSQLState())) {
        throw e;
      }
      failure = failure("its role may not end the prepared transaction: " + Diagnosis.message(e));
    }
    return Advanced.newBuilder()
        .setCall(order.getCall())
        .setVersion(0L)
        .setFailure(failure)
        .build();
  }

  public Result<Committed> on(Task.Ensure task) throws SQLException {
    Job job = task.job();
    LOG.atLevel(job.isBatched() ? Level.DEBUG : Level.INFO)
        .addKeyValue("node", names.node())
        .addKeyValue("saga", job.work().getId())
        .log("node {}: making sure that saga {} is applied", names.node(), job.work().getId());
    return decided(job).ensure();
  }

  /** Stages and commits a version that the fleet has decided, with no vote. */
  @Nullable Failure applyAlone(Job job) throws SQLException {
    return decided(job).apply();
  }

  /**
   * What was staged is dropped after a failure, so a lock in the way of its rename is worth a few
   * more tries.
   */
  @Nullable Failure applyAlonePatiently(Job job) throws SQLException, InterruptedException {
    Failure failure = applyAlone(job);
    for (int tries = 1;
        Plans.stages(job.work())
            && !job.bystander()
            && failure != null
            && failure.getCause() == Cause.BLOCKED
            && tries < TRIES_WHEN_STAGED;
        tries++) {
      Thread.sleep(1000);
      failure = applyAlone(job);
    }
    return failure;
  }

  Committed on(Task.AwaitStandbys task) throws SQLException {
    return attempt(
        db ->
            Committed.newBuilder(task.committed())
                .setLaggards(
                    Standbys.await(
                        db, watch, Duration.ofMillis(task.job().options().getAwaitReplicas())))
                .build(),
        error ->
            Committed.newBuilder(task.committed())
                .setLaggards(List.of("its standbys were not awaited: " + Diagnosis.message(error)))
                .build());
  }

  public Advanced catchUp(CatchUp order, CatchUpSlice.Source changes)
      throws SQLException, InterruptedException {
    return new CatchUpSlice(this, new Neighbours(url, fence, ledger, order), order, changes)
        .run(ledger.version(fence.acting));
  }

  public TenantChanged changeTenant(ChangeTenant order, Supplier<CatchUpSlice.Source> changes)
      throws SQLException, InterruptedException {

    TenantChanges request =
        new TenantChanges(
            new TenantSteps(names, fence, ledger, sessions, attempts, watch), order, changes);
    Failure failure = request.run();
    return new TenantChanged(
        order.getCall(),
        failure,
        failure != null && failure.getCause() == Cause.SCRIPT
            ? request.longestFailure().toMillis()
            : 0,
        failure != null && cleanup().leftovers().contains(Limits.NO_SAGA));
  }

  long newestTable() throws SQLException {
    return Catalog.newestTable(fence.db);
  }

  Inspected on(Task.Inspecting task) throws SQLException {
    return inspect(task.order());
  }

  Inspected inspect(Inspect order) throws SQLException {
    return attempt(
        db -> Inventories.fingerprint(db, ledger, order),
        error ->
            Inspected.newBuilder().setCall(order.getCall()).setFailure(diagnose(error)).build());
  }

  Failure diagnose(SQLException error) {
    return Diagnosis.of(error, names.node(), watch);
  }

  boolean hasTrial(TakeBack order) throws SQLException {
    return ledger
        .trial
        .at(fence.acting, order.getVersion())
        .filter(row -> row.getUid().equals(order.getUid()))
        .isPresent();
  }

  Failure failure(String message) {
    return Failures.of(Cause.SCRIPT, names.node(), message);
  }

  /** Why this node must not replay a job, if it must not. */
  Optional<String> beforeCatchUp(Job job) throws SQLException {
    ledger.open(fence);
    for (Statement statement : job.statements()) {
      Optional<Operation> operation = Operations.of(statement.getKind());
      Optional<String> objection =
          operation.isEmpty()
              ? Optional.empty()
              : operation
                  .get()
                  .beforeCatchUp(requireNonNull(statement.getTarget()), ledger, fence.acting);
      if (objection.isPresent()) {
        return objection;
      }
    }
    return Optional.empty();
  }

  boolean isInterrupted() {
    return watch.reason() == Watch.Reason.UNWANTED;
  }

  private static <T> Function<SQLException, Result<T>> failing(ScriptRun run) {
    return error -> new Result.Failed<>(ScriptErrors.of(error, run));
  }

  ScriptRun begin(Job job) {
    return begin(job, false);
  }

  ScriptRun begin(Job job, boolean decided) {
    workFor(job.saga());
    watch.allowFor(job.work().getSql());
    return new ScriptRun(job, names, fence, watch, ledger, decided);
  }

  <T> T attempt(Attempts.Body<T> body, Function<SQLException, T> failed) throws SQLException {
    return attempts.run(
        db -> {
          ledger.open(fence);
          return body.run(db);
        },
        failed);
  }

  /** Returns the failure, if there is one. */
  @Nullable Failure failureOf(Attempts.Chore chore, Function<SQLException, Failure> diagnosis)
      throws SQLException {
    return this.<Optional<Failure>>attempt(
            db -> {
              chore.run(db);
              return Optional.empty();
            },
            error -> Optional.of(diagnosis.apply(error)))
        .orElse(null);
  }
}
