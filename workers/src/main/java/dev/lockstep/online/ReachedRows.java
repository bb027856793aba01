package dev.lockstep.online;

import dev.lockstep.catalog.QueryPlan;
import dev.lockstep.connection.Db;
import dev.lockstep.sql.Builtins;
import dev.lockstep.sql.Lexer;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.Sql;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * How many rows an UPDATE, a DELETE or a MERGE reaches. PostgreSQL only guesses about an
 * expression, a new column or a new table. So they are counted, where that is quick and runs no
 * code of the user's.
 */
public final class ReachedRows {
  private static final Duration COUNTING = Duration.ofSeconds(1);

  private static final String MANY =
      "SELECT coalesce(nullif(pg_catalog.current_setting('lockstep.many_rows', true), ''), '1000')::bigint";

  private static final String RUNS_CODE =
      "SELECT FROM pg_catalog.unnest(?::text[]) name JOIN pg_catalog.pg_class c ON c.oid = pg_catalog.to_regclass(name) WHERE relkind NOT IN ('r', 'p', 'm')";

  private ReachedRows() {}

  /** Empty if PostgreSQL rejects the statement as the tables stand. */
  public static Optional<Long> of(Db db, Sql sql, Query.Write write) throws SQLException {
    String selection = sql.definitions() + write.selection();
    Optional<Long> expected = QueryPlan.ifValid(db, selection).map(QueryPlan::rows);
    if (expected.isEmpty() || write.condition() == null || !isHarmless(db, selection)) {
      return expected;
    }
    long many = many(db);
    Optional<Long> some = count(db, selection + " LIMIT " + many);
    if (some.isEmpty() || some.get() < many) {
      return some.or(() -> expected);
    }
    return expected.get() >= many ? expected : count(db, selection).or(() -> some);
  }

  static long many(Db db) throws SQLException {
    return db.number(MANY);
  }

  private static boolean isHarmless(Db db, String selection) throws SQLException {
    return Lexer.statements(selection).findFirst().orElseThrow().command() instanceof Query query
        && Builtins.areAll(query.calls())
        && !db.exists(
            RUNS_CODE,
            (Object)
                query.sources().stream()
                    .map(source -> source.table().quoted())
                    .toArray(String[]::new));
  }

  /** Empty if it takes too long, or would write or lock a row. */
  private static Optional<Long> count(Db db, String selection) throws SQLException {
    long start = System.nanoTime();
    return db.tryOut(
        () -> {
          db.sendAll(
              List.of(
                  "SET LOCAL transaction_read_only = on",
                  "SET LOCAL statement_timeout = " + COUNTING.toMillis()));
          return Long.parseLong(
              db.ask("SELECT pg_catalog.count(*) FROM (" + selection + ") reached").get(0));
        },
        state ->
            state.equals("25006")
                || (state.equals("57014") && System.nanoTime() - start >= COUNTING.toNanos()));
  }
}
