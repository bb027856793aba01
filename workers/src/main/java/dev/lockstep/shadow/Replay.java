package dev.lockstep.shadow;

import dev.lockstep.connection.Db;
import dev.lockstep.connection.Replies;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * Brings one workshop's copies up to date. It needs no script.
 *
 * @param role the statement that takes the workshop's role for a transaction, if that is needed
 */
public record Replay(String schema, List<String> role) {
  /** So few rows take a vote about a millisecond. */
  private static final long SHORT = 100;

  private static final int MOST_PASSES = 8;

  /** After so many rows, a log's file is worth cutting. */
  private static final long LONG = 100_000;

  /** Any role could give a schema such a name, but none can forge {@link Workshop#vouch}. */
  private static final String ALL =
      """
      SELECT nspname, CASE WHEN NOT pg_catalog.pg_has_role(proowner, 'USAGE') THEN proowner::pg_catalog.regrole::text END
      FROM pg_catalog.pg_proc JOIN pg_catalog.pg_namespace n ON n.oid = pronamespace
      WHERE proname = 'catch_up' AND prosecdef AND pg_catalog.starts_with(nspname, ?)
        AND EXISTS (SELECT FROM pg_catalog.pg_type WHERE typname = 'vouched' AND typnamespace = n.oid AND pg_catalog.pg_get_userbyid(typowner) = CURRENT_USER)
      ORDER BY 1
      """;

  static Replay of(Workshop workshop) {
    return new Replay(workshop.schema, List.of());
  }

  /** Of the workshops whose names have this prefix. */
  public static List<Replay> all(Db db, String prefix) throws SQLException {
    return db.list(
        ALL,
        row ->
            new Replay(
                Db.name(row.getString(1)),
                row.getString(2) == null
                    ? List.of()
                    : List.of("SET LOCAL ROLE " + row.getString(2))),
        prefix);
  }

  /** A query that gives the rows in the logs, and replays them unless they are more than this. */
  String call(long most) {
    return "SELECT " + schema + ".catch_up(" + most + ")";
  }

  /**
   * Returns how many rows the logs had. It waits for a lock no longer than {@code patience}; zero
   * is no limit.
   */
  public long once(Db db, Duration patience) throws SQLException {
    List<String> statements = new ArrayList<>(List.of("BEGIN ISOLATION LEVEL REPEATABLE READ"));
    statements.addAll(role);
    statements.addAll(
        List.of(
            "SET LOCAL lock_timeout = " + patience.toMillis(),
            "SET LOCAL statement_timeout = 0",
            "SET LOCAL synchronous_commit = off",
            Workshop.turn(schema),
            call(Long.MAX_VALUE) + " FROM " + schema + ".state WHERE built",
            "COMMIT"));
    Replies replies = new Replies();
    try {
      db.send(statements, replies);
    } finally {
      if (!db.isClosed() && db.inTransaction()) {
        db.send("ROLLBACK");
      }
    }
    return replies.texts().stream().mapToLong(Long::parseLong).sum();
  }

  /** Each pass takes what was written during the one before. */
  public void untilShort(Db db) throws SQLException {
    for (int pass = 0; pass < MOST_PASSES; pass++) {
      long rows = once(db, Duration.ZERO);
      if (rows <= SHORT) {
        return;
      }
      vacuum(db, rows);
    }
  }

  /** Makes room in the logs, once about so many rows have been replayed. */
  public void vacuum(Db db, long rows) throws SQLException {
    List<String> logs =
        role.isEmpty()
            ? db.texts("SELECT pg_catalog.unnest(logs) FROM " + schema + ".state")
            : List.of();
    if (!logs.isEmpty()) {
      db.send("VACUUM (SKIP_LOCKED, TRUNCATE " + (rows > LONG) + ") " + String.join(", ", logs));
    }
  }
}
