package dev.lockstep.online;

import dev.lockstep.connection.Db;
import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.Cause;
import dev.lockstep.session.RaisedError;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;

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

  private static final String UNFOLLOWABLE =
      """
      SELECT pg_catalog.format('the new values depend on the generated column %I', attname) FROM pg_catalog.pg_attribute
      WHERE attrelid = ? AND attgenerated <> '' AND attname = ANY (?::name[])
      UNION ALL SELECT pg_catalog.format('the function %I is not immutable, so it may read or write other rows', proname)
      FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = prolang
      WHERE proname = ANY (?::name[]) AND provolatile <> 'i' AND lanname NOT IN ('c', 'internal') AND pronamespace <> 'pg_catalog'::pg_catalog.regnamespace
        AND prorettype <> 'trigger'::pg_catalog.regtype AND NOT EXISTS (SELECT FROM pg_catalog.pg_attribute WHERE attrelid = ? AND attname = proname)
      """;

  private static final String CONSTRAINED_DOMAIN =
      """
      WITH RECURSIVE types AS (SELECT * FROM pg_catalog.pg_type WHERE oid = pg_catalog.to_regtype(?)
        UNION ALL SELECT t.* FROM pg_catalog.pg_type t JOIN types ON t.oid = types.typbasetype)
      SELECT FROM types WHERE typnotnull OR typdefault IS NOT NULL OR oid IN (SELECT contypid FROM pg_catalog.pg_constraint)
      """;

  private final TableChange change;
  private final Map<String, String> names = new LinkedHashMap<>();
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

  /**
   * Why the column of an action cannot be staged. {@code words} are those of the expression that
   * fills it.
   */
  static Optional<String> obstacle(Db db, Place place, List<String> words) throws SQLException {
    if (isConstrainedDomain(db, place.action().getType())) {
      return Optional.of(
          "the type of "
              + place.action().getName()
              + " is a domain with a constraint or a default");
    }
    Optional<String> published =
        db.first(
            "SELECT 'it is in the publication ' || pubname || ', whose subscribers lack the staged column' FROM pg_catalog.pg_publication_tables WHERE schemaname = (SELECT nspname FROM pg_catalog.pg_namespace WHERE oid = ?::pg_catalog.regnamespace) AND tablename = ?::name",
            row -> row.getString(1),
            place.table().schema(),
            place.table().ownName());
    return published.isPresent() ? published : unfollowable(db, place.table(), words);
  }

  static boolean isConstrainedDomain(Db db, String type) throws SQLException {
    return db.exists(CONSTRAINED_DOMAIN, type);
  }

  /** Why a trigger on the table could not keep an expression of these words up to date. */
  static Optional<String> unfollowable(Db db, Table table, List<String> words) throws SQLException {
    String[] all = words.toArray(String[]::new);
    return db.first(UNFOLLOWABLE, row -> row.getString(1), table.oid(), all, all, table.oid());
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

  void add(String column, String type, String value, boolean isVolatile) {
    String assignment = "SELECT " + value + " INTO NEW." + temporary(column) + ";";
    declare(column, type + (isVolatile ? "" : " DEFAULT " + value));
    if (isVolatile) {
      steps.add(assignment);
    } else {
      resets.put(column, assignment);
    }
  }

  /** {@code read} are the columns that the expression reads. */
  void convert(String column, String type, String expression, List<String> read) {
    steps.add(
        "SELECT "
            + expression
            + " INTO NEW."
            + temporary(column)
            + " FROM "
            + row(read, change.table.ownName())
            + ";");
    declare(column, type);
  }

  void update(Action fill, List<String> read) {
    updatedByScript = true;
    fill.getColumns().stream()
        .map(resets::remove)
        .filter(Objects::nonNull)
        .forEach(reset -> steps.add(0, reset));
    String row = row(read, fill.getName());
    String assignment =
        "SELECT "
            + String.join(", ", fill.getExpressions())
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
        : Optional.of(new Fill(change, names.values().iterator().next(), updatedByScript));
  }

  /** The columns and their trigger appear together. */
  void stage(Db db) throws SQLException {
    Table table = change.table;
    if (names.isEmpty() || table.hasColumn(db, names.values().iterator().next())) {
      return;
    }
    List<String> statements = new ArrayList<>();
    if (!steps.isEmpty()) {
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
                      + "\nRETURN NEW;\nEND"));
      statements.add("REVOKE ALL ON FUNCTION " + function() + " FROM PUBLIC");
    }
    statements.add(table.alter(String.join(", ", additions)));
    if (!steps.isEmpty()) {
      statements.add(
          "CREATE TRIGGER "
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
    if (!filled) {
      throw RaisedError.unstaged();
    }
    db.send("DROP FUNCTION " + function() + " CASCADE");
    db.send("DROP TABLE " + Fill.stateOf(change));
  }

  /** Gives a staged column the script's name for it. */
  void reveal(Db db, String column) throws SQLException {
    if (!change.table.hasColumn(db, temporary(column))) {
      throw RaisedError.unstaged();
    }
    change.table.renameColumn(db, temporary(column), column);
  }

  private void declare(String column, String definition) {
    names.put(column, temporary(column));
    change.run.alias(temporary(column), column);
    additions.add("ADD " + temporary(column) + " " + definition);
  }

  /** The row as the script sees it at this point. */
  private String row(List<String> columns, String alias) {
    return columns.stream()
        .map(
            column ->
                "NEW." + names.getOrDefault(column, Db.name(column)) + " AS " + Db.name(column))
        .collect(Collectors.joining(", ", "(SELECT ", ") " + Db.name(alias)));
  }

  private String function() {
    return change.table.schema() + "." + trigger(change).substring(1) + "()";
  }
}
