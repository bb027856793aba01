package dev.lockstep.operation;

import dev.lockstep.connection.Db;
import dev.lockstep.ledger.Ledger;
import dev.lockstep.schemas.Target;
import dev.lockstep.session.Fence;
import dev.lockstep.session.RaisedError;
import dev.lockstep.session.Watch;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/** DROP DATABASE: renamed to a tombstone in the transaction, and dropped by the sweep. */
final class DropDatabase implements Operation {

  /** Why DROP would fail although a rename succeeds, as a SQLSTATE and a message. */
  private static final String OBSTACLE =
      """
      SELECT CASE
        WHEN datistemplate THEN '42809 cannot drop a template database'
        WHEN datname = pg_catalog.current_database() THEN '55006 cannot drop the currently open database'
        WHEN EXISTS (SELECT FROM pg_catalog.pg_locks WHERE locktype = 'advisory' AND classid = ? AND database = d.oid)
          THEN '55006 the database is a node that a Lockstep worker serves'
        WHEN EXISTS (SELECT subdbid FROM pg_catalog.pg_subscription WHERE subdbid = d.oid)
          THEN '55006 the database is being used by a logical replication subscription'
        WHEN EXISTS (SELECT FROM pg_catalog.pg_replication_slots WHERE datoid = d.oid AND active)
          THEN '55006 the database is used by an active logical replication slot'
        ELSE '' END
      FROM pg_catalog.pg_database d WHERE datname = ?::name
      """;

  /**
   * Connections to the old name hang in their start-up while the rename is pending, and outlive
   * their clients.
   */
  private static final String WAITERS =
      """
      SELECT l.pid FROM pg_locks l JOIN pg_database d ON l.classid = d.tableoid AND l.objid = d.oid
      WHERE l.locktype = 'object' AND l.mode = 'RowExclusiveLock' AND NOT l.granted AND d.datname = ?::name
      """;

  @Override
  public ObjectType leftoverType() {
    return CreateDatabase.TYPE;
  }

  @Override
  public void stage(ScriptRun run, Db db) {}

  @Override
  public void applyInTransaction(ScriptRun run, Db db) throws SQLException {
    Target target = run.target();
    String name = Db.name(target.getName());
    List<String> obstacle = db.texts(OBSTACLE, Fence.FENCE, target.getName());
    if (obstacle.isEmpty()) {
      if (target.getConditional()) {
        return;
      }
      throw new RaisedError("3D000", "database " + name + " does not exist");
    }
    if (!obstacle.get(0).isEmpty()) {
      throw new RaisedError(obstacle.get(0).substring(0, 5), obstacle.get(0).substring(6));
    }
    run.watch.awaitClients(target.getName(), target.getForce() && !run.options().getDryRun());
    db.send("ALTER DATABASE " + name + " RENAME TO " + run.tombstone());
    run.watch.awaitClients(null, false);
    // Otherwise the tombstone would keep the script from dropping its owner. ALTER ends the
    // connection if an interrupted DROP has left the database invalid.
    if (db.exists(
        "SELECT FROM pg_catalog.pg_database WHERE datname = ?::name AND datconnlimit <> -2",
        run.tombstone())) {
      db.send("ALTER DATABASE " + run.tombstone() + " OWNER TO CURRENT_USER");
    }
  }

  @Override
  public void tend(Target target, Watch watch) throws SQLException {
    watch.endBackends(WAITERS, target.getName());
  }

  @Override
  public Optional<String> beforeCatchUp(Target target, Ledger ledger, Db db) throws SQLException {
    target.setConditional(true);
    return ledger.isStranger(db, target.getName())
        ? Optional.of(
            "it drops database "
                + Db.name(target.getName())
                + ", which this node did not make and which may be in use;"
                + " drop it by hand, or rename it until the node has caught up")
        : Optional.empty();
  }
}
