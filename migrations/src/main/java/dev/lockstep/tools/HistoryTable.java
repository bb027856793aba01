package dev.lockstep.tools;

import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A table on one node in which some tool may keep its history. It is {@code current} if its schema
 * is the first of the search path, and {@code named} if a flag or the node's URL points to it. A
 * row lacks its null columns.
 */
public record HistoryTable(
    String schema,
    String name,
    boolean current,
    boolean named,
    Set<String> columns,
    List<Row> rows,
    @Nullable String problem) {
  public record Row(Map<String, String> values) {
    boolean has(String column) {
      return values.containsKey(column);
    }

    String text(String column) {
      return values.getOrDefault(column, "");
    }

    long number(String column) {
      return text(column).matches("-?\\d{1,18}") ? Long.parseLong(text(column)) : 0;
    }

    boolean is(String column, boolean value) {
      return text(column).equals(Boolean.toString(value));
    }
  }

  boolean has(String... wanted) {
    return columns.containsAll(List.of(wanted));
  }

  /** Rows in the order of a numeric column. */
  List<Row> by(String column) {
    return rows.stream().sorted(Comparator.comparingLong(row -> row.number(column))).toList();
  }

  @Override
  public String toString() {
    return schema + "." + name;
  }
}
