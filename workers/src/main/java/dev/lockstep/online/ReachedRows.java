package dev.lockstep.online;

import dev.lockstep.catalog.QueryPlan;
import dev.lockstep.connection.Db;
import dev.lockstep.connection.Replies;
import dev.lockstep.sql.Builtins;
import dev.lockstep.sql.Expression;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.Sql;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/** How many rows an UPDATE, a DELETE or a MERGE reaches, as PostgreSQL expects. */
public final class ReachedRows {
  private static final String MANY =
      "SELECT coalesce(nullif(pg_catalog.current_setting('lockstep.many_rows', true), ''), '1000')::bigint";

  /** PostgreSQL only guesses about a column without statistics, such as a new one. */
  private static final String UNSURVEYED =
      """
      SELECT FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_class c ON c.oid = attrelid JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
      WHERE attrelid = pg_catalog.to_regclass(?) AND a.attname = ANY (?::name[])
        AND NOT EXISTS (SELECT FROM pg_catalog.pg_stats s WHERE (schemaname, tablename, s.attname) = (nspname, relname, a.attname))
      """;

  private ReachedRows() {}

  /**
   * Where PostgreSQL would guess, they are counted, up to many. Empty if it rejects the statement
   * as the tables stand.
   */
  public static Optional<Long> of(Db db, Sql sql, Query.Write write) throws SQLException {
    String selection = sql.definitions() + write.selection();
    Optional<Long> expected = QueryPlan.ifValid(db, selection).map(QueryPlan::rows);
    long many = many(db);
    if (expected.isEmpty()
        || write.condition() == null
        || !Builtins.areAll(Expression.of(selection).calls())
        || !db.exists(
            UNSURVEYED,
            write.table().name().quoted(),
            write.condition().names().toArray(String[]::new))) {
      return expected;
    }
    return db.tryOut(
            () -> {
              Replies replies = new Replies();
              db.send(
                  List.of(
                      "SELECT pg_catalog.count(*) FROM ("
                          + selection
                          + " LIMIT "
                          + many
                          + ") reached"),
                  replies);
              return Long.parseLong(replies.texts().get(0));
            })
        .map(counted -> counted < many ? counted : Math.max(counted, expected.get()));
  }

  static long many(Db db) throws SQLException {
    return db.list(MANY, row -> row.getLong(1)).get(0);
  }
}
