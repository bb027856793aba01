package dev.lockstep.online;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.BriefLock;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.schemas.IndexBuild;
import dev.lockstep.session.RaisedError;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/**
 * A check under a temporary name. It is added NOT VALID, which takes a moment's lock, and then
 * validated, which blocks nobody.
 */
record TwinConstraint(ScriptRun run, String table, String name) {
  private static final String FIND =
      "SELECT convalidated FROM pg_catalog.pg_constraint WHERE conrelid = ?::pg_catalog.regclass AND conname = ?::name";

  void stage(Db db, String definition) throws SQLException {
    Optional<Boolean> validated = isValidated(db);
    if (validated.isEmpty()) {
      BriefLock.run(
          run,
          db,
          List.of(table),
          "ACCESS EXCLUSIVE",
          List.of(alter("ADD CONSTRAINT " + name + " " + definition + " NOT VALID")));
    }
    if (!validated.orElse(false)) {
      run.watch.report(IndexBuild.newBuilder().setPhase("validating a constraint").build());
      try {
        db.send(alter("VALIDATE CONSTRAINT " + name));
      } finally {
        run.watch.report(null);
      }
    }
  }

  void require(Db db) throws SQLException {
    if (!isValidated(db).orElse(false)) {
      throw RaisedError.unstaged();
    }
  }

  void rename(Db db, String to) throws SQLException {
    db.send(alter("RENAME CONSTRAINT " + name + " TO " + Db.name(to)));
  }

  void drop(Db db) throws SQLException {
    db.send(alter("DROP CONSTRAINT IF EXISTS " + name));
  }

  private Optional<Boolean> isValidated(Db db) throws SQLException {
    return db.first(FIND, row -> row.getBoolean(1), table, name);
  }

  private String alter(String clause) {
    return "ALTER TABLE " + table + " " + clause;
  }
}
