package dev.lockstep.framework;

import dev.lockstep.input.Quoting;
import dev.lockstep.sql.Name;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * A migration, as its framework's history table has it.
 *
 * @param name what the framework calls the migration
 * @param table as a statement spells it
 * @param key the columns and values by which its row is found
 */
public record HistoryRow(Framework framework, String name, String table, Map<String, String> key) {
  /** A condition in SQL. */
  public String exists() {
    return key.entrySet().stream()
        .sorted(Map.Entry.comparingByKey())
        .map(each -> Name.quote(each.getKey()) + " = " + Quoting.literal(each.getValue()))
        .collect(Collectors.joining(" AND ", "EXISTS (SELECT FROM " + table + " WHERE ", ")"));
  }

  public boolean isSameAs(HistoryRow other) {
    return framework.table.equals(other.framework.table) && key.equals(other.key);
  }
}
