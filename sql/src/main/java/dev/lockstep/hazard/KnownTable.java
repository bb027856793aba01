package dev.lockstep.hazard;

import dev.lockstep.sql.Bounds;
import dev.lockstep.sql.Column;
import dev.lockstep.sql.Constraint;
import dev.lockstep.sql.Expression;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.Term;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What earlier statements have shown about a table. What they have not shown is taken for absent.
 */
final class KnownTable {
  /** {@code terms} are the names and literals of its expression. */
  record Check(Set<String> provesNotNull, Set<String> terms, boolean valid) {}

  final Set<String> notNull = new HashSet<>();
  final Map<String, Check> checks = new HashMap<>();

  /**
   * Sets of columns that identify one row. Of a table whose definition is not known, id is taken
   * for one.
   */
  final Set<Set<String>> keys = new HashSet<>(Set.of(Set.of("id")));

  /** Those that every UPDATE fires, and whether each is enabled. */
  final Map<String, Boolean> triggers = new HashMap<>();

  boolean partitioned;
  @Nullable Name defaultPartition;

  boolean excludesNulls(String column) {
    return notNull.contains(column)
        || checks.values().stream()
            .anyMatch(check -> check.valid() && check.provesNotNull().contains(column));
  }

  /**
   * Whether a valid check names every value of a partition's bounds, and so probably implies them.
   */
  boolean hasCheckOn(Bounds bounds) {
    return !bounds.values().isEmpty()
        && checks.values().stream()
            .anyMatch(
                check ->
                    check.valid()
                        && bounds.values().stream()
                            .map(KnownTable::withoutMidnight)
                            .allMatch(
                                value ->
                                    check.terms().stream()
                                        .map(KnownTable::withoutMidnight)
                                        .anyMatch(value::equals)));
  }

  /** PostgreSQL prints a date with a time where its column has one. */
  private static String withoutMidnight(String literal) {
    return literal.replaceFirst(" 00:00:00([+-][\\d:]+)?$", "");
  }

  void define(Name table, Column column) {
    if (column.source() == Column.Source.SEQUENCE || column.has(Constraint.Type.NOT_NULL)) {
      notNull.add(column.name());
    }
    column.constraints().stream()
        .filter(each -> each.type() != Constraint.Type.NOT_NULL)
        .forEach(each -> define(table, each));
  }

  void define(Name table, Constraint constraint) {
    List<String> columns = constraint.columns();
    Expression check = constraint.check();
    if (check != null) {
      Set<String> proved =
          check.terms().stream()
              .filter(term -> term.form() == Term.Form.IS_NOT_NULL)
              .map(Term::column)
              .collect(Collectors.toSet());
      Set<String> terms = new HashSet<>(check.names());
      terms.addAll(check.literals());
      // PostgreSQL names a check on one column after that column.
      put(
          constraint,
          table.last() + "_" + check.names().stream().findFirst().orElse("") + "_check",
          new Check(proved, terms, constraint.valid()));
    } else if (constraint.type() == Constraint.Type.NOT_NULL) {
      put(
          constraint,
          table.last() + "_" + columns.get(0) + "_not_null",
          new Check(Set.copyOf(columns), Set.copyOf(columns), constraint.valid()));
    } else if (constraint.isKey()) {
      notNull.addAll(constraint.type() == Constraint.Type.PRIMARY_KEY ? columns : List.of());
      addKey(columns);
    }
  }

  void addKey(List<String> columns) {
    if (!columns.isEmpty() && !columns.contains("")) {
      keys.add(Set.copyOf(columns));
    }
  }

  private void put(Constraint constraint, String chosenName, Check check) {
    checks.put(constraint.name().isEmpty() ? chosenName : constraint.name(), check);
  }

  /** {@code words} are those of a clause that may enable or disable a trigger. */
  void switchTriggers(List<String> words) {
    if (words.size() > 2 && words.get(words.size() - 2).equals("trigger")) {
      String which = words.get(words.size() - 1);
      triggers.replaceAll(
          (name, enabled) ->
              List.of(name, "all", "user").contains(which)
                  ? words.get(0).equals("enable") && !words.get(1).equals("replica")
                  : enabled);
    }
  }

  void validate(String name) {
    checks.computeIfPresent(
        name, (same, check) -> new Check(check.provesNotNull(), check.terms(), true));
  }

  void dropColumn(String column) {
    notNull.remove(column);
    keys.removeIf(key -> key.contains(column));
    checks.values().removeIf(check -> check.terms().contains(column));
  }

  void renameColumn(String column, String renamed) {
    boolean proved = excludesNulls(column);
    List<List<String>> renamedKeys =
        keys.stream()
            .map(key -> key.stream().map(each -> each.equals(column) ? renamed : each).toList())
            .toList();
    dropColumn(column);
    notNull.addAll(proved ? Set.of(renamed) : Set.of());
    renamedKeys.forEach(this::addKey);
  }
}
