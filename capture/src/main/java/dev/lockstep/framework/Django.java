package dev.lockstep.framework;

import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.Db;
import dev.lockstep.input.Quoting;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Django writes a row for each migration, in the migration's transaction or just after it. */
final class Django extends Framework {
  Django(String table) {
    super("Django", table);
  }

  @Override
  public List<String> tables() {
    return Stream.concat(Stream.of(table), ContribRows.TABLES.stream()).toList();
  }

  /** Each other migration has a transaction, even if it does nothing. */
  @Override
  public boolean squashes() {
    return true;
  }

  @Override
  List<String> key() {
    return List.of("app", "name");
  }

  @Override
  public List<Observed> adapt(List<Observed> statements, Db db) throws SQLException {
    return new ContribRows(table, db).adapt(super.adapt(statements, db));
  }

  @Override
  String record(Observed statement, List<HistoryRow> rows) {
    return rows.stream()
        .map(
            row ->
                key().stream()
                    .map(column -> Quoting.literal(requireNonNull(row.key().get(column))))
                    .collect(Collectors.joining(", ", "(", ", now())")))
        .collect(
            Collectors.joining(
                ", ",
                MAY_READ_CLOCK
                    + "INSERT INTO "
                    + rows.get(0).table()
                    + " (app, name, applied) VALUES ",
                ";"));
  }

  /** Each application has an order of its own. */
  @Override
  Optional<HistoryRow> predecessor(Observed statement, HistoryRow row, List<HistoryRow> applied) {
    return super.predecessor(
        statement,
        row,
        applied.stream()
            .filter(each -> Objects.equals(each.key().get("app"), row.key().get("app")))
            .toList());
  }
}
