package dev.lockstep.script;

import dev.lockstep.connection.Db;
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
import java.util.stream.Stream;

/** Versions' scripts in one tenant that lacks them. */
public final class TenantReplay {
  private TenantReplay() {}

  /**
   * Whether the next version gives the same result in this one's transaction as after its commit.
   */
  public static boolean canBeFollowed(Work work) {
    return !TenantSession.leavesTraces(work)
        && Sql.of(work).map(Sql::command).noneMatch(Definition.AddEnumValue.class::isInstance);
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
    sessions.renew(db);
    Transaction.shortenLogs(run, db);
  }

  /** In an open transaction, makes the session as new for a further script. */
  public static void beginAnother(Sessions sessions, Db db) throws SQLException {
    db.sendAll(
        Stream.concat(sessions.resetInTransaction().stream(), ConstraintTimings.RESTORING.stream())
            .toList());
  }

  /**
   * In an open transaction. After the {@code last} of its versions the session is Lockstep's again.
   */
  public static void apply(
      ScriptRun run, Sessions sessions, Db db, String schema, boolean staged, boolean last)
      throws SQLException {
    TenantSession session = new TenantSession(run, sessions, db, 1);
    Pipeline pipeline = new Pipeline(run, db);
    ScriptPass pass = new ScriptPass(run, db, pipeline, !staged);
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
