package dev.lockstep.online;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.operation.Table;
import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.Alteration;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/** Asks PostgreSQL whether statements rewrite or scan a table, by trying them on an empty one. */
public final class Rewrites {
  private static final String FILES =
      """
      SELECT relfilenode FROM pg_catalog.pg_class WHERE oid = ANY (
        ARRAY(SELECT indexrelid FROM pg_catalog.pg_index WHERE indrelid = ?::pg_catalog.regclass) || ?::pg_catalog.regclass::oid) ORDER BY 1
      """;

  /** Any type change checks a column's checks again, and builds a partitioned index anew. */
  private static final String CHECKED_AGAIN =
      """
      SELECT FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_depend ON (refclassid, refobjid, refobjsubid) = ('pg_catalog.pg_class'::pg_catalog.regclass, attrelid, attnum)
      WHERE attrelid = ANY (?::bigint[]::oid[]) AND attname = ANY (?::name[]) AND (
        EXISTS (SELECT FROM pg_catalog.pg_constraint k WHERE (k.tableoid, k.oid) = (classid, objid) AND convalidated AND conname !~ '^lockstep_tmp_'
          AND (contype = 'c' OR (contype IN ('p', 'u', 'x') AND (SELECT relkind = 'I' FROM pg_catalog.pg_class WHERE oid = conindid))))
        OR EXISTS (SELECT FROM pg_catalog.pg_class c WHERE (c.tableoid, c.oid) = (classid, objid) AND relkind = 'I'))
      """;

  private static final String REFERRING =
      """
      SELECT DISTINCT conrelid::pg_catalog.regclass::text FROM pg_catalog.pg_attribute
      JOIN pg_catalog.pg_depend ON (refclassid, refobjid, refobjsubid) = ('pg_catalog.pg_class'::pg_catalog.regclass, attrelid, attnum)
      JOIN pg_catalog.pg_constraint k ON (k.tableoid, k.oid) = (classid, objid) AND confrelid = attrelid AND convalidated
      WHERE attrelid = ? AND attname = ANY (?::name[])
      """;

  private Rewrites() {}

  /** Empty if PostgreSQL rejects them on the table as it stands. */
  public static Optional<Boolean> areNeeded(
      ScriptRun run, Db db, Table table, List<Alteration> statements) throws SQLException {
    if (statements.stream().anyMatch(Alteration::getCopies)) {
      return Optional.of(true);
    }
    List<Action> actions =
        statements.stream().flatMap(statement -> statement.getActions().stream()).toList();
    String[] retyped = retyped(actions);
    List<String> clauses =
        actions.stream()
            .filter(
                action ->
                    action.getKind() == ActionKind.RETYPE
                        || (action.getKind() == ActionKind.ADD_COLUMN && action.getSlow()))
            .map(Rewrites::clause)
            .toList();
    if (clauses.isEmpty()) {
      return Optional.of(false);
    }
    if (retyped.length > 0 && db.exists(CHECKED_AGAIN, table.members(db), retyped)) {
      return Optional.of(true);
    }
    // A temporary table would keep the transaction from being prepared.
    String probe = table.schema() + "." + run.temporary("probe");
    return db.tryOut(
        () -> {
          db.send("CREATE TABLE " + probe + " (LIKE " + table.name() + " INCLUDING INDEXES)");
          List<String> before = db.texts(FILES, probe, probe);
          db.sendAll(
              clauses.stream().map(clause -> "ALTER TABLE " + probe + " " + clause).toList());
          return !db.texts(FILES, probe, probe).equals(before);
        });
  }

  /** Whether a big table refers to a column whose type changes, and would be scanned for that. */
  static boolean reachBigTable(Db db, Table table, List<Action> actions) throws SQLException {
    String[] retyped = retyped(actions);
    for (String referring :
        retyped.length == 0 ? List.<String>of() : db.texts(REFERRING, table.oid(), retyped)) {
      if (Table.find(db, referring).filter(Table::big).isPresent()) {
        return true;
      }
    }
    return false;
  }

  /** Without a new column's constraints. */
  private static String clause(Action action) {
    String value = action.getExpressions().stream().findFirst().orElse("");
    if (action.getKind() == ActionKind.RETYPE) {
      return action.getText();
    }
    return "ADD "
        + (action.getConditional() ? "IF NOT EXISTS " : "")
        + String.join(" ", Db.name(action.getName()), action.getType(), action.getCollation())
        + (value.isEmpty() ? "" : " DEFAULT " + value);
  }

  private static String[] retyped(List<Action> actions) {
    return actions.stream()
        .filter(action -> action.getKind() == ActionKind.RETYPE)
        .map(Action::getName)
        .toArray(String[]::new);
  }
}
