package dev.lockstep.framework;

import dev.lockstep.connection.Db;
import dev.lockstep.input.Quoting;
import dev.lockstep.sql.Query;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Collectors;

/**
 * Knex runs all pending files in one transaction, and gives their rows the number of that batch.
 */
final class Knex extends Framework {
  private final String lock;
  private boolean batchHasBegun;

  Knex(String table) {
    super("Knex", table);
    lock = table + "_lock";
  }

  @Override
  public List<String> tables() {
    return List.of(table, lock);
  }

  @Override
  List<String> key() {
    return List.of("name");
  }

  /** The lock's one row is made, but never taken. */
  @Override
  public List<Observed> adapt(List<Observed> statements, Db db) throws SQLException {
    return super.adapt(statements, db).stream()
        .map(
            each ->
                each.touchesOnly(List.of(lock))
                    ? each.as(
                        each.is(Query.Verb.INSERT, lock)
                            ? Observed.Part.BOOKKEEPING
                            : Observed.Part.LEFT_OUT)
                    : each)
        .toList();
  }

  @Override
  String record(Observed statement, List<HistoryRow> rows) {
    String spelled = rows.get(0).table();
    String batch =
        "(SELECT coalesce(max(batch), 0) %sFROM %s)"
            .formatted(batchHasBegun ? "" : "+ 1 ", spelled);
    batchHasBegun = true;
    return rows.stream()
        .map(row -> "(" + Quoting.literal(row.name()) + ", " + batch + ", now())")
        .collect(
            Collectors.joining(
                ", ",
                "-- lockstep: allow nondeterministic-dml, scan-under-lock\nINSERT INTO "
                    + spelled
                    + " (name, batch, migration_time)\nVALUES ",
                ";"));
  }

  @Override
  public String fileName(HistoryRow row, List<String> printed) {
    return row.name().replaceFirst("\\.\\w+$", "");
  }
}
