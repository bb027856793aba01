package dev.lockstep.hazard;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What earlier statements and files have shown about the schema. */
final class KnownSchema {
  /** {@code columns} has an expression's first word in place of a column. */
  record Index(String table, List<String> columns) {}

  /** Tables and views that a statement has created, as opposed to only naming them. */
  final Set<String> relations = new HashSet<>();

  final Map<String, Index> indexes = new HashMap<>();
  final Set<String> constrainedDomains = new HashSet<>();

  /** Whether each function, by its bare name, is volatile. */
  final Map<String, Boolean> functions = new HashMap<>();

  private final Map<String, KnownTable> tables = new HashMap<>();

  KnownTable table(String name) {
    return tables.computeIfAbsent(name, unknown -> new KnownTable());
  }

  void drop(String relation) {
    relations.remove(relation);
    tables.remove(relation);
    indexes.values().removeIf(index -> index.table().equals(relation));
    detach(relation);
  }

  void detach(String partition) {
    tables.values().stream()
        .filter(table -> partition.equals(table.defaultPartition))
        .forEach(table -> table.defaultPartition = null);
  }

  void rename(String relation, String renamed) {
    KnownTable table = table(relation);
    indexes.replaceAll(
        (name, index) ->
            index.table().equals(relation) ? new Index(renamed, index.columns()) : index);
    drop(relation);
    relations.add(renamed);
    tables.put(renamed, table);
  }

  /** A name that cannot be qualified, such as a new index's, in the schema of another. */
  static String beside(String other, String name) {
    return other.substring(0, other.lastIndexOf('.') + 1) + name;
  }
}
