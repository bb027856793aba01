package dev.lockstep.online;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.OnlineLeftovers;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.session.NodeNames;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/**
 * The foreign keys that a transaction has added NOT VALID although a twin had proved them. Each is
 * marked by its comment, so that whoever cleans up validates it.
 */
final class ProvenKeys {
  private static final String MARKING =
      """
      SELECT pg_catalog.format('COMMENT ON CONSTRAINT %I ON %s IS %L', conname, conrelid::pg_catalog.regclass, pg_catalog.concat_ws(' ', ?::text, comment))
      FROM pg_catalog.pg_constraint, pg_catalog.obj_description(oid, 'pg_constraint') comment
      WHERE oid = ? AND NOT convalidated AND coalesce(comment, '') !~ ?
      """;

  private final ScriptRun run;
  private final List<Long> keys = new ArrayList<>();

  ProvenKeys(ScriptRun run) {
    this.run = run;
  }

  void mark(Db db, String table, String name) throws SQLException {
    long key =
        db.list(
                "SELECT oid FROM pg_catalog.pg_constraint WHERE conrelid = ?::pg_catalog.regclass AND conname = ?::name",
                row -> row.getLong(1),
                table,
                name)
            .get(0);
    keys.add(key);
    mark(db, key);
  }

  boolean isEmpty() {
    return keys.isEmpty();
  }

  /** At the script's end, because it may have given them comments of its own. */
  void markAgain(Db db) throws SQLException {
    for (long key : keys) {
      mark(db, key);
    }
  }

  private void mark(Db db, long key) throws SQLException {
    for (String statement :
        db.texts(
            MARKING,
            run.names.keyed(NodeNames.TOMBSTONE, run.job, "key"),
            key,
            OnlineLeftovers.UNVALIDATED)) {
      db.send(statement);
    }
  }
}
