package dev.lockstep.tasks;

import dev.lockstep.ledger.Ledger;
import dev.lockstep.node.Job;
import dev.lockstep.node.Task;
import dev.lockstep.operation.Leftovers;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.plan.Plans;
import dev.lockstep.schemas.BackfillCount;
import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.Cleanup;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Kind;
import dev.lockstep.script.ScriptErrors;
import dev.lockstep.script.Upkeep;
import dev.lockstep.session.Attempts;
import dev.lockstep.session.Fence;
import dev.lockstep.session.Owners;
import dev.lockstep.session.Sessions;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What follows a saga's verdict on a node: dropping what it has left, and its upkeep. */
public final class CleanupTasks {
  private final NodeTasks node;
  private final Leftovers leftovers;
  private final Fence fence;
  private final Ledger ledger;
  private final Sessions sessions;
  private final Attempts attempts;

  CleanupTasks(
      NodeTasks node,
      Leftovers leftovers,
      Fence fence,
      Ledger ledger,
      Sessions sessions,
      Attempts attempts) {
    this.node = node;
    this.leftovers = leftovers;
    this.fence = fence;
    this.ledger = ledger;
    this.sessions = sessions;
    this.attempts = attempts;
  }

  /** After the job's commit. */
  public Cleaned on(Task.Sweeping task) throws SQLException {
    Job job = task.job();
    Failure failure = dropLeftovers(job.saga());
    List<Failure> upkeep = upkeep(node.begin(job));
    Failure second =
        dropReindexed(
            Plans.has(job.work().getPlan(), Kind.REINDEX_CONCURRENTLY) ? job.version() : 0);
    return new Cleaned(job.saga(), failure == null ? second : failure, upkeep, null);
  }

  public Cleaned clean(Cleanup order) throws SQLException {
    Failure failure = dropLeftovers(order.getSaga());
    Failure second = dropReindexed(order.getReindexed());
    return new Cleaned(
        order.getSaga(),
        failure == null ? second : failure,
        List.of(),
        order.getCountsRows() ? countRows(order.getSaga()) : null);
  }

  /** Null also if the role may not read the cursors, which the backfill itself has reported. */
  @Nullable BackfillCount countRows(long saga) throws SQLException {
    try {
      return ledger.backfills.count(fence.acting, saga);
    } catch (SQLException e) {
      if (!Owners.DENIED.equals(e.getSQLState())) {
        throw e;
      }
      return null;
    }
  }

  /** The sagas that have left objects here. */
  public List<Long> leftovers() throws SQLException {
    return leftovers.sagas(fence.acting);
  }

  @Nullable Failure dropLeftovers(long number) throws SQLException {
    node.workFor(number);
    return attempts.clean(db -> leftovers.drop(db, number));
  }

  private @Nullable Failure dropReindexed(long version) throws SQLException {
    return version == 0
        ? null
        : attempts.clean(
            db -> {
              ledger.open(fence);
              leftovers.dropReindexed(db, version);
            });
  }

  private List<Failure> upkeep(ScriptRun run) throws SQLException {
    if (run.lastPosition(Plans::mayBeUpkeep) < 0) {
      return List.of();
    }
    return node.attempt(
        db -> Upkeep.run(run, sessions, db), error -> List.of(ScriptErrors.of(error, run)));
  }
}
