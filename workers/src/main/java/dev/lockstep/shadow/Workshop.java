package dev.lockstep.shadow;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.BriefLock;
import dev.lockstep.operation.ScriptRun;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The schema that holds all that a saga's copies need in one database or tenant, besides the shadow
 * tables: the logs, the queries, and a record of what is left to do. A worker keeps nothing of it
 * in memory.
 */
public final class Workshop {
  /** A table that it has dealt with. The {@code model} is empty for one that is not copied. */
  record Entry(String spelled, String model, String home) {}

  /** Set while the workshop's own code writes to a log or a shadow. */
  static final String REPLAYING = "lockstep.replaying";

  /**
   * Begins the names of the tables that keep a new column's default, if the user's function gave
   * it.
   */
  static final String ONCE_OWN = "once_own_";

  private static final String FAVOURED =
      """
      SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::pg_catalog.regrole::text END
      FROM pg_catalog.pg_default_acl, pg_catalog.aclexplode(defaclacl) WHERE defaclobjtype = ?::"char" AND grantee <> defaclrole
      """;
  private static final String TABLES =
      """
      CREATE TABLE {}.state (built boolean, proven boolean, logs text[], keys text[], premises text[]);
      CREATE TABLE {}.tables (spelled text, model text, home text);
      CREATE TABLE {}.steps (number int, kind text, place int, label text, statements text[], source oid, next_page bigint, pages bigint, rows bigint);
      CREATE FUNCTION {}.fail(text, text, text) RETURNS void LANGUAGE plpgsql PARALLEL RESTRICTED AS 'BEGIN RAISE USING ERRCODE = $1, MESSAGE = $2, DETAIL = $3; END';
      CREATE FUNCTION {}.doubt() RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER AS 'BEGIN UPDATE {}.state SET proven = false WHERE proven; RETURN false; END';
      GRANT EXECUTE ON FUNCTION {}.doubt TO PUBLIC""";

  /** The functions take their triggers along. */
  private static final String MACHINERY =
      """
      WITH parts AS (SELECT classid, objid FROM pg_catalog.pg_depend WHERE refclassid = 'pg_catalog.pg_namespace'::pg_catalog.regclass AND refobjid = ?::pg_catalog.regnamespace)
      SELECT pg_catalog.format('DROP %s IF EXISTS %s CASCADE', kind, pg_catalog.string_agg(name, ', ' ORDER BY id)) FROM (
        SELECT 'FUNCTION', objid::pg_catalog.regprocedure::text, objid FROM parts WHERE classid = 'pg_catalog.pg_proc'::pg_catalog.regclass
        UNION ALL SELECT CASE relkind WHEN 'v' THEN 'VIEW' ELSE 'TABLE' END, oid::pg_catalog.regclass::text, oid FROM parts JOIN pg_catalog.pg_class c ON (c.tableoid, c.oid) = (classid, objid)
        WHERE relkind = 'v' OR (relkind = 'r' AND relname ~ '^(log|key|once)_')) objects (kind, name, id)
      GROUP BY kind ORDER BY kind DESC
      """;

  final ScriptRun run;
  final String schema;
  private boolean invokerViews;

  public Workshop(ScriptRun run) {
    this.run = run;
    schema = run.temporary("workshop/" + requireNonNullElse(run.tenant(), ""));
  }

  String name(String object) {
    return schema + "." + object;
  }

  /**
   * Of the sequences that stand for those of the columns that a statement adds, but for a number.
   */
  String drawn(int position) {
    return name("drawn_" + position + "_");
  }

  /** {@code unlogged} is whether a crash would empty a table or its shadow. */
  void create(Db db, boolean unlogged) throws SQLException {
    invokerViews = db.majorVersion() >= 15;
    db.send("CREATE SCHEMA " + schema);
    revoke(db, "n", "SCHEMA " + schema);
    db.sendAll(List.of(TABLES.replace("{}", schema).split(";\n", -1)));
    db.send(
        "CREATE "
            + (unlogged ? "UNLOGGED" : "")
            + " TABLE "
            + name("turn")
            + " AS SELECT true AS survived");
  }

  /** {@code kind} is as in pg_default_acl. */
  static void revoke(Db db, String kind, String object) throws SQLException {
    List<String> roles =
        Stream.concat(Stream.of("PUBLIC"), db.texts(FAVOURED, kind).stream()).toList();
    db.send("REVOKE ALL ON " + object + " FROM " + String.join(", ", roles));
  }

  /**
   * Marks it as the worker's own, by an object of the worker's role. The script may have another.
   */
  void vouch(Db db) throws SQLException {
    Db worker = run.fence.acting;
    if (!db.exists(
        "SELECT FROM pg_catalog.pg_type WHERE typname = 'vouched' AND typnamespace = ?::pg_catalog.regnamespace",
        schema)) {
      db.send(
          "GRANT ALL ON SCHEMA "
              + schema
              + " TO "
              + Db.name(worker.texts("SELECT CURRENT_USER").get(0)));
      worker.execute("CREATE DOMAIN " + name("vouched") + " AS boolean");
    }
  }

  /** Whoever replays holds this lock. */
  String turn() {
    return turn(schema);
  }

  static String turn(String schema) {
    return "LOCK TABLE " + schema + ".turn IN EXCLUSIVE MODE";
  }

  String view(String name, String query) {
    return "CREATE VIEW "
        + name
        + (invokerViews ? " WITH (security_invoker)" : "")
        + " AS "
        + query;
  }

  /** An expression that raises an error. Its message and detail are expressions too. */
  String failure(String sqlstate, String message, String detail) {
    return name("fail") + "('" + sqlstate + "', " + message + ", " + detail + ")";
  }

  /** The condition does the work, and is false. It is evaluated under every replication role. */
  List<String> trigger(String key, String events, String table, String each, String condition) {
    String trigger = run.temporary(schema + "/" + key);
    return List.of(
        "CREATE TRIGGER %s %s ON %s FOR EACH %s WHEN (%s) EXECUTE FUNCTION pg_catalog.suppress_redundant_updates_trigger()"
            .formatted(trigger, events, table, each, condition),
        "ALTER TABLE " + table + " ENABLE ALWAYS TRIGGER " + trigger);
  }

  /** A write to a log or a shadow that is not the workshop's own takes the proof back. */
  List<String> seal(String table, boolean alsoInserts) {
    return trigger(
        "seal",
        "BEFORE UPDATE OR DELETE OR TRUNCATE" + (alsoInserts ? " OR INSERT" : ""),
        table,
        "STATEMENT",
        "CASE pg_catalog.current_setting('"
            + REPLAYING
            + "', true) WHEN 'on' THEN false ELSE "
            + name("doubt()")
            + " END");
  }

  boolean exists(Db db) throws SQLException {
    return db.exists("SELECT FROM pg_catalog.pg_namespace WHERE nspname = ?::name", schema);
  }

  List<Entry> entries(Db db) throws SQLException {
    return db.list(
        "SELECT spelled, model, home FROM " + name("tables"),
        row -> new Entry(row.getString(1), row.getString(2), row.getString(3)));
  }

  Premises premises(Db db) throws SQLException {
    return new Premises(this, db.texts("SELECT pg_catalog.unnest(premises) FROM " + name("state")));
  }

  /** Whether the user's functions would give the new columns the defaults that the copies have. */
  boolean hasSameDefaults(Db db) throws SQLException {
    for (String kept :
        db.texts(
            "SELECT objid::pg_catalog.regclass::text FROM pg_catalog.pg_depend JOIN pg_catalog.pg_class c ON (c.tableoid, c.oid) = (classid, objid)"
                + " WHERE refclassid = 'pg_catalog.pg_namespace'::pg_catalog.regclass AND refobjid = ?::pg_catalog.regnamespace AND relkind = 'r' AND relname ~ ?",
            schema,
            "^" + ONCE_OWN)) {
      if (db.exists(
          "SELECT value::pg_catalog.text FROM %1$s_view EXCEPT SELECT value::pg_catalog.text FROM %1$s"
              .formatted(kept))) {
        return false;
      }
    }
    return true;
  }

  /** The statements that drop whatever is attached to the application's tables or types. */
  List<String> dismantling(Db db) throws SQLException {
    return db.texts(MACHINERY, schema);
  }

  /**
   * The script's names for the tables that it has dealt with, if its work still counts. Otherwise
   * it is dropped, and there are none.
   */
  public Set<String> resume(Db db) throws SQLException {
    if (!exists(db)) {
      return Set.of();
    }
    if (premises(db).hold(db)) {
      return entries(db).stream().map(Entry::spelled).collect(Collectors.toSet());
    }
    drop(db);
    return Set.of();
  }

  /** The shadows go first, so that their files are not removed under the application's locks. */
  public void drop(Db db) throws SQLException {
    if (!exists(db)) {
      return;
    }
    spoil(db);
    for (String home :
        db.texts(
            "SELECT nspname FROM pg_catalog.pg_namespace, "
                + name("tables")
                + " WHERE home <> '' AND pg_catalog.starts_with(nspname, home)")) {
      db.send("DROP SCHEMA " + home + " CASCADE");
    }
    BriefLock.run(
        run,
        db,
        premises(db).watchedNames(db),
        "ACCESS EXCLUSIVE",
        List.of("DROP SCHEMA " + schema + " CASCADE"));
  }

  /** The next staging begins again. */
  void spoil(Db db) throws SQLException {
    db.execute(
        "UPDATE "
            + name("state")
            + " SET built = false, proven = false, premises["
            + Premises.SHAPE
            + " + 1] = ''");
  }
}
