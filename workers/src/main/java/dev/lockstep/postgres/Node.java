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
import dev.lockstep.schemas.Adopt;
import dev.lockstep.schemas.Advanced;
import dev.lockstep.schemas.Announced;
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
import dev.lockstep.schemas.RerunFailed;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Staged;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.schemas.VotedNo;
import dev.lockstep.schemas.VotedYes;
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
  /**
   * Cleanup blocks nobody while it waits, but it does hold up the queue, so it tries again later.
   */
  private static final String CLEANING = "SET lock_timeout = '5s'; SET statement_timeout = 0";

  private interface Body<T> {
    T run(Db db) throws SQLException;
  }

  private final Identity identity;
  private final NodeUrl url;
  private final Fence fence;
  private final Sessions sessions;
  private final Voting voting;
  private final Ledger ledger;
  private final Leftovers leftovers;
  private volatile Watch watch;

  public Node(Identity identity, NodeUrl url, Fence fence) {
    this.identity = identity;
    this.url = url;
    this.fence = fence;
    sessions = new Sessions(url, fence);
    voting = new Voting(identity, sessions);
    ledger = new Ledger(identity);
    leftovers = new Leftovers(identity);
    watch = new Watch(fence);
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

  /**
   * {@code seen} is the end of {@code outcomes}, read before this call. Looks on the fence's own
   * connection.
   */
  public Announced survey(long seen) throws SQLException {
    ledger.createIfAbsent(fence.db);

    Optional<Ledger.Row> found = ledger.last(fence.db);
    Ledger.Row last = found.orElse(new Ledger.Row(0, identity.fleetId(), ""));
    String foreign =
        gids().stream()
            .findFirst()
            .map(gid -> "it holds the prepared transaction '" + gid + "' of another fleet or node")
            .orElse(
                last.fleetId().equals(identity.fleetId())
                    ? null
                    : "its ledger belongs to another fleet, or to one whose log is gone");
    return new Announced(
        seen,
        last.version(),
        foreign,
        fence.server(),
        fence.facts.version(),
        fence.facts.twoPhase(),
        leftovers.sagas(fence.db),
        last.saga(),
        found.isEmpty() ? Catalog.contents(fence.db) : List.of(),
        found.isEmpty() ? ledger.highest(fence.db) : 0L,
        fence.db.texts("SELECT session_user").get(0));
  }

  /**
   * A predecessor's votes. They may lock anything, the ledger too, so they are settled before the
   * survey.
   */
  public List<Round> votes() throws SQLException {
    return gids().stream().flatMap(gid -> identity.roundOf(gid).stream()).toList();
  }

  private List<String> gids() throws SQLException {
    return fence.db.texts(
        "SELECT gid FROM pg_prepared_xacts WHERE database = current_database() AND starts_with(gid, ?) ORDER BY prepared",
        Identity.GID);
  }

  public Staged stage(Job job) throws SQLException {
    Run run = run(job);
    return attempt(
        db -> {
          if (ledger.find(db, job.version()).isEmpty()) {
            new Staging(run, sessions, db).stage();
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
    return voting.end(task.round(), task.commit());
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
        Plans.stages(job.work().getPlan()) && !job.bystander() ? stage(job).getFailure() : null;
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
    return new Replaying(this, new Neighbours(identity, url, fence), order, changes)
        .run(ledger.version(fence.db));
  }

  public Advanced enrol(Adopt order) throws SQLException {
    if (!gids().isEmpty()) {
      return new Advanced(
          order.getCall(),
          0L,
          failure(
              "it holds the prepared transaction '"
                  + gids().get(0)
                  + "', which must be ended first"),
          List.of());
    }
    return attempt(
        db -> {
          ledger.adopt(db, order.getVersion());
          return new Advanced(order.getCall(), order.getVersion(), null, List.of());
        },
        error ->
            new Advanced(
                order.getCall(), 0L, Diagnosis.of(error, identity.node(), watch), List.of()));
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
    return ledger.isStranger(fence.db, database);
  }

  boolean isInterrupted() {
    return watch.reason() == Watch.Reason.UNWANTED;
  }

  public Cleaned sweep(Sweep task) throws SQLException {
    Cleanup cleanup = task.cleanup();
    Failure failure =
        clean(
            db -> {
              leftovers.drop(db, cleanup.getSaga());
              return true;
            });
    List<Failure> upkeep = task.job() == null ? List.of() : upkeep(run(task.job()));
    if (cleanup.getReindexed() > 0) {
      Failure second =
          clean(
              db -> {
                leftovers.dropReindexed(db, cleanup.getReindexed());
                return true;
              });
      failure = failure == null ? second : failure;
    }
    return new Cleaned(cleanup.getSaga(), failure, upkeep);
  }

  private @Nullable Failure clean(Body<Boolean> drops) throws SQLException {
    return this.<Optional<Failure>>attempt(
            db -> {
              watch.limitWaits(0);
              db.execute(CLEANING);
              drops.run(db);
              return Optional.empty();
            },
            error -> Optional.of(Diagnosis.of(error, identity.node(), watch)))
        .orElse(null);
  }

  private List<Failure> upkeep(Run run) throws SQLException {
    if (run.lastPosition(statement -> statement.getTreatment() == Treatment.UPKEEP) < 0) {
      return List.of();
    }
    return attempt(db -> Upkeep.run(run, db), error -> List.of(Diagnosis.of(error, run)));
  }

  private Run run(Job job) {
    return new Run(job, identity, fence, watch);
  }

  /** Runs the body on a clean, watched connection, which only a yes keeps. */
  private <T> T attempt(Body<T> body, Function<SQLException, T> failed) throws SQLException {
    Db db;
    try {
      db = sessions.acquire();
    } catch (SQLException e) {
      return failed.apply(
          new Objected(
              Cause.TRANSIENT, e.getSQLState(), "cannot connect: " + Diagnosis.message(e), null));
    }
    T result;
    watch.follow(db);
    try {
      result = body.run(db);
    } catch (SQLException e) {
      if (Diagnosis.isUnspeakable(e)) {
        sessions.discard(db);
        return failed.apply(e);
      }
      if (db.isClosed()) {
        throw e;
      }
      result = failed.apply(e);
    } finally {
      watch.follow(null);
    }
    if (!(result instanceof VotedYes)) {
      sessions.release(db);
    }
    return result;
  }
}
