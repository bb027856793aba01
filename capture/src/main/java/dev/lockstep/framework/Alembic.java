package dev.lockstep.framework;

import dev.lockstep.connection.Db;
import dev.lockstep.input.Quoting;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.Sql;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * Alembic keeps only the newest revision of each branch. It updates that row, or deletes it where
 * branches meet.
 */
final class Alembic extends Framework {
  Alembic(String table) {
    super("Alembic", table);
  }

  @Override
  List<String> key() {
    return List.of("version_num");
  }

  @Override
  Optional<String> order() {
    return Optional.empty();
  }

  @Override
  public List<HistoryRow> recordedBy(Sql sql) {
    List<HistoryRow> named = named(sql);
    return sql.command() instanceof Query query
            && query.verb() == Query.Verb.UPDATE
            && named.size() == 2
        ? named.subList(0, 1)
        : super.recordedBy(sql);
  }

  /** The revisions in a write of the history table. An update has the new one first. */
  private List<HistoryRow> named(Sql sql) {
    return spelledIn(sql).stream()
        .flatMap(spelled -> sql.literals().map(revision -> row(spelled, List.of(revision))))
        .toList();
  }

  @Override
  Optional<HistoryRow> predecessor(Observed statement, HistoryRow row, List<HistoryRow> applied) {
    return statement.is(Query.Verb.UPDATE, table)
        ? Optional.of(named(statement.sql()).get(1))
        : Optional.empty();
  }

  @Override
  String record(Observed statement, List<HistoryRow> rows) {
    return statement.is(Query.Verb.UPDATE, table)
        ? ofOneRow(statement)
        : "INSERT INTO "
            + rows.get(0).table()
            + " (version_num) VALUES ("
            + Quoting.literal(rows.get(0).name())
            + ");";
  }

  @Override
  public boolean saysThatItGoesBack(List<String> printed) {
    return printed.stream().anyMatch(line -> line.contains("Running downgrade "));
  }

  /**
   * Where branches meet, an update follows the delete. Without one, a branch's first revision is
   * taken back.
   */
  @Override
  public List<Observed> adapt(List<Observed> statements, Db db) throws SQLException {
    List<Observed> adapted = super.adapt(statements, db);
    for (int i = adapted.size() - 1; i >= 0 && adapted.get(i).records().isEmpty(); i--) {
      if (adapted.get(i).is(Query.Verb.DELETE, table)) {
        adapted.set(i, super.otherWrite(adapted.get(i)));
      }
    }
    return adapted;
  }

  @Override
  Observed otherWrite(Observed statement) {
    List<HistoryRow> named = named(statement.sql());
    return !statement.is(Query.Verb.DELETE, table) || named.size() != 1
        ? super.otherWrite(statement)
        : statement.as(
            Observed.Part.BOOKKEEPING,
            MAY_SCAN + Assertion.failingIf(lacking(named.get(0))) + "\n" + ofOneRow(statement));
  }

  /** A plan does not know the table's key unless a file has made the table. */
  private static String ofOneRow(Observed write) {
    return "-- lockstep: allow whole-table-update, scan-under-lock\n" + write.text();
  }

  @Override
  public String fileName(HistoryRow row, List<String> printed) {
    return titled(
        row.name(),
        Pattern.compile(
            "Running upgrade .*-> " + Pattern.quote(row.name()) + "(?: \\(.*?\\))?, (.+)"),
        printed);
  }
}
