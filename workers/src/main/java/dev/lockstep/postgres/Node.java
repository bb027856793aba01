package dev.lockstep.postgres;

import dev.lockstep.events.Failures;
import dev.lockstep.events.Ignored;
import dev.lockstep.events.Plans;
import dev.lockstep.node.Effect;
import dev.lockstep.node.Effect.End;
import dev.lockstep.node.Effect.Job;
import dev.lockstep.node.Effect.Sweep;
import dev.lockstep.node.Effect.Tend;
import dev.lockstep.node.Effect.Vote;
import dev.lockstep.schemas.Advanced;
import dev.lockstep.schemas.CatchUp;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.Cleanup;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.IndexBuild;
import dev.lockstep.schemas.Inspect;
import dev.lockstep.schemas.Inspected;
import dev.lockstep.schemas.Item;
import dev.lockstep.schemas.Probe;
import dev.lockstep.schemas.Question;
import dev.lockstep.schemas.RerunFailed;
import dev.lockstep.schemas.Settle;
import dev.lockstep.schemas.Staged;
import dev.lockstep.schemas.StrandedVote;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.schemas.VotedNo;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Does the decider's tasks on one database, for as long as its fence is held. A failure that leaves
 * the node in a known state is a result. Any other is thrown, and the caller starts over with a new
 * fence.
 */
public final class Node {

  private final Identity identity;
  private final NodeUrl url;
  private final Fence fence;
  private final Sessions sessions;
  private final Voting voting;
  private final Ledger ledger;
  private final Leftovers leftovers;
  private final Attempts attempts;
  private final Survey survey;
  private final LedgerTasks records;
  private volatile Watch watch;

  /** {@code worker} is the same for one worker's successive tenures. */
  public Node(Identity identity, String worker, NodeUrl url, Fence fence) {
    this.identity = identity;
    this.url = url;
    this.fence = fence;
    sessions = new Sessions(url, fence);
    voting = new Voting(identity, sessions);
    ledger = new Ledger(identity);
    leftovers = new Leftovers(identity);
    watch = new Watch(fence);
    attempts = new Attempts(identity.node(), sessions, () -> watch);
    survey = new Survey(identity, worker, fence);
    records = new LedgerTasks(identity, fence, ledger, attempts);
  }

  /**
   * Call before handing a task to another thread, so that an interrupt cannot reach the wrong one.
   */
  public void expectTask() {
    watch = new Watch(fence);
  }

  public void interrupt() {
    watch.interrupt();
  }

  /** Call often while a task runs. */
  public void supervise() throws SQLException {
    watch.look();
  }

  public @Nullable IndexBuild build() throws SQLException {
    return watch.build();
  }

  /** Call now and then while no task runs. */
  public void rest() {
    sessions.closeIfIdle();
  }

  /** Cuts the working connections, so that a running task fails at once. */
  public void abandon() {
    sessions.abort();
  }

  public Survey survey() {
    return survey;
  }

  public LedgerTasks records() {
    return records;
  }

  /** Answers on a connection of its own, so it may be called beside a task. */
  public Object answer(Probe probe) {
    return probe.getQuestion() == Question.HISTORY
        ? ForeignHistory.read(url, fence, probe.getArguments())
        : Catalog.answer(ledger, url, fence, probe);
  }

  public Staged stage(Job job) throws SQLException {
    return stage(job, false);
  }

  private Staged stage(Job job, boolean decided) throws SQLException {
    Run run = run(job);
    return attempt(
        db -> {
          if (ledger.find(db, job.version()).isEmpty()) {
            new Staging(run, sessions, db).stage(decided);
          }
          return new Staged(job.saga(), null);
        },
        error -> new Staged(job.saga(), Diagnosis.of(error, run)));
  }

  /**
   * Returns a {@code VotedYes} or a {@code VotedNo}; for a dry run, a {@code Rehearsed} in place of
   * a yes.
   */
  public Object vote(Vote task) throws SQLException {
    Run run = run(task.job());
    if (run.options().getDryRun()) {
      Rehearsing rehearsing = new Rehearsing(run, task.round());
      return attempt(rehearsing::rehearse, rehearsing::failed);
    }
    return this.<Object>attempt(
        db -> voting.cast(run, db, task.round(), task.members()),
        error -> new VotedNo(task.round(), Diagnosis.of(error, run)));
  }

  public void tend(Tend task) throws SQLException {
    if (task.renewLease()) {
      voting.renewLease();
    }
    if (!task.job().bystander()) {
      DropDatabase.endWaiters(task.job().work().getPlan(), watch);
    }
  }

  public boolean end(End task) throws SQLException {
    return voting.end(identity.gid(task.round()), task.commit());
  }

  public Advanced settle(Settle order) throws SQLException {
    StrandedVote vote = order.getVote();
    Failure failure = null;
    try {
      voting.end(
          new Identity(vote.getFleetId(), identity.node()).gid(vote.getRound()), order.getCommit());
    } catch (SQLException e) {
      if (!Owners.DENIED.equals(e.getSQLState())) {
        throw e;
      }
      failure = failure("its role may not end the prepared transaction: " + Diagnosis.message(e));
    }
    return new Advanced(order.getCall(), 0L, failure, List.of(), -1L);
  }

  /** Returns a {@code Committed} or a {@code RerunFailed}. */
  public Object ensure(Job job) throws SQLException {
    Run run = run(job);
    Function<SQLException, Object> failed =
        error -> new RerunFailed(job.saga(), Diagnosis.of(error, run));
    Object found =
        attempt(
            db ->
                ledger
                    .find(db, job.version())
                    .<Object>map(rerun -> new Committed(job.saga(), rerun, List.of()))
                    .orElse(job),
            failed);
    if (!(found instanceof Job)) {
      return found;
    }
    Failure failure = applyAlone(job, true);
    return failure == null
        ? new Committed(job.saga(), true, List.of())
        : new RerunFailed(job.saga(), failure);
  }

  /** Stages and commits a version that the fleet has decided, with no vote. */
  @Nullable Failure applyAlone(Job job, boolean rerun) throws SQLException {
    watch.limitWaits(0);
    Failure unstaged =
        Plans.stages(job.work().getPlan()) && !job.bystander()
            ? stage(job, true).getFailure()
            : null;
    if (unstaged != null) {
      return unstaged;
    }
    Run run = run(job);
    return this.<Optional<Failure>>attempt(
            db -> {
              watch.limitWaits(run.options().getLockTimeout());
              new Transaction(run, db).apply(rerun);
              voting.commit(db);
              return Optional.empty();
            },
            error -> Optional.of(Diagnosis.of(error, run)))
        .orElse(null);
  }

  public Committed replicate(Effect.Replicate task) throws SQLException {
    long saga = task.job().saga();
    return attempt(
        db ->
            new Committed(
                saga,
                task.rerun(),
                Standbys.await(
                    db,
                    watch,
                    Duration.ofMillis(task.job().work().getOptions().getAwaitReplicas()))),
        error ->
            new Committed(
                saga,
                task.rerun(),
                List.of("its standbys were not awaited: " + Diagnosis.message(error))));
  }

  public Advanced replay(CatchUp order, Replaying.Source changes)
      throws SQLException, InterruptedException {
    return new Replaying(this, new Neighbours(url, fence, ledger, order), order, changes)
        .run(ledger.version(fence.acting));
  }

  long newestTable() throws SQLException {
    return Catalog.newestTable(fence.db);
  }

  public Inspected inspect(Inspect order) throws SQLException {
    return attempt(
        db -> {
          List<Item> items = Catalog.read(db, new Ignored(order.getIgnore()), order.getRoles());
          return new Inspected(
              order.getCall(), Catalog.digest(items), Catalog.portableDigest(items), null);
        },
        error ->
            new Inspected(order.getCall(), "", "", Diagnosis.of(error, identity.node(), watch)));
  }

  Failure failure(String message) {
    return Failures.of(Cause.SCRIPT, identity.node(), message);
  }

  boolean isStranger(String database) throws SQLException {
    ledger.open(fence);
    return ledger.isStranger(fence.acting, database);
  }

  boolean isInterrupted() {
    return watch.reason() == Watch.Reason.UNWANTED;
  }

  public Cleaned sweep(Sweep task) throws SQLException {
    Cleanup cleanup = task.cleanup();
    Failure failure = attempts.clean(db -> leftovers.drop(db, cleanup.getSaga()));
    List<Failure> upkeep = task.job() == null ? List.of() : upkeep(run(task.job()));
    if (cleanup.getReindexed() > 0) {
      Failure second =
          attempts.clean(
              db -> {
                ledger.open(fence);
                leftovers.dropReindexed(db, cleanup.getReindexed());
              });
      failure = failure == null ? second : failure;
    }
    return new Cleaned(cleanup.getSaga(), failure, upkeep);
  }

  private List<Failure> upkeep(Run run) throws SQLException {
    if (run.lastPosition(statement -> statement.getTreatment() == Treatment.UPKEEP) < 0) {
      return List.of();
    }
    return attempt(db -> Upkeep.run(run, db), error -> List.of(Diagnosis.of(error, run)));
  }

  private Run run(Job job) {
    watch.allowFor(job.work().getSql());
    return new Run(job, identity, fence, watch, ledger);
  }

  private <T> T attempt(Attempts.Body<T> body, Function<SQLException, T> failed)
      throws SQLException {
    return attempts.run(
        db -> {
          ledger.open(fence);
          return body.run(db);
        },
        failed);
  }
}
