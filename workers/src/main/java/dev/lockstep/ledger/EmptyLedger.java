package dev.lockstep.ledger;

import dev.lockstep.connection.Db;
import dev.lockstep.session.Fence;
import java.sql.SQLException;
import java.util.List;

/** A ledger without a version, as a worker leaves it in a database that has never joined. */
public final class EmptyLedger {
  private static final int TRIES = 100;

  private EmptyLedger() {}

  /** Also if there is none. */
  public static boolean isEmpty(Db db) throws SQLException {
    for (String table : tables(db)) {
      // A run without a server leaves a note even if it has changed nothing.
      String which = table.equals("lockstep.serverless") ? " WHERE unfinished" : "";
      if (db.exists("SELECT FROM " + table + which + " LIMIT 1")) {
        return false;
      }
    }
    return true;
  }

  /**
   * Drops it, if there is one, in the open transaction, which keeps all workers away until it ends.
   * Returns false if a worker is at the database or has written a row.
   */
  public static boolean drop(Db db) throws SQLException {
    // A worker that has just stopped may not have disconnected yet.
    for (int attempt = 1;
        !db.exists("SELECT WHERE pg_try_advisory_xact_lock(?, 0)", Fence.FENCE);
        attempt++) {
      if (attempt == TRIES) {
        return false;
      }
      db.execute("SELECT pg_sleep(0.02)");
    }
    for (String table : tables(db)) {
      db.execute("LOCK " + table + " NOWAIT");
    }
    if (!isEmpty(db)) {
      return false;
    }
    db.execute("DROP SCHEMA IF EXISTS lockstep CASCADE");
    return true;
  }

  /**
   * The files that a fleet has only recorded are copied to every ledger, and say nothing of the
   * node.
   */
  private static List<String> tables(Db db) throws SQLException {
    return db.texts(
        "SELECT 'lockstep.' || quote_ident(tablename) FROM pg_catalog.pg_tables WHERE schemaname = 'lockstep' AND tablename <> 'recorded_migrations'");
  }
}
