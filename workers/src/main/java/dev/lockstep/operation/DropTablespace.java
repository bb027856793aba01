package dev.lockstep.operation;

import dev.lockstep.connection.Db;
import dev.lockstep.session.NodeNames;
import dev.lockstep.session.RaisedError;
import java.sql.SQLException;
import java.util.Set;

/** DROP TABLESPACE: renamed to a tombstone in the transaction, and dropped by the sweep. */
final class DropTablespace implements Operation {

  /**
   * Its users that this transaction can see in the catalogs, other than the saga's own tombstones.
   */
  private static final String USERS =
      """
      SELECT FROM pg_catalog.pg_tablespace t WHERE spcname = ?::name AND (
        EXISTS (SELECT FROM pg_catalog.pg_class WHERE reltablespace = t.oid AND NOT pg_catalog.starts_with(relname, ?))
        OR EXISTS (SELECT FROM pg_catalog.pg_database WHERE dattablespace = t.oid AND NOT pg_catalog.starts_with(datname, ?))
        OR EXISTS (SELECT FROM pg_catalog.pg_shdepend WHERE refclassid = t.tableoid AND refobjid = t.oid))
      """;

  /** Of other databases only the files can be seen. */
  private static final String FILES =
      """
      SELECT FROM pg_catalog.pg_tablespace t, pg_catalog.pg_tablespace_databases(t.oid) user_oid
      JOIN pg_catalog.pg_database d ON d.oid = user_oid
      WHERE spcname = ?::name AND datname <> pg_catalog.current_database() AND NOT pg_catalog.starts_with(datname, ?)
      """;

  @Override
  public ObjectType leftoverType() {
    return CreateTablespace.TYPE;
  }

  @Override
  public void stage(ScriptRun run, Db db) {}

  @Override
  public void applyInTransaction(ScriptRun run, Db db) throws SQLException {
    String name = Db.name(run.target().getName());
    if (Set.of("pg_default", "pg_global").contains(run.target().getName())) {
      throw new RaisedError("42501", "permission denied for tablespace " + name);
    }
    if (CreateTablespace.exists(db, run.target().getName())) {
      db.send("ALTER TABLESPACE " + name + " RENAME TO " + run.tombstone());
      db.send("ALTER TABLESPACE " + run.tombstone() + " OWNER TO CURRENT_USER");
    } else if (!run.target().getConditional()) {
      throw new RaisedError("42704", "tablespace " + name + " does not exist");
    }
  }

  @Override
  public void requireSweepable(ScriptRun run, Db db) throws SQLException {
    String own = run.names.prefix(NodeNames.TOMBSTONE, run.job.saga());
    boolean used = db.exists(USERS, run.tombstone(), own, own);
    if (!used && db.exists(FILES, run.tombstone(), own)) {
      // The files of dropped tables stay until a checkpoint, which DROP TABLESPACE too would ask
      // for.
      if (db.exists("SELECT WHERE pg_catalog.current_setting('is_superuser')::boolean")) {
        db.send("CHECKPOINT");
      }
      used = db.exists(FILES, run.tombstone(), own);
    }
    if (used) {
      throw new RaisedError(
          "55000", "tablespace " + Db.name(run.target().getName()) + " is not empty");
    }
  }
}
