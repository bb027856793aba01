package dev.lockstep.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.schemas.Cause;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.sql.SQLException;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** CREATE INDEX CONCURRENTLY: built under a temporary name, and renamed in the transaction. */
final class CreateIndex {
  private static final int NAME_BYTES = 63;

  /** A relation of some name in the schema of the statement's table. */
  private static final String NEIGHBOUR =
      """
      SELECT c.oid, c.oid::pg_catalog.regclass::text, coalesce(i.indisvalid, true)
      FROM pg_catalog.pg_class c LEFT JOIN pg_catalog.pg_index i ON i.indexrelid = c.oid
      WHERE c.relname = ?::name
        AND c.relnamespace = (SELECT relnamespace FROM pg_catalog.pg_class WHERE oid = pg_catalog.to_regclass(?))
      """;

  private record Relation(long oid, String name, boolean valid) {}

  private CreateIndex() {}

  /**
   * {@code dropped} are the indexes that earlier statements of the script retire. A version that is
   * {@code decided} is not judged again.
   */
  static void stage(Run run, Db db, Set<Long> dropped, boolean decided) throws SQLException {
    Relation namesake =
        run.target().getName().isEmpty() ? null : find(run, db, run.target().getName());
    if (namesake != null && !dropped.contains(namesake.oid())) {
      yieldTo(run, namesake);
      if (!decided) {
        // PostgreSQL checks the definition before it skips. The table's own name is sure to be
        // taken, so nothing is built.
        run.executeNamed(db, "IF NOT EXISTS " + Db.name(tableName(run, db)));
      }
      return;
    }
    Relation earlier = find(run, db, run.temporary());
    if (earlier != null && !earlier.valid()) {
      db.send("DROP INDEX CONCURRENTLY " + earlier.name());
    }
    if (earlier == null || !earlier.valid()) {
      run.execute(db);
    }
  }

  static void rename(Run run, Db db) throws SQLException {
    Relation namesake =
        run.target().getName().isEmpty() ? null : find(run, db, run.target().getName());
    if (namesake != null) {
      // If one was built after all, the sweep drops it.
      yieldTo(run, namesake);
      return;
    }
    Relation staged = find(run, db, run.temporary());
    if (staged == null || !staged.valid()) {
      throw Objected.unstaged();
    }
    String name =
        run.target().getName().isEmpty() ? chooseName(run, db, staged) : run.target().getName();
    db.send("ALTER INDEX " + staged.name() + " RENAME TO " + Db.name(name));
  }

  private static void yieldTo(Run run, Relation namesake) throws Objected {
    String name = Db.name(run.target().getName());
    if (!run.target().getConditional()) {
      throw new Objected("42P07", "relation " + name + " already exists");
    }
    if (!namesake.valid()) {
      throw new Objected(
          Cause.SCRIPT,
          "42P07",
          "index " + name + " already exists, but is invalid",
          "An earlier build failed. Put DROP INDEX CONCURRENTLY IF EXISTS before this statement.");
    }
  }

  /**
   * The name that PostgreSQL would have chosen: table, the index's columns and "idx", cut to fit.
   */
  private static String chooseName(Run run, Db db, Relation staged) throws SQLException {
    String table = tableName(run, db);
    String columns =
        String.join(
            "_",
            db.texts(
                "SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = ? ORDER BY attnum",
                staged.oid()));
    for (int clashes = 0; ; clashes++) {
      String name = fit(table, columns, clashes == 0 ? "idx" : "idx" + clashes);
      if (find(run, db, name) == null) {
        return name;
      }
    }
  }

  private static String tableName(Run run, Db db) throws SQLException {
    return db.texts(
            "SELECT relname FROM pg_catalog.pg_class WHERE oid = ?::pg_catalog.regclass",
            run.target().getTable())
        .get(0);
  }

  /** The longer of the two parts gives way, a byte at a time. */
  private static String fit(String table, String columns, String label) {
    int tableBytes = table.getBytes(UTF_8).length;
    int columnBytes = columns.getBytes(UTF_8).length;
    while (tableBytes + columnBytes + label.length() + 2 > NAME_BYTES) {
      if (tableBytes > columnBytes) {
        tableBytes--;
      } else {
        columnBytes--;
      }
    }
    return cut(table, tableBytes) + "_" + cut(columns, columnBytes) + "_" + label;
  }

  private static String cut(String text, int bytes) {
    CharBuffer characters = CharBuffer.wrap(text);
    UTF_8.newEncoder().encode(characters, ByteBuffer.allocate(bytes), true);
    return text.substring(0, characters.position());
  }

  private static @Nullable Relation find(Run run, Db db, String name) throws SQLException {
    return db.first(
            NEIGHBOUR,
            row -> new Relation(row.getLong(1), row.getString(2), row.getBoolean(3)),
            name,
            run.target().getTable())
        .orElse(null);
  }
}
