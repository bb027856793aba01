package dev.lockstep.tools;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Comparator;
import java.util.List;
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
    List<JsonNode> rows,
    @Nullable String problem) {
  boolean has(String... wanted) {
    return columns.containsAll(List.of(wanted));
  }

  /** Rows in the order of a numeric column. */
  List<JsonNode> by(String column) {
    return rows.stream()
        .sorted(Comparator.comparingLong(row -> row.path(column).asLong()))
        .toList();
  }

  @Override
  public String toString() {
    return schema + "." + name;
  }
}
