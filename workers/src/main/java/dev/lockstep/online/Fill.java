package dev.lockstep.online;

import dev.lockstep.connection.Db;
import dev.lockstep.connection.Replies;
import dev.lockstep.online.KeyColumn.Comparison;
import dev.lockstep.schemas.Cause;
import dev.lockstep.session.Pace;
import dev.lockstep.session.RaisedError;
import dev.lockstep.session.Watch;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Writes every row once, so that the trigger computes its staged columns. It goes by key in short
 * transactions, and notes in a table of one row how far it has come.
 */
final class Fill {
  /** How long a batch should keep its rows locked. */
  private static final long BATCH_NANOS = Duration.ofMillis(20).toNanos();

  private static final int FIRST_ROWS = 100;
  private static final int MOST_ROWS = 50_000;

  /**
   * It yields long before PostgreSQL would look for a deadlock, so the application is never the
   * victim.
   */
  private static final List<String> BEGIN =
      List.of(
          "BEGIN ISOLATION LEVEL READ COMMITTED",
          "SET LOCAL lock_timeout = 20",
          "SET LOCAL synchronous_commit = off",
          "SET LOCAL enable_seqscan = off",
          "SET LOCAL jit = off");

  /** The best key: unique, never null, and ordered as its types are. */
  private static final String KEY =
      """
      SELECT i.indexrelid FROM pg_catalog.pg_index i JOIN pg_catalog.pg_class c ON c.oid = i.indexrelid
      WHERE i.indrelid = ? AND i.indisunique AND i.indisvalid AND i.indpred IS NULL AND NOT i.indisexclusion AND c.relname !~ '^lockstep_(tmp|old)_'
        AND NOT EXISTS (
          SELECT FROM pg_catalog.generate_series(0, i.indnkeyatts - 1) n
          LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[n]
          JOIN pg_catalog.pg_opclass o ON o.oid = i.indclass[n]
          WHERE a.attnotnull IS NOT TRUE OR NOT o.opcdefault OR a.attcollation <> i.indcollation[n] OR i.indoption[n] <> i.indoption[0])
      ORDER BY i.indisprimary DESC, i.indnkeyatts, c.relname LIMIT 1
      """;

  /**
   * Those that the fill's UPDATE would fire, if the session's replication role is, or is not,
   * replica.
   */
  private static final String TRIGGERS =
      """
      SELECT pg_catalog.quote_ident(tgname) FROM pg_catalog.pg_trigger
      WHERE tgrelid = ? AND NOT tgisinternal AND tgtype & 16 > 0 AND tgattr = '' AND tgname !~ '^~lockstep_tmp_'
        AND tgenabled IN ('A', CASE WHEN ? OR pg_catalog.current_setting('session_replication_role') = 'replica' THEN 'R' ELSE 'O' END::"char")
      """;

  private static final String OBSTACLES =
      """
      SELECT pg_catalog.format('its rule %I would rewrite the fill', rulename) FROM pg_catalog.pg_rewrite WHERE ev_class = ? AND ev_type = '2' AND ev_enabled <> 'D'
      UNION ALL SELECT 'row security would hide rows from the fill' WHERE pg_catalog.row_security_active(?::bigint::oid)
      UNION ALL SELECT pg_catalog.format('its trigger %I would fire after the one that computes the new values; give it a name that sorts earlier', tgname)
      FROM pg_catalog.pg_trigger WHERE tgrelid = ? AND tgtype & 3 = 3 AND tgtype & 20 > 0 AND tgname > ?::name AND tgname !~ '^~lockstep_tmp_'
      """;

  private static final String UNPROVEN_CHECKS =
      "SELECT conname, pg_catalog.pg_get_expr(conbin, conrelid) FROM pg_catalog.pg_constraint WHERE conrelid = ? AND contype = 'c' AND NOT convalidated AND conname !~ '^lockstep_tmp_'";

  private final TableChange change;
  private final Table table;
  private final Watch watch;
  private final String column;
  private final boolean isScriptsUpdate;
  private final Pace pace = new Pace();
  private List<KeyColumn> key = List.of();
  private boolean suppressesTriggers;

  /** {@code column} is the one that is null until the trigger has seen its row. */
  Fill(TableChange change, String column, boolean isScriptsUpdate) {
    this.change = change;
    this.table = change.table;
    this.watch = change.run.watch;
    this.column = column;
    this.isScriptsUpdate = isScriptsUpdate;
  }

  static String stateOf(TableChange change) {
    return change.table.schema() + "." + change.run.temporary(change.table.oid() + "/fill");
  }

  static boolean isDone(Db db, TableChange change) throws SQLException {
    return db.exists("SELECT WHERE pg_catalog.to_regclass(?) IS NOT NULL", stateOf(change))
        && db.exists("SELECT FROM " + stateOf(change) + " WHERE done");
  }

  /** Ask before {@link #run}. */
  Optional<String> obstacle(Db db) throws SQLException {
    key = KeyColumn.of(db, KEY, table.oid());
    if (key.isEmpty()) {
      return Optional.of(
          "it has no primary key, nor a unique index on columns that are NOT NULL, by which to fill it in batches");
    }
    List<String> firing = db.texts(TRIGGERS, table.oid(), false);
    if (!firing.isEmpty()) {
      if (isScriptsUpdate) {
        return Optional.of(
            "the UPDATE would fire its trigger "
                + firing.get(0)
                + ", and staging must not change its data; to skip triggers on every node, begin the script with SET session_replication_role = replica");
      }
      if (!db.texts(TRIGGERS, table.oid(), true).isEmpty() || !maySuppressTriggers(db)) {
        return Optional.of(
            "the fill would fire its trigger "
                + firing.get(0)
                + "; Lockstep can skip a trigger that is enabled in the usual way, if its role may set session_replication_role");
      }
      suppressesTriggers = true;
    }
    for (List<String> check :
        db.list(UNPROVEN_CHECKS, row -> List.of(row.getString(1), row.getString(2)), table.oid())) {
      Replies violation = new Replies();
      db.send(
          List.of("SELECT 1 FROM " + table.name() + " WHERE NOT (" + check.get(1) + ") LIMIT 1"),
          violation);
      if (!violation.texts().isEmpty()) {
        return Optional.of(
            "it has rows that its NOT VALID check "
                + check.get(0)
                + " rejects, and the fill could not write them; correct those rows");
      }
    }
    return db.first(
        OBSTACLES,
        row -> row.getString(1),
        table.oid(),
        table.oid(),
        table.oid(),
        StagedColumns.trigger(change));
  }

  void run(Db db) throws SQLException {
    if (isDone(db, change)) {
      return;
    }
    String state = stateOf(change);
    db.send(
        "CREATE TABLE IF NOT EXISTS "
            + state
            + " AS SELECT 0::bigint AS rows, NULL::text[] AS after, false AS done");
    try {
      fill(db, state);
    } finally {
      watch.report(null);
    }
    requireAllWritten(db);
    // Every row has left a dead one. Autovacuum would otherwise be in the way of the vote.
    db.send("VACUUM (ANALYZE, TRUNCATE false) " + table.name());
    db.send("UPDATE " + state + " SET done = true");
  }

  /**
   * It does not go by the key, so it also finds what the order of keys has hidden from the fill.
   */
  private void requireAllWritten(Db db) throws SQLException {
    String missed =
        db.texts(
                "SELECT pg_catalog.count(*) FROM " + table.name() + " WHERE " + column + " IS NULL")
            .get(0);
    if (!missed.equals("0")) {
      throw new RaisedError(
          Cause.SCRIPT,
          "55000",
          "the fill of "
              + table.ownName()
              + " has missed "
              + missed
              + " of its rows, so the staged values cannot be trusted",
          "Check the index of the table's key for damage, as after a change of the collation's library.");
    }
  }

  private void fill(Db db, String state) throws SQLException {
    // The trigger has computed whatever is written from now on.
    List<String> end = keyAt(db, "true", " DESC", 0);
    List<String> after = db.texts("SELECT pg_catalog.unnest(after) FROM " + state);
    long rows = Long.parseLong(db.texts("SELECT rows FROM " + state).get(0));
    // The time left rests on the number of rows, which a table that was just loaded does not have.
    db.send("ANALYZE " + table.name() + " (" + key.get(0).name() + ")");
    double total =
        db.list(
                "SELECT reltuples FROM pg_catalog.pg_class WHERE oid = ?",
                row -> row.getDouble(1),
                table.oid())
            .get(0);
    ReplicaLag replicas = new ReplicaLag(watch);
    for (int size = FIRST_ROWS; !end.isEmpty() && !end.equals(after); ) {
      replicas.await(db, rows);
      watch.report(
          pace.report(
              "filling " + table.ownName(), total <= 0 ? -1 : Math.min(rows / total, 0.99), rows));
      String from = after.isEmpty() ? "true" : KeyColumn.compare(key, Comparison.GREATER, after);
      List<String> found =
          keyAt(db, from + " AND " + KeyColumn.compare(key, Comparison.AT_MOST, end), "", size - 1);
      List<String> to = found.isEmpty() ? end : found;
      long began = System.nanoTime();
      OptionalLong written = write(db, state, from, to, size);
      double speed = written.isPresent() ? (double) BATCH_NANOS / (System.nanoTime() - began) : 0.5;
      size = (int) Math.max(1, Math.min(MOST_ROWS, Math.ceil(size * Math.min(speed, 2))));
      if (written.isPresent()) {
        after = to;
        rows = written.getAsLong();
      }
    }
  }

  /** Returns the rows so far, or nothing if it has yielded to the application. */
  private OptionalLong write(Db db, String state, String from, List<String> to, int size)
      throws SQLException {
    List<String> statements = new ArrayList<>(BEGIN);
    // Many short waits in a row must not add up either.
    statements.add("SET LOCAL statement_timeout = " + (size > 1 ? 250 : 0));
    if (suppressesTriggers) {
      statements.add("SET LOCAL session_replication_role = replica");
    }
    statements.add(
        "WITH written AS (UPDATE "
            + table.name()
            + " SET "
            + column
            + " = "
            + column
            + " WHERE "
            + from
            + " AND "
            + KeyColumn.compare(key, Comparison.AT_MOST, to)
            + " RETURNING 1) UPDATE "
            + state
            + " SET rows = rows + (SELECT pg_catalog.count(*) FROM written), after = "
            + to.stream().map(Db::literal).collect(Collectors.joining(", ", "ARRAY[", "]"))
            + " RETURNING rows");
    statements.add("COMMIT");
    Replies replies = new Replies();
    try {
      db.send(statements, replies);
      return OptionalLong.of(Long.parseLong(replies.texts().get(0)));
    } catch (SQLException e) {
      if (db.isClosed()
          || !Set.of("55P03", "57014", "40P01").contains(String.valueOf(e.getSQLState()))) {
        throw e;
      }
      db.send("ROLLBACK");
      watch.check();
      return OptionalLong.empty();
    }
  }

  /** The values of a row's key; none if there is no such row. */
  private List<String> keyAt(Db db, String condition, String direction, int offset)
      throws SQLException {
    watch.check();
    String query =
        "SELECT pg_catalog.unnest(ARRAY["
            + ofKey(part -> part.name() + "::text")
            + "]) FROM (SELECT "
            + ofKey(KeyColumn::name)
            + " FROM "
            + table.name()
            + " WHERE "
            + condition
            + " ORDER BY "
            + ofKey(part -> part.name() + direction)
            + " OFFSET "
            + offset
            + " LIMIT 1) found";
    Replies replies = new Replies();
    // With fewer digits, a float's text would stand for another value.
    db.send(List.of("BEGIN", "SET LOCAL extra_float_digits = 3", query, "COMMIT"), replies);
    return replies.texts();
  }

  private String ofKey(Function<KeyColumn, String> each) {
    return key.stream().map(each).collect(Collectors.joining(", "));
  }

  private static boolean maySuppressTriggers(Db db) throws SQLException {
    return db.exists(
        db.majorVersion() >= 15
            ? "SELECT WHERE pg_catalog.has_parameter_privilege('session_replication_role', 'SET')"
            : "SELECT WHERE pg_catalog.current_setting('is_superuser')::boolean");
  }
}
