package dev.lockstep.scratch;

import dev.lockstep.catalog.Catalog;
import dev.lockstep.catalog.CatalogQueries;
import dev.lockstep.connection.Db;
import dev.lockstep.input.Ignored;
import dev.lockstep.schemas.Item;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The schema and the rows of the scratch database at one moment. */
public record Contents(List<Item> schema, Map<String, Rows> tables) {
  /** With the columns that hold ids, which a sequence makes or a foreign key copies. */
  private static final String TABLES =
      CatalogQueries.expand(
          """
          SELECT c.oid::regclass::text, relname, ARRAY(
            SELECT attname::text FROM pg_attribute a WHERE attrelid = c.oid AND (attidentity <> ''
              OR EXISTS (SELECT FROM pg_attrdef WHERE (adrelid, adnum) = (attrelid, attnum) AND pg_get_expr(adbin, adrelid) ~ '^nextval')
              OR EXISTS (SELECT FROM pg_constraint WHERE conrelid = attrelid AND contype = 'f' AND attnum = ANY (conkey))))
          FROM {relations} c WHERE relkind = 'r' AND pg_relation_size(c.oid) > 0
          """);

  private static final Pattern TIME =
      Pattern.compile(
          "(\\d{4}-\\d\\d-\\d\\d)(?:[ T][\\d:.]+)?|^\\d\\d:\\d\\d:\\d\\d[\\d.]*|\\b(\\d{10})(?:\\.?\\d{1,6})?\\b");

  /** Each row has its values by their columns' names. */
  public record Rows(List<Map<String, String>> rows, List<String> ids) {
    private static final Rows NONE = new Rows(List.of(), List.of());

    private Map<List<String>, Long> showing(List<String> columns) {
      return rows.stream()
          .map(row -> columns.stream().map(column -> row.getOrDefault(column, "")).toList())
          .collect(Collectors.groupingBy(row -> row, Collectors.counting()));
    }

    private Stream<String> columns() {
      return rows.stream().limit(1).flatMap(row -> row.keySet().stream());
    }
  }

  /**
   * Without the rows of the tables that have these names. It leaves the session unfit for scripts.
   */
  public static Contents read(Db db, Set<String> without) throws SQLException {
    List<Item> schema = Catalog.readWithout(new long[0], db, new Ignored(List.of()), List.of());
    record Table(String spelled, String name, List<String> ids) {}
    Map<String, Rows> tables = new TreeMap<>();
    Instant now = Instant.now();
    for (Table table :
        db.list(TABLES, row -> new Table(row.getString(1), row.getString(2), Db.array(row, 3)))) {
      if (!without.contains(table.name)) {
        String query = "TABLE ONLY " + table.spelled;
        tables.put(table.spelled, new Rows(db.list(query, row -> values(row, now)), table.ids));
      }
    }
    return new Contents(schema, tables);
  }

  private static Map<String, String> values(ResultSet row, Instant now) throws SQLException {
    Map<String, String> values = new HashMap<>();
    for (int column = 1; column <= row.getMetaData().getColumnCount(); column++) {
      String value = row.getString(column);
      values.put(
          row.getMetaData().getColumnName(column),
          value == null ? "null" : "=" + timeless(value, now));
    }
    return values;
  }

  /** Two runs read the clock at different times. */
  private static String timeless(String value, Instant now) {
    return TIME.matcher(value)
        .replaceAll(
            time ->
                (time.group(1) != null && !isToday(time.group(1), now))
                        || (time.group(2) != null
                            && Math.abs(Long.parseLong(time.group(2)) - now.getEpochSecond())
                                > 86_400)
                    ? time.group()
                    : "now");
  }

  /** Whether the text has a date that is today's in some time zone. */
  public static boolean isToday(String text, Instant now) {
    return IntStream.rangeClosed(-1, 1)
        .anyMatch(
            days ->
                text.contains(LocalDate.ofInstant(now, ZoneOffset.UTC).plusDays(days).toString()));
  }

  /**
   * The objects and tables that the other has otherwise.
   *
   * @param again what the other's statements have made a second time. A column that differs between
   *     those two is random.
   * @param idsDiffer whether ids have been drawn here that the other has not drawn
   */
  public List<String> differences(Contents other, Contents again, boolean idsDiffer) {
    List<String> differences = new ArrayList<>(Catalog.differences(schema, other.schema));
    for (String table :
        Stream.of(tables, other.tables).flatMap(all -> all.keySet().stream()).distinct().toList()) {
      Rows own = tables.getOrDefault(table, Rows.NONE);
      Rows others = other.tables.getOrDefault(table, Rows.NONE);
      Rows repeated = again.tables.getOrDefault(table, Rows.NONE);
      List<String> compared =
          own.columns()
              .filter(column -> !(idsDiffer && own.ids.contains(column)))
              .filter(
                  column ->
                      others.showing(List.of(column)).equals(repeated.showing(List.of(column))))
              .toList();
      if (!own.showing(compared).equals(others.showing(compared))) {
        differences.add("the rows of " + table);
      }
    }
    return differences;
  }
}
