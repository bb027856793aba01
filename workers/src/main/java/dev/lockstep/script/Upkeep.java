package dev.lockstep.script;

import dev.lockstep.connection.Db;
import dev.lockstep.connection.Replies;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.operation.Table;
import dev.lockstep.operation.TwinIndex;
import dev.lockstep.plan.Plans;
import dev.lockstep.schemas.Alteration;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.session.Sessions;
import dev.lockstep.shadow.Obstacle;
import dev.lockstep.tenant.Census;
import dev.lockstep.tenant.TenantSession;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/**
 * Runs VACUUM and its kin after the commit, each under the settings that stand before it in the
 * script.
 */
public final class Upkeep {
  private static final int MOST_WARNINGS = 10;

  private Upkeep() {}

  /** Returns the failures; one does not stop the statements after it. */
  public static List<Failure> run(ScriptRun run, Sessions sessions, Db db) throws SQLException {
    List<Failure> failures = new ArrayList<>();
    Tenancy tenancy = run.job.work().getTenancy();
    if (tenancy == null) {
      runHere(run, db, failures);
    } else {
      TenantSession.inEach(
          Census.take(db, run.ledger, tenancy).active(),
          run,
          sessions,
          db,
          tenant -> runHere(run, db, failures));
    }
    return failures.stream().limit(MOST_WARNINGS).toList();
  }

  private static void runHere(ScriptRun run, Db db, List<Failure> failures) throws SQLException {
    int last = run.lastPosition(Plans::mayBeUpkeep);
    for (int position = 0; position <= last; position++) {
      run.watch.limitWaits(0);
      Statement statement = run.moveTo(position);
      if (statement.getKind() == Kind.SETTING) {
        run.execute(db);
        db.send(run.settings(0), new Replies());
      } else if (isDue(run, db)) {
        // A concurrent rebuild waits for old transactions without blocking anyone. VACUUM FULL does
        // block.
        boolean concurrent = statement.getKind() == Kind.REINDEX_CONCURRENTLY;
        db.send(run.settings(concurrent ? 0 : run.lockTimeout()), new Replies());
        run.watch.limitWaits(concurrent ? 0 : run.options().getLockTimeout());
        try {
          run.execute(db);
        } catch (SQLException e) {
          if (db.isClosed()) {
            throw e;
          }
          failures.add(ScriptErrors.of(e, run));
        }
      }
    }
  }

  private static boolean isDue(ScriptRun run, Db db) throws SQLException {
    Statement statement = run.statement();
    Alteration online = statement.getAlteration();
    return Plans.mayBeUpkeep(statement)
        && (statement.getKind() != Kind.REBUILD
            || TwinIndex.isPartitioned(db, run.target().getName()))
        && (online == null || !wasCopied(db, online));
  }

  /**
   * A big table has been, unless it has an obstacle and a comment allows the statement to block.
   */
  private static boolean wasCopied(Db db, Alteration online) throws SQLException {
    Table big = Table.find(db, online.getTable()).filter(Table::big).orElse(null);
    return big != null && (!online.getMayBlock() || Obstacle.ofTable(db, big.oid()).isEmpty());
  }
}
