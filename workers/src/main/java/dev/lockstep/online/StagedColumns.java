package dev.lockstep.online;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.connection.Db;
import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.Cause;
import dev.lockstep.session.RaisedError;
import dev.lockstep.sql.Expression;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A table's columns under temporary names, and the trigger that keeps them what the script would
 * make them.
 */
final class StagedColumns {
  /** The trigger runs in the application's sessions, but must compute what the script would. */
  private static final List<String> SETTINGS =
      List.of(
          "timezone",
          "datestyle",
          "intervalstyle",
          "extra_float_digits",
          "bytea_output",
          "lc_monetary",
          "lc_numeric",
          "lc_time",
          "default_text_search_config",
          "standard_conforming_strings");

  /** Holds a transaction's count of the locks that it has taken for new keys. */
  private static final String KEYS_LOCKED = "lockstep.keys_locked";

  /** Well under the default of max_locks_per_transaction. */
  private static final int MOST_KEY_LOCKS = 32;

  private final TableChange change;
  private final Map<String, String> names = new LinkedHashMap<>();
  private final Map<String, String> types = new HashMap<>();
  private final List<String> additions = new ArrayList<>();

  /** The trigger's statements. */
  private final List<String> steps = new ArrayList<>();

  /**
   * By column, the step that gives a row its default again before an UPDATE of the script is
   * applied to it.
   */
  private final Map<String, String> resets = new HashMap<>();

  private boolean updatedByScript;

  StagedColumns(TableChange change) {
    this.change = change;
  }

  /** The temporary name of each staged column, by the script's name for it. */
  Map<String, String> names() {
    return names;
  }

  /** As SQL names them while the change is staged. */
  List<String> stagedNames(List<String> columns) {
    return columns.stream().map(column -> names.getOrDefault(column, Db.name(column))).toList();
  }

  String temporary(String column) {
    return change.run.temporary(change.table.oid() + "/column/" + column);
  }

  /** {@code value} is its default. */
  void add(Action action, @Nullable String value, boolean isVolatile) {
    String column = action.getName();
    declare(action, value == null || isVolatile ? "" : " DEFAULT " + value);
    String assignment =
        "SELECT "
            + typed(column, requireNonNullElse(value, "NULL"))
            + " INTO NEW."
            + temporary(column)
            + ";";
    resets.put(column, assignment);
    if (isVolatile) {
      // A row keeps what it has drawn. A new value in a unique index would lock out the row's
      // foreign keys.
      steps.add(
          "IF TG_OP = 'INSERT' OR NEW."
              + temporary(column)
              + " IS NULL THEN "
              + assignment
              + " END IF;");
    }
  }

  /**
   * ON CONFLICT knows nothing of a unique index's twin, which would fail the later of two upserts
   * of a new key. So that one waits here for the earlier, as it would have at the index.
   */
  void queueInserts(List<KeyColumn> key) {
    String row =
        key.stream()
            .map(column -> "NEW." + column.name())
            .collect(Collectors.joining(", ", "ROW(", ")"));
    String count =
        "coalesce(nullif(pg_catalog.current_setting('" + KEYS_LOCKED + "', true), ''), '0')::int";
    String step =
        "IF TG_OP = 'INSERT' AND "
            + row
            + " IS NOT NULL AND "
            + count
            + " < "
            + MOST_KEY_LOCKS
            + " THEN IF NOT EXISTS (SELECT FROM "
            + change.table.name()
            + " lockstep_row WHERE "
            + key.stream()
                .map(
                    column ->
                        "lockstep_row."
                            + column.name()
                            + " "
                            + column.operator(KeyColumn.Comparison.EQUAL)
                            + " NEW."
                            + column.name())
                .collect(Collectors.joining(" AND "))
            + ") THEN PERFORM pg_catalog.pg_advisory_xact_lock(pg_catalog.hashtextextended("
            + row
            + "::text, "
            + (change.table.oid() + key.hashCode())
            + ")), pg_catalog.set_config('"
            + KEYS_LOCKED
            + "', ("
            + count
            + " + 1)::text, true); END IF; END IF;";
    if (!steps.contains(step)) {
      steps.add(step);
    }
  }

  /** {@code read} are the columns that the expression reads. */
  void convert(Action action, List<String> read) {
    String column = action.getName();
    String expression = action.getExpressions().stream().findFirst().orElse(Db.name(column));
    steps.add(
        "SELECT "
            + expression
            + " INTO NEW."
            + temporary(column)
            + " FROM "
            + row(read, change.table.ownName())
            + ";");
    declare(action, "");
  }

  void update(Action fill, List<String> read) {
    updatedByScript = true;
    fill.getColumns().stream()
        .map(resets::remove)
        .filter(Objects::nonNull)
        .forEach(
            reset -> {
              steps.removeIf(step -> step.contains(reset));
              steps.add(0, reset);
            });
    String row = row(read, fill.getName());
    String assignment =
        "SELECT "
            + IntStream.range(0, fill.getColumns().size())
                .mapToObj(i -> typed(fill.getColumns().get(i), fill.getExpressions().get(i)))
                .collect(Collectors.joining(", "))
            + " INTO "
            + fill.getColumns().stream()
                .map(column -> "NEW." + temporary(column))
                .collect(Collectors.joining(", "))
            + " FROM "
            + row
            + ";";
    steps.add(
        fill.getText().isEmpty()
            ? assignment
            : "IF EXISTS (SELECT FROM "
                + row
                + " WHERE "
                + fill.getText()
                + ") THEN "
                + assignment
                + " END IF;");
  }

  /** Empty if no column needs one. */
  Optional<Fill> fill() {
    return steps.isEmpty()
        ? Optional.empty()
        : Optional.of(new Fill(change, witness(), updatedByScript));
  }

  /** The columns and their trigger appear together. */
  void stage(Db db) throws SQLException {
    Table table = change.table;
    if (names.isEmpty()
        || table.hasColumn(db, steps.isEmpty() ? names.values().iterator().next() : witness())) {
      return;
    }
    List<String> statements = new ArrayList<>();
    if (!steps.isEmpty()) {
      additions.add("ADD " + witness() + " boolean");
      statements.add("DROP TABLE IF EXISTS " + Fill.stateOf(change));
      statements.add(
          "CREATE OR REPLACE FUNCTION "
              + function()
              + " RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = "
              + db.texts(
                      "SELECT pg_catalog.concat(pg_catalog.string_agg(pg_catalog.quote_ident(name) || ', ', ''), 'pg_temp') FROM pg_catalog.unnest(pg_catalog.current_schemas(false)) name")
                  .get(0)
              + SETTINGS.stream()
                  .map(setting -> " SET " + setting + " FROM CURRENT")
                  .collect(Collectors.joining())
              + " AS "
              + Db.literal(
                  "#variable_conflict use_column\nBEGIN\n"
                      + String.join("\n", steps)
                      + "\nNEW."
                      + witness()
                      + " := true;\nRETURN NEW;\nEND"));
      statements.add("REVOKE ALL ON FUNCTION " + function() + " FROM PUBLIC");
    }
    statements.add(table.alter(String.join(", ", additions)));
    if (!steps.isEmpty()) {
      statements.add(
          "CREATE OR REPLACE TRIGGER "
              + Db.name(trigger(change))
              + " BEFORE INSERT OR UPDATE ON "
              + table.name()
              + " FOR EACH ROW EXECUTE FUNCTION "
              + function());
      statements.add(table.alter("ENABLE ALWAYS TRIGGER " + Db.name(trigger(change))));
    }
    BriefLock.run(change.run, db, List.of(table.name()), statements);
  }

  /**
   * Triggers fire in the order of their names, and this one must see what the others have made of
   * the row.
   */
  static String trigger(TableChange change) {
    return "~" + change.run.temporary(change.table.oid() + "/trigger");
  }

  /** In the transaction, before any column is renamed. */
  void dropTrigger(Db db) throws SQLException {
    List<String> enabled =
        db.texts(
            "SELECT tgenabled FROM pg_catalog.pg_trigger WHERE tgrelid = ? AND tgname = ?::name",
            change.table.oid(),
            trigger(change));
    boolean filled = Fill.isDone(db, change);
    if (enabled.isEmpty() && !filled) {
      return;
    }
    if (!enabled.equals(List.of("A"))) {
      throw new RaisedError(
          Cause.SCRIPT,
          "55000",
          "the trigger that keeps the staged columns of "
              + change.table.ownName()
              + " up to date was disabled or dropped, so their values cannot be trusted",
          "Submit the script again, and leave the table's triggers alone while it runs.");
    }
    if (!filled || !change.table.hasColumn(db, witness())) {
      throw RaisedError.unstaged();
    }
    db.send("DROP FUNCTION " + function() + " CASCADE");
    db.send("DROP TABLE " + Fill.stateOf(change));
    db.send(change.table.alter("DROP " + witness()));
  }

  /** Gives a staged column the script's name for it. */
  void reveal(Db db, String column) throws SQLException {
    if (!change.table.hasColumn(db, temporary(column))) {
      throw RaisedError.unstaged();
    }
    change.table.renameColumn(db, temporary(column), column);
  }

  /** A bare string is read as the column's type, modifiers included, as an UPDATE would. */
  private String typed(String column, String expression) {
    return Expression.of(expression).isString()
        ? "CAST(" + expression + " AS " + types.get(column) + ")"
        : expression;
  }

  private void declare(Action action, String defaultClause) {
    String column = action.getName();
    types.put(column, action.getType());
    names.put(column, temporary(column));
    change.run.alias(temporary(column), column);
    additions.add(
        "ADD IF NOT EXISTS "
            + temporary(column)
            + " "
            + action.getType()
            + " "
            + action.getCollation()
            + defaultClause);
  }

  /** The row as the script sees it at this point. */
  private String row(List<String> columns, String alias) {
    return columns.stream()
        .map(
            column ->
                "NEW." + names.getOrDefault(column, Db.name(column)) + " AS " + Db.name(column))
        .collect(Collectors.joining(", ", "(SELECT ", ") " + Db.name(alias)));
  }

  /** A column that the trigger sets, by which the fill proves that it has written every row. */
  private String witness() {
    return change.run.temporary(change.table.oid() + "/written");
  }

  private String function() {
    return change.table.schema() + "." + trigger(change).substring(1) + "()";
  }
}
