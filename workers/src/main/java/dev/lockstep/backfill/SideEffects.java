package dev.lockstep.backfill;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.Table;
import dev.lockstep.session.RaisedError;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.RangedWrite;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Finds a batch whose triggers, cascades or functions write what a later batch would read. The
 * plain statement sees none of those writes. PostgreSQL's counts of the rows that a transaction has
 * written show them, however they came about.
 */
final class SideEffects {

  private static final String COUNTS =
      """
      SELECT pg_catalog.sum(pg_catalog.pg_stat_get_xact_tuples_inserted(id) + pg_catalog.pg_stat_get_xact_tuples_updated(id)
        + CASE WHEN may_lose_rows THEN 0 ELSE pg_catalog.pg_stat_get_xact_tuples_deleted(id) END)
      FROM (VALUES %s) watched (number, may_lose_rows, ids), pg_catalog.unnest(ids::oid[]) id GROUP BY number ORDER BY number""";

  private static final String OWN_TRIGGERS =
      "SELECT FROM pg_catalog.pg_trigger WHERE tgrelid = ANY (?::bigint[]::oid[]) AND NOT tgisinternal AND tgname !~ '^lockstep_tmp_'";

  /**
   * A row that a trigger deletes from the table itself is gone either way, so that may lose rows.
   */
  private record Watched(String name, boolean isOwn, boolean mayLoseRows, String members) {}

  private final List<Watched> watched = new ArrayList<>();
  private final boolean updates;

  /** {@code read} are the other tables that the statement reads. */
  SideEffects(Db db, Table table, RangedWrite write, List<Reads.Other> read) throws SQLException {
    updates = write.write().verb() == Query.Verb.UPDATE;
    long[] members = table.members(db);
    if (db.exists(OWN_TRIGGERS, members)) {
      watched.add(new Watched(table.ownName(), true, true, Arrays.toString(members)));
    }
    for (Reads.Other other : read) {
      watched.add(
          new Watched(
              other.table().ownName(),
              false,
              other.ownChildren(),
              Arrays.toString(other.table().members(db))));
    }
    if (!watched.isEmpty()
        && db.exists("SELECT WHERE NOT pg_catalog.current_setting('track_counts')::boolean")) {
      throw new RaisedError(
          "0A000",
          Fitness.refusal(
              "Lockstep cannot tell what its triggers and cascades write while track_counts is off; turn that on"));
    }
  }

  /**
   * The query to send before a batch's statement, and again once its triggers have fired. None if
   * nothing is watched.
   */
  List<String> counting() {
    return watched.isEmpty()
        ? List.of()
        : List.of(
            COUNTS.formatted(
                IntStream.range(0, watched.size())
                    .mapToObj(
                        number ->
                            "(%d, %b, ARRAY%s)"
                                .formatted(
                                    number,
                                    watched.get(number).mayLoseRows(),
                                    watched.get(number).members()))
                    .collect(Collectors.joining(", "))));
  }

  /** {@code changed} are the rows of the statement itself. */
  void requireNone(List<String> before, List<String> after, long changed) throws RaisedError {
    for (int number = 0; number < watched.size(); number++) {
      Watched table = watched.get(number);
      long written = Long.parseLong(after.get(number)) - Long.parseLong(before.get(number));
      if (written > (table.isOwn() && updates ? changed : 0)) {
        throw new RaisedError(
            "0A000",
            Fitness.refusal(
                table.isOwn()
                    ? "a trigger writes further rows of "
                        + table.name()
                        + ", which later batches would meet; disable that trigger before the backfill"
                    : "it reads table "
                        + table.name()
                        + ", which its own triggers, cascades or functions write, so later batches would read other rows; copy what it needs from there into another table first, and read that"));
      }
    }
  }
}
