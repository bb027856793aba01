package dev.lockstep.backfill;

import dev.lockstep.catalog.CatalogQueries;
import dev.lockstep.connection.Db;
import dev.lockstep.connection.Replies;
import dev.lockstep.input.Texts;
import dev.lockstep.operation.Table;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The columns in whose order a backfill meets a table's rows. A value of it is the text of each
 * column, and the empty list stands before the first.
 */
record Key(List<Column> columns) {
  private static final String FIND = CatalogQueries.resource(Key.class, "key.sql");

  /**
   * Under these, a value's text means the same value under any settings. They end with the query.
   */
  private static final String PINNED =
      "SELECT pg_catalog.set_config('extra_float_digits', '3', true), pg_catalog.set_config('intervalstyle', 'iso_8601', true)";

  /** In the order of a B-tree's strategies. */
  private enum Test {
    BELOW,
    UP_TO,
    EQUAL,
    FROM,
    ABOVE
  }

  /** Its operators are those of its index, which the search path might not find. */
  record Column(
      String name, String type, String collation, boolean generated, List<String> operators) {
    private String of(String table) {
      return "(" + Db.name(table) + "." + Db.name(name) + "::" + type + collation + ")";
    }

    private String value(String text) {
      return Db.literal(text) + "::" + type;
    }

    @SuppressWarnings("EnumOrdinal")
    private String operator(Test test) {
      return operators.get(test.ordinal());
    }

    private String test(String table, Test test, String text) {
      return of(table) + " " + operator(test) + " " + value(text);
    }
  }

  /** {@code members} are all tables that hold its rows. */
  static Optional<Key> of(Db db, Table table, long[] members) throws SQLException {
    return Optional.of(
            db.list(
                FIND,
                row ->
                    new Column(
                        row.getString(1),
                        row.getString(2),
                        row.getString(3),
                        row.getBoolean(4),
                        Db.array(row, 5)),
                table.oid(),
                members))
        .filter(found -> !found.isEmpty())
        .map(Key::new);
  }

  List<String> names() {
    return columns.stream().map(Column::name).toList();
  }

  /** As PostgreSQL names a row in its errors. */
  String describe(List<String> value) {
    return "("
        + String.join(", ", names())
        + ")=("
        + Texts.clip(String.join(", ", value), 200)
        + ")";
  }

  /**
   * The value that is so many rows after another, if there is one. {@code from} is the table as
   * FROM takes it, and {@code patience} the milliseconds to wait for its lock.
   */
  Optional<List<String>> after(Db db, int patience, String from, List<String> last, long rows)
      throws SQLException {
    String order =
        columns.stream()
            .map(column -> column.of("t") + " USING " + column.operator(Test.BELOW))
            .collect(Collectors.joining(", "));
    String found =
        "SELECT "
            + columns.stream()
                .map(column -> Db.name(column.name()))
                .distinct()
                .collect(Collectors.joining(", "))
            + rowsAfter(from, last)
            + " ORDER BY "
            + order
            + " OFFSET "
            + (rows - 1)
            + " LIMIT 1";
    Replies replies = new Replies();
    db.send(
        List.of(
            PINNED + ", pg_catalog.set_config('lock_timeout', '" + patience + "', true)",
            "SELECT pg_catalog.unnest(ARRAY["
                + columns.stream()
                    .map(column -> "pg_catalog.format('%s', " + Db.name(column.name()) + ")")
                    .collect(Collectors.joining(", "))
                + "]) FROM ("
                + found
                + ") found"),
        replies);
    return Optional.of(replies.texts()).filter(value -> !value.isEmpty());
  }

  /** How many rows follow a value, up to a limit. */
  int countAfter(Db db, String from, List<String> last, int limit) throws SQLException {
    Replies replies = new Replies();
    db.send(
        List.of(
            "SELECT pg_catalog.count(*) FROM (SELECT"
                + rowsAfter(from, last)
                + " LIMIT "
                + limit
                + ") rest"),
        replies);
    return Integer.parseInt(replies.texts().get(0));
  }

  /**
   * The condition for the rows after one value, and up to another. An index scan ends, and
   * partitions are left out, only by a test of a single column.
   */
  String between(String table, List<String> low, List<String> high) {
    List<String> tests = new ArrayList<>();
    int first = 0;
    for (;
        !low.isEmpty() && first < columns.size() - 1 && low.get(first).equals(high.get(first));
        first++) {
      tests.add(columns.get(first).test(table, Test.EQUAL, low.get(first)));
    }
    if (!low.isEmpty()) {
      tests.add(compare(table, first, Test.ABOVE, low));
    }
    tests.add(compare(table, first, Test.UP_TO, high));
    return String.join(" AND ", tests);
  }

  private String rowsAfter(String from, List<String> last) {
    return " FROM "
        + from
        + " t"
        + (last.isEmpty() ? "" : " WHERE " + compare("t", 0, Test.ABOVE, last));
  }

  /** Of the columns from one on. A comparison of rows has one operator for all of them. */
  private String compare(String table, int first, Test test, List<String> value) {
    Column column = columns.get(first);
    List<Column> rest = columns.subList(first, columns.size());
    if (rest.size() == 1) {
      return column.test(table, test, value.get(first));
    }
    String bound =
        column.test(table, test == Test.ABOVE ? Test.FROM : Test.UP_TO, value.get(first));
    if (rest.stream().allMatch(other -> other.operators().equals(column.operators()))) {
      return bound
          + " AND "
          + rest.stream().map(each -> each.of(table)).collect(Collectors.joining(", ", "(", ") "))
          + column.operator(test)
          + IntStream.range(first, columns.size())
              .mapToObj(i -> columns.get(i).value(value.get(i)))
              .collect(Collectors.joining(", ", " (", ")"));
    }
    return bound
        + " AND ("
        + column.test(table, test == Test.ABOVE ? Test.ABOVE : Test.BELOW, value.get(first))
        + " OR "
        + compare(table, first + 1, test, value)
        + ")";
  }
}
