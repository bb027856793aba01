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
  public ObjectType leaves() {
    return TYPE;
  }

  static boolean exists(Db db, String name) throws SQLException {
    return db.exists("SELECT FROM pg_catalog.pg_tablespace WHERE spcname = ?::name", name);
  }

  @Override
  public void stage(ScriptPass pass, Db db) throws SQLException {
    if (!pass.followsChanges() && exists(db, pass.target().getName())) {
      throw new RaisedError(
          "42710", "tablespace " + Db.name(pass.target().getName()) + " already exists");
    }
    if (!exists(db, pass.temporary())) {
      pass.execute(db);
    }
  }

  @Override
  public void commit(ScriptPass pass, Db db) throws SQLException {
    if (!exists(db, pass.temporary())) {
      throw RaisedError.unstaged();
    }
    String name = Db.name(pass.target().getName());
    db.send("ALTER TABLESPACE " + pass.temporary() + " RENAME TO " + name);
    for (String clause : pass.target().getDeferred()) {
      db.send("ALTER TABLESPACE " + name + " " + clause);
    }
  }
}
