package dev.lockstep.framework;

import dev.lockstep.sql.ClientSql;
import dev.lockstep.sql.Expression;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.Sql;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** A tool whose history table the user has named. Its rows are written as it has sent them. */
final class OtherTool extends Framework {
  /** Where a tool keeps a migration's name, with the likeliest first. */
  private static final List<String> NAMING =
      List.of("name", "migration", "migration_name", "script", "filename", "file", "version", "id");

  OtherTool(String table) {
    super("The tool", table);
  }

  @Override
  List<String> key() {
    return List.of();
  }

  @Override
  Optional<String> order() {
    return Optional.empty();
  }

  @Override
  public List<HistoryRow> recordedBy(Sql sql) {
    return spelledIn(sql).stream()
        .flatMap(
            spelled ->
                ClientSql.insertedRows(sql).stream().flatMap(row -> named(spelled, row).stream()))
        .toList();
  }

  private Optional<HistoryRow> named(String spelled, Map<String, Expression> row) {
    return Stream.concat(NAMING.stream(), row.keySet().stream())
        .flatMap(
            column ->
                Stream.ofNullable(row.get(column))
                    .flatMap(value -> value.literals().stream().limit(1))
                    .map(name -> new HistoryRow(this, name, spelled, Map.of(column, name))))
        .findFirst();
  }

  @Override
  Observed otherWrite(Observed statement) {
    return statement.is(Query.Verb.DELETE, table)
        ? super.otherWrite(statement)
        : statement.as(Observed.Part.BOOKKEEPING);
  }

  @Override
  public String fileName(HistoryRow row, List<String> printed) {
    return row.name().replaceFirst("\\.\\p{Alpha}{1,4}$", "");
  }
}
