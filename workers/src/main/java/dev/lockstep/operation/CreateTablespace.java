package dev.lockstep.operation;

import dev.lockstep.connection.Db;
import dev.lockstep.session.RaisedError;
import java.sql.SQLException;

/** CREATE TABLESPACE: made under a temporary name, and renamed in the transaction. */
final class CreateTablespace implements Operation {
  /** Dropped last, because a tablespace must be empty. */
  static final ObjectType TYPE =
      new ObjectType(
          3,
          """
          SELECT spcname, pg_catalog.format('DROP TABLESPACE IF EXISTS %I', spcname), spcowner, 0 FROM pg_catalog.pg_tablespace
          """);

  @Override
  public ObjectType leftoverType() {
    return TYPE;
  }

  static boolean exists(Db db, String name) throws SQLException {
    return db.exists("SELECT FROM pg_catalog.pg_tablespace WHERE spcname = ?::name", name);
  }

  @Override
  public void stage(ScriptRun run, Db db) throws SQLException {
    if (!run.followsChanges() && exists(db, run.target().getName())) {
      throw new RaisedError(
          "42710", "tablespace " + Db.name(run.target().getName()) + " already exists");
    }
    if (!exists(db, run.temporary())) {
      run.execute(db);
    }
  }

  @Override
  public void applyInTransaction(ScriptRun run, Db db) throws SQLException {
    if (!exists(db, run.temporary())) {
      throw RaisedError.unstaged();
    }
    String name = Db.name(run.target().getName());
    db.send("ALTER TABLESPACE " + run.temporary() + " RENAME TO " + name);
    for (String clause : run.target().getDeferred()) {
      db.send("ALTER TABLESPACE " + name + " " + clause);
    }
  }
}
