package dev.lockstep.script;

import dev.lockstep.connection.Db;
import dev.lockstep.connection.Replies;
import dev.lockstep.node.Job;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.plan.Plans;
import dev.lockstep.session.RaisedError;
import dev.lockstep.session.Sessions;
import dev.lockstep.tenant.Census;
import dev.lockstep.tenant.TenantScope;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;

/**
 * Commits a decided job's script in the tenants that are left for its batches. Each batch tells the
 * ledger in its own transaction, so this can be run again after any failure.
 */
public final class BatchCommits {
  /** With more, something holds the whole database, and the rest would only wait in turn. */
  private static final int MOST_BLOCKED = 100;

  private static final Duration REPLY = Duration.ofSeconds(10);

  private final ScriptRun run;
  private final Sessions sessions;
  private final Db db;
  private final Runnable copied;

  /** {@code copied} is told when a copy has a log to be replayed. */
  public BatchCommits(ScriptRun run, Sessions sessions, Db db, Runnable copied) {
    this.run = run;
    this.sessions = sessions;
    this.db = db;
    this.copied = copied;
  }

  public TenantBatches run(Duration patience) throws SQLException {
    TenantBatches batches = new TenantBatches(run, sessions, db, patience);
    TenantScope scope = TenantScope.of(run, db);
    batches.run(scope.awaitingBatches(), "committing", MOST_BLOCKED, batch -> commit(scope, batch));
    return batches;
  }

  private void commit(TenantScope scope, List<Census.Entry> batch) throws SQLException {
    if (run.job.row() == Job.Row.NO_TRIAL && Plans.stages(run.job.work())) {
      stage(batch);
    }
    try {
      Transaction.applyTo(run, sessions, db, scope, batch);
    } catch (RaisedError e) {
      if (!e.isUnstaged()) {
        throw e;
      }
      // A tenant has come, or a table has grown, since the rehearsal.
      stage(batch);
      Transaction.applyTo(run, sessions, db, scope, batch);
    }
    run.watch.limitWaits(0);
    db.limitReplies(REPLY);
    Replies replies = new Replies();
    db.send(List.of("COMMIT"), replies);
    Voting.expect("COMMIT", replies.tag(0));
  }

  private void stage(List<Census.Entry> batch) throws SQLException {
    run.watch.limitWaits(0);
    run.leaveTenant();
    sessions.renew(db);
    new Staging(run, sessions, db).stageIn(batch, copied);
    sessions.renew(db);
    run.watch.limitWaits(run.options().getLockTimeout());
  }
}
