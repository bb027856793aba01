package dev.lockstep.shadow;

import dev.lockstep.connection.Db;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * A log of the values that some columns have in the rows that are written.
 *
 * <p>The triggers do their work in their conditions, and never fire. So no event waits for the end
 * of the statement, and a column that is renamed cannot fail the application's write.
 *
 * @param name of its log, within the workshop
 * @param columns quoted
 */
record Capture(Workshop workshop, String name, List<String> columns) {
  enum Rows {
    /** The old and the new values of every row. */
    ALL,
    /** The values that come to be there. */
    ARRIVING,
    /** The values that cease to be there. */
    LEAVING
  }

  /** Its columns are k0, k1 and so on. */
  String log() {
    return workshop.name(name);
  }

  /** {@code table} has the columns' types. If that hides its rows, so does the log. */
  void create(Db db, String table) throws SQLException {
    String note = log() + "_note";
    boolean hides =
        db.exists(
            "SELECT FROM pg_catalog.pg_class WHERE oid = ?::pg_catalog.regclass AND relrowsecurity",
            table);
    db.sendAll(
        List.of(
            "CREATE TABLE %s WITH (vacuum_truncate = off) AS SELECT %s FROM %s WITH NO DATA"
                .formatted(log(), each(i -> columns.get(i) + " AS k" + i, ", "), table),
            "ALTER TABLE " + log() + (hides ? " ENABLE" : " DISABLE") + " ROW LEVEL SECURITY",
            "CREATE FUNCTION %s(%s) RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER AS %s"
                .formatted(
                    note,
                    each(i -> log() + ".k" + i + "%TYPE", ", "),
                    Db.literal(
                        "BEGIN INSERT INTO "
                            + log()
                            + " VALUES ("
                            + each(i -> "$" + (i + 1), ", ")
                            + "); RETURN false; END")),
            "GRANT EXECUTE ON FUNCTION " + note + " TO PUBLIC"));
  }

  /** For a table that has rows of its own. */
  List<String> triggers(String table, Rows rows) {
    String before = log() + "_note(" + of("OLD") + ")";
    String after = log() + "_note(" + of("NEW") + ")";
    List<String> statements = new ArrayList<>();
    if (rows != Rows.LEAVING) {
      statements.addAll(trigger(table, "INSERT", after));
    }
    if (rows != Rows.ARRIVING) {
      statements.addAll(trigger(table, "DELETE", before));
    }
    String changed =
        "CASE WHEN pg_catalog.record_image_eq(ROW(%s), ROW(%s)) THEN false ELSE %s END"
            .formatted(of("OLD"), of("NEW"), rows == Rows.LEAVING ? before : after);
    statements.addAll(
        trigger(table, "UPDATE", rows == Rows.ALL ? before + " OR " + changed : changed));
    return statements;
  }

  private List<String> trigger(String table, String event, String condition) {
    return workshop.trigger(name + "/" + event, "AFTER " + event, table, "ROW", condition);
  }

  String each(IntFunction<String> part, String separator) {
    return IntStream.range(0, columns.size()).mapToObj(part).collect(Collectors.joining(separator));
  }

  private String of(String row) {
    return each(i -> row + "." + columns.get(i), ", ");
  }
}
