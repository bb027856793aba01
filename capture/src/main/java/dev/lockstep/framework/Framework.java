package dev.lockstep.framework;

import dev.lockstep.connection.Db;
import dev.lockstep.sql.ClientSql;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Expression;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.Sql;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A framework that has a history table in the scratch database. It says what becomes of the
 * statements about its tables.
 */
public abstract class Framework {
  /** The clock differs between nodes, and so do the rows that the framework itself would write. */
  static final String MAY_READ_CLOCK = "-- lockstep: allow nondeterministic-dml\n";

  /** A framework's own tables are small, but a plan cannot know that. */
  static final String MAY_SCAN = "-- lockstep: allow scan-under-lock\n";

  public final String title;

  /** The name of its history table, without the schema. */
  public final String table;

  Framework(String title, String table) {
    this.title = title;
    this.table = table;
  }

  /** The tables of which it needs the rows, to see what is pending. */
  public List<String> tables() {
    return List.of(table);
  }

  /** The tables whose rows the files do not make as the framework does. */
  public List<String> notReproduced() {
    return List.of();
  }

  /** Whether rows that it writes with nothing in between belong to one migration. */
  public boolean squashes() {
    return false;
  }

  /** The columns of its history table that name a migration. */
  abstract List<String> key();

  /** The migrations that a statement records as applied. */
  public List<HistoryRow> recordedBy(Sql sql) {
    return spelledIn(sql).stream()
        .flatMap(
            spelled ->
                ClientSql.insertedRows(sql).stream()
                    .flatMap(row -> keyOf(row).stream())
                    .map(key -> row(spelled, key)))
        .toList();
  }

  /** What a file is named after. {@code printed} is the command's output. */
  public String fileName(HistoryRow row, List<String> printed) {
    return row.name();
  }

  /**
   * The same statements, of which those about its tables have their parts. {@code db} is as they
   * have left it.
   */
  public List<Observed> adapt(List<Observed> statements, Db db) throws SQLException {
    List<Observed> adapted = new ArrayList<>();
    List<HistoryRow> applied = appliedBefore(statements, db);
    for (Observed each : statements) {
      List<HistoryRow> rows = recordedBy(each.sql());
      if (!rows.isEmpty()) {
        adapted.add(each.recording(rows, guard(each, rows, applied) + "\n" + record(each, rows)));
        applied.addAll(each.isCommitted() ? rows : List.of());
      } else if (each.part() == Observed.Part.MIGRATION && each.touchesOnly(List.of(table))) {
        adapted.add(each.writes().isEmpty() ? each.as(Observed.Part.LEFT_OUT) : otherWrite(each));
      } else {
        adapted.add(isDefinedBy(each) ? each.as(Observed.Part.BOOKKEEPING) : each);
      }
    }
    return adapted;
  }

  /** Whether the statement makes one of its tables. */
  private boolean isDefinedBy(Observed statement) {
    return statement.sql().command() instanceof Definition.CreateTable create
        && tables().contains(create.table().name().last());
  }

  /** The statement that writes these rows on a target. */
  String record(Observed statement, List<HistoryRow> rows) {
    return statement.text();
  }

  /** Of the history table, by a statement that records no migration. */
  Observed otherWrite(Observed statement) {
    return statement.is(Query.Verb.DELETE, table)
        ? statement.as(Observed.Part.OBSTACLE, goingBack())
        : statement;
  }

  /** Why a migration cannot be taken back. */
  public String goingBack() {
    return "it takes a migration out of "
        + title
        + "'s history, and captured files only go forward; write a new migration that reverses it";
  }

  /** For a framework whose statements do not show that. */
  public boolean saysThatItGoesBack(List<String> printed) {
    return false;
  }

  /** The column by which its history table is in order, if there is one. */
  Optional<String> order() {
    return Optional.of("id");
  }

  /** The migration that a target must have before this statement, if one is known. */
  Optional<HistoryRow> predecessor(Observed statement, HistoryRow row, List<HistoryRow> applied) {
    return applied.stream().reduce((earlier, later) -> later);
  }

  /** The framework has found the migration pending, and so must the file. */
  private String guard(Observed statement, List<HistoryRow> rows, List<HistoryRow> applied) {
    HistoryRow own = rows.get(rows.size() - 1);
    Map<String, String> faults = new LinkedHashMap<>();
    faults.put(own.exists(), title + " has applied " + own.name() + " here already");
    predecessor(statement, own, applied).ifPresent(before -> faults.putAll(lacking(before)));
    return MAY_SCAN + Assertion.failingIf(faults);
  }

  /** The fault of a target that does not have this row. */
  Map<String, String> lacking(HistoryRow row) {
    return Map.of("NOT " + row.exists(), title + " lacks " + row.name() + " here");
  }

  private List<HistoryRow> appliedBefore(List<Observed> statements, Db db) throws SQLException {
    List<HistoryRow> recorded =
        statements.stream().flatMap(each -> recordedBy(each.sql()).stream()).toList();
    List<HistoryRow> applied = new ArrayList<>();
    if (!recorded.isEmpty() && order().isPresent()) {
      String spelled = recorded.get(0).table();
      String columns = key().stream().map(Name::quote).collect(Collectors.joining(", "));
      db.list(
              "SELECT ARRAY[%s]::text[] FROM %s ORDER BY %s"
                  .formatted(columns, spelled, order().get()),
              row -> Db.array(row, 1))
          .forEach(values -> applied.add(row(spelled, values)));
      recorded.forEach(row -> applied.removeIf(row::isSameAs));
    }
    return applied;
  }

  HistoryRow row(String spelled, List<String> values) {
    return new HistoryRow(
        this,
        String.join(".", values),
        spelled,
        IntStream.range(0, values.size())
            .boxed()
            .collect(Collectors.toMap(key()::get, values::get)));
  }

  private Optional<List<String>> keyOf(Map<String, Expression> row) {
    List<String> values =
        key().stream()
            .flatMap(column -> Stream.ofNullable(row.get(column)))
            .flatMap(value -> value.literals().stream().limit(1))
            .toList();
    return values.size() == key().size() ? Optional.of(values) : Optional.empty();
  }

  /** The history table as the statement spells it, if it writes to it. */
  Optional<String> spelledIn(Sql sql) {
    return sql.effects().writes().stream()
        .filter(name -> name.last().equals(table))
        .map(Name::quoted)
        .findFirst();
  }

  /** The id, followed by the words that the command has printed about it in the pattern's group. */
  static String titled(String id, Pattern about, List<String> printed) {
    return printed.stream()
        .map(about::matcher)
        .filter(Matcher::find)
        .findFirst()
        .map(
            found ->
                id
                    + "_"
                    + found
                        .group(1)
                        .replaceAll("(?<=[a-z0-9])(?=[A-Z])", "_")
                        .toLowerCase(Locale.ROOT))
        .orElse(id);
  }
}
