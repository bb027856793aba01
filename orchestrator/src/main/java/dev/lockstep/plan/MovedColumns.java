package dev.lockstep.plan;

import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.Alteration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * An online type change moves its column to the end. A later statement that goes by position would
 * then write its values to the wrong columns.
 */
public final class MovedColumns {
  /** By the last part of their names. */
  private final Set<String> tables = new HashSet<>();

  /** Returns the columns that an online statement may move. */
  List<String> note(Alteration statement) {
    List<String> columns =
        statement.getActions().stream()
            .filter(action -> action.getKind() == ActionKind.RETYPE)
            .map(Action::getName)
            .toList();
    if (!columns.isEmpty()) {
      tables.add(OnlineOrder.lastPart(statement.getTable()));
    }
    return columns;
  }

  /** Throws {@link ScriptRefused}. */
  void check(Sql sql) {
    if (tables.isEmpty()) {
      return;
    }
    Blocks.statements(sql).forEach(this::check);
    if (sql.is(0, "alter", "table")
        && sql.says("rename", "to")
        && tables.contains(sql.value(sql.findOutside("rename") - 1))) {
      tables.add(sql.value(sql.size() - 1));
    }
    if (sql.is(0, "create", "table") && !sql.is(2, "if")) {
      tables.remove(sql.value(sql.afterQualifiedName(2) - 1));
    }
    if (sql.isAny(0, "insert", "with", "merge", "copy")) {
      positional(sql)
          .filter(tables::contains)
          .findFirst()
          .ifPresent(
              table -> {
                throw sql.refused(
                    "this goes by the order of the columns of "
                        + table
                        + ", which an online type change before it may have altered; name the columns, or apply that change without --online");
              });
    }
  }

  /**
   * The table that it writes without naming columns, and those whose columns it may copy by a star.
   */
  private static Stream<String> positional(Sql sql) {
    int into = sql.is(0, "copy") ? 0 : sql.is(0, "merge") ? 1 : sql.find("insert", "into") + 1;
    if (into == 0 && !sql.is(0, "copy")) {
      return Stream.empty();
    }
    int afterName = sql.afterQualifiedName(into + 1);
    int list =
        sql.is(0, "merge")
            ? sql.find("then", "insert") + 2
            : sql.is(afterName, "as") ? afterName + 2 : afterName;
    boolean unnamed =
        list > 1
            && !sql.is(list, "default")
            && (!sql.is(list, "(") || sql.isAny(list + 1, "select", "values", "with", "table"));
    boolean copiesRows =
        IntStream.range(into + 1, sql.size())
            .anyMatch(
                i ->
                    sql.is(i, "table")
                        || (sql.is(i, "*") && sql.isAny(i - 1, "select", "distinct", ".", ",")));
    return Stream.concat(
        unnamed ? Stream.of(sql.value(afterName - 1)) : Stream.empty(),
        copiesRows
            ? Stream.concat(
                sql.slice(0, into).names().stream(), sql.from(afterName).names().stream())
            : Stream.empty());
  }
}
