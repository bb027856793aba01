package dev.lockstep.postgres;

import java.sql.SQLException;

/** CREATE TABLESPACE: made under a temporary name, and renamed in the transaction. */
final class CreateTablespace {
  private CreateTablespace() {}

  static boolean exists(Db db, String name) throws SQLException {
    return db.exists("SELECT FROM pg_catalog.pg_tablespace WHERE spcname = ?::name", name);
  }

  static void stage(Run run, Db db) throws SQLException {
    if (!run.followsChanges() && exists(db, run.target().getName())) {
      throw new Objected(
          "42710", "tablespace " + Db.name(run.target().getName()) + " already exists");
    }
    if (!exists(db, run.temporary())) {
      run.execute(db);
    }
  }

  static void rename(Run run, Db db) throws SQLException {
    if (!exists(db, run.temporary())) {
      throw Objected.unstaged();
    }
    String name = Db.name(run.target().getName());
    db.send("ALTER TABLESPACE " + run.temporary() + " RENAME TO " + name);
    for (String clause : run.target().getDeferred()) {
      db.send("ALTER TABLESPACE " + name + " " + clause);
    }
  }
}
