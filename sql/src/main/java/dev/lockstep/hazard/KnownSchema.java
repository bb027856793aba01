package dev.lockstep.hazard;

import dev.lockstep.sql.Name;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What earlier statements and files have shown about the schema. A name without a schema is taken
 * to be in the first of the search path, which only a node could prove.
 */
final class KnownSchema {
  /** {@code columns} has an empty name for each expression. */
  record Index(Name table, List<String> columns) {}

  private static final String USUAL = "public";

  /** Whether each function, by its bare name, is volatile. */
  final Map<String, Boolean> functions = new HashMap<>();

  /** Tables and views that a statement has created, as opposed to only naming them. */
  private final Set<Name> relations = new HashSet<>();

  private final Set<Name> constrainedDomains = new HashSet<>();
  private final Map<Name, Index> indexes = new HashMap<>();
  private final Map<Name, KnownTable> tables = new HashMap<>();
  private String current = USUAL;

  /** With its schema. */
  Name resolve(Name name) {
    return Name.of(name.schema().orElse(current), name.last());
  }

  /** No values reset it. */
  void setSearchPath(List<String> values) {
    current =
        values.stream()
            .flatMap(value -> Stream.of(value.split(",", -1)))
            .map(schema -> schema.strip().replace("\"", ""))
            .filter(schema -> !Set.of("", "$user", "pg_catalog").contains(schema))
            .findFirst()
            .orElse(USUAL);
  }

  KnownTable table(Name name) {
    return tables.computeIfAbsent(resolve(name), unknown -> new KnownTable());
  }

  boolean has(Name relation) {
    return relations.contains(resolve(relation));
  }

  void create(Name relation) {
    relations.add(resolve(relation));
  }

  void constrain(Name domain) {
    constrainedDomains.add(resolve(domain));
  }

  boolean isConstrainedDomain(Name type) {
    return constrainedDomains.contains(resolve(type));
  }

  Optional<Index> index(Name name) {
    return Optional.ofNullable(indexes.get(resolve(name)));
  }

  void putIndex(Name name, Name table, List<String> columns) {
    indexes.put(resolve(name), new Index(resolve(table), columns));
  }

  Optional<Index> removeIndex(Name name) {
    return Optional.ofNullable(indexes.remove(resolve(name)));
  }

  void drop(Name name) {
    Name relation = resolve(name);
    relations.remove(relation);
    if (tables.remove(relation) != null) {
      indexes.values().removeIf(index -> index.table().equals(relation));
      detach(relation);
    }
  }

  void detach(Name partition) {
    tables.values().stream()
        .filter(table -> resolve(partition).equals(table.defaultPartition))
        .forEach(table -> table.defaultPartition = null);
  }

  void rename(Name relation, Name renamed) {
    KnownTable table = table(relation);
    indexes.replaceAll(
        (name, index) ->
            index.table().equals(resolve(relation))
                ? new Index(resolve(renamed), index.columns())
                : index);
    drop(relation);
    create(renamed);
    tables.put(resolve(renamed), table);
  }
}
