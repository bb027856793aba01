package dev.lockstep.script;

import dev.lockstep.connection.Db;
import dev.lockstep.connection.Replies;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.plan.Plans;
import dev.lockstep.schemas.Change;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.schemas.Work;
import dev.lockstep.session.Sessions;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Sql;
import dev.lockstep.tenant.TenantSession;
import java.sql.SQLException;
import java.util.List;

/**
 * Versions' scripts in one tenant that lacks them. Nothing is staged: the tenant is new, or behind
 * the application anyway, and a concurrent build would wait for every other tenant's transactions.
 */
public final class TenantReplay {
  private TenantReplay() {}

  /**
   * Whether the next version gives the same result in this one's transaction as after its commit.
   */
  public static boolean canBeFollowed(Work work) {
    return !TenantSession.leavesTraces(work)
        && Sql.of(work).map(Sql::command).noneMatch(Definition.AddEnumValue.class::isInstance);
  }

  public static boolean commitsByItself(Work work) {
    return Plans.commitsByItself(work.getPlan());
  }

  /** For a tenant that nobody sees yet, where a backfill is an ordinary statement. */
  public static Change unbatched(Change change) {
    Change plain =
        Plans.isBackfill(change.getWork().getPlan()) ? Change.newBuilder(change).build() : change;
    plain.getWork().getPlan().getStatements().stream()
        .filter(statement -> statement.getTreatment() == Treatment.BACKFILL)
        .forEach(statement -> statement.setTreatment(Treatment.ORDINARY));
    return plain;
  }

  /** Before that version's transaction. */
  public static void runBeforehand(ScriptRun run, Sessions sessions, Db db, String schema)
      throws SQLException {
    TenantSession session = new TenantSession(run, sessions, db, 1);
    db.send(session.enter(schema));
    new Staging(run, sessions, db).stageHere();
    run.leaveTenant();
    db.send(session.reset(), new Replies());
  }

  /**
   * In an open transaction. After the {@code last} of its versions the session is Lockstep's again.
   */
  public static void apply(ScriptRun run, Sessions sessions, Db db, String schema, boolean last)
      throws SQLException {
    TenantSession session = new TenantSession(run, sessions, db, 1);
    Pipeline pipeline = new Pipeline(run, db);
    ScriptPass pass = new ScriptPass(run, db, pipeline, true);
    run.watch.limitWaits(run.options().getLockTimeout());
    var unused = session.enter(schema);
    pass.setTimeouts();
    pass.run(null);
    run.leaveTenant();
    if (last) {
      pass.end();
    } else {
      pipeline.addOwn(List.of("RESET search_path", "RESET statement_timeout"));
    }
    pipeline.flush();
  }
}
