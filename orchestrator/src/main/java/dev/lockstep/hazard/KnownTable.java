package dev.lockstep.hazard;

import dev.lockstep.plan.Sql;
import dev.lockstep.plan.Token;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What earlier statements have shown about a table. What they have not shown is taken for absent.
 */
final class KnownTable {
  /** {@code terms} are the names and literals of its expression. */
  record Check(Set<String> provesNotNull, Set<String> terms, boolean valid) {}

  final Set<String> notNull = new HashSet<>();
  final Map<String, Check> checks = new HashMap<>();

  /** Columns that identify one row. */
  final Set<String> keys = new HashSet<>(Set.of("id"));

  boolean partitioned;
  @Nullable String defaultPartition;

  boolean excludesNulls(String column) {
    return notNull.contains(column)
        || checks.values().stream()
            .anyMatch(check -> check.valid() && check.provesNotNull().contains(column));
  }

  /**
   * Whether a valid check names every value of a partition's bounds, and so probably implies them.
   */
  boolean hasCheckOn(Sql bounds) {
    List<String> values =
        IntStream.range(0, bounds.size())
            .filter(i -> isLiteral(bounds, i))
            .mapToObj(bounds::value)
            .toList();
    return !values.isEmpty()
        && checks.values().stream()
            .anyMatch(check -> check.valid() && check.terms().containsAll(values));
  }

  /** A column's or a constraint's definition, as in CREATE TABLE or after ADD. */
  void define(String table, Sql definition) {
    int kind = definition.is(0, "constraint") ? 2 : 0;
    String name = kind == 0 ? "" : definition.value(1);
    boolean valid = !definition.says("not", "valid");
    if (definition.is(kind, "check")) {
      addCheck(table, name, definition.inside(kind + 1), valid);
    } else if (definition.is(kind, "not", "null")) {
      String column = definition.value(kind + 2);
      checks.put(
          name.isEmpty() ? bare(table) + "_" + column + "_not_null" : name,
          new Check(Set.of(column), Set.of(column), valid));
    } else if (definition.isAny(kind, "primary", "unique")) {
      List<String> columns =
          definition.inside(definition.find("(")).split(",").stream()
              .map(column -> column.value(0))
              .toList();
      notNull.addAll(definition.is(kind, "primary") ? columns : List.of());
      keys.addAll(columns.size() == 1 ? columns : List.of());
    } else if (!isConstraint(definition)) {
      String column = definition.value(0);
      if (definition.says("not", "null")
          || definition.says("primary", "key")
          || Columns.isNumbered(definition)) {
        notNull.add(column);
      }
      if (definition.says("primary", "key") || definition.says("unique")) {
        keys.add(column);
      }
    }
  }

  static boolean isConstraint(Sql definition) {
    return definition.isAny(0, "constraint", "check", "foreign", "unique", "primary", "not")
        || (definition.is(0, "exclude") && definition.isAny(1, "using", "("));
  }

  void validate(String name) {
    checks.computeIfPresent(
        name, (same, check) -> new Check(check.provesNotNull(), check.terms(), true));
  }

  void dropColumn(String column) {
    notNull.remove(column);
    keys.remove(column);
    checks.values().removeIf(check -> check.terms().contains(column));
  }

  void renameColumn(String column, String renamed) {
    boolean proved = excludesNulls(column);
    boolean key = keys.contains(column);
    dropColumn(column);
    notNull.addAll(proved ? Set.of(renamed) : Set.of());
    keys.addAll(key ? Set.of(renamed) : Set.of());
  }

  private void addCheck(String table, String name, Sql expression, boolean valid) {
    Set<String> proved = provedBy(expression, 0);
    Set<String> terms =
        IntStream.range(0, expression.size())
            .mapToObj(expression::value)
            .collect(Collectors.toSet());
    // PostgreSQL names a check on one column after that column.
    String column =
        IntStream.range(0, expression.size())
            .filter(expression::isName)
            .mapToObj(expression::value)
            .findFirst()
            .orElse("");
    checks.put(
        name.isEmpty() ? bare(table) + "_" + column + "_check" : name,
        new Check(proved, terms, valid));
  }

  private static Set<String> provedBy(Sql expression, int nesting) {
    Set<String> proved = new HashSet<>();
    for (Sql term :
        expression.says("or") || expression.says("case") || nesting > 10
            ? List.<Sql>of()
            : expression.split("and")) {
      if (term.size() == 4 && term.is(1, "is", "not", "null")) {
        proved.add(term.value(0));
      } else if (term.inside(0).size() == term.size() - 2) {
        proved.addAll(provedBy(term.inside(0), nesting + 1));
      }
    }
    return proved;
  }

  static boolean isLiteral(Sql sql, int position) {
    return sql.has(position, Token.Type.STRING)
        || (sql.has(position, Token.Type.OTHER)
            && Character.isDigit(sql.value(position).charAt(0)));
  }

  private static String bare(String table) {
    return table.substring(table.lastIndexOf('.') + 1);
  }
}
