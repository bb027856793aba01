package dev.lockstep.plan;

import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.Alteration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Reads the statements that can go online. One with anything that it does not know is not read at
 * all.
 */
final class Alterations {
  /**
   * PostgreSQL drops first, and adds constraints last. Its order decides the names that it chooses.
   */
  private static final List<ActionKind> PASSES =
      List.of(ActionKind.ADD_COLUMN, ActionKind.RETYPE, ActionKind.NOT_NULL);

  private Alterations() {}

  static Optional<Alteration> read(Sql sql) {
    if (sql.find("u", "&") >= 0) {
      return Optional.empty();
    }
    if (sql.is(0, "alter", "table")) {
      return alterTable(sql);
    }
    if (sql.is(0, "create", "index") || sql.is(0, "create", "unique", "index")) {
      return createIndex(sql);
    }
    return sql.is(0, "update") ? update(sql) : Optional.empty();
  }

  private static Optional<Alteration> alterTable(Sql sql) {
    int table = sql.past(sql.past(2, "if", "exists"), "only");
    List<Action> actions = new ArrayList<>();
    for (Sql clause : sql.from(sql.afterQualifiedName(table)).split(",")) {
      List<Action> read = Clauses.read(clause);
      if (read.isEmpty()) {
        return Optional.empty();
      }
      actions.addAll(read);
    }
    actions.sort(Comparator.comparingInt(Alterations::pass));
    return actions.isEmpty() || sql.is(sql.size() - 1, ",")
        ? Optional.empty()
        : Optional.of(of(sql, table, actions));
  }

  private static int pass(Action action) {
    if (action.getKind() == ActionKind.AS_WRITTEN && action.getWords().contains("drop")) {
      return -1;
    }
    if (action.getKind() == ActionKind.UNIQUE || action.getKind() == ActionKind.PRIMARY_KEY) {
      return PASSES.size();
    }
    return PASSES.contains(action.getKind()) ? PASSES.indexOf(action.getKind()) : PASSES.size() + 1;
  }

  private static Optional<Alteration> createIndex(Sql sql) {
    int afterHead = sql.past(sql.find("index") + 1, "concurrently");
    int name = sql.past(afterHead, "if", "not", "exists");
    int on = sql.is(name, "on") ? name : name + 1;
    int table = sql.past(on + 1, "only");
    Sql definition = sql.from(sql.afterQualifiedName(table));
    if (!sql.isName(name)
        || !sql.is(on, "on")
        || !definition.isAny(0, "(", "using")
        || (on == name && name > afterHead)) {
      return Optional.empty();
    }
    Action index =
        Clauses.withMentions(
            sql.is(1, "unique") ? ActionKind.UNIQUE_INDEX : ActionKind.INDEX, definition);
    index.setName(on == name ? "" : sql.value(name));
    index.setConditional(name > afterHead);
    return Optional.of(of(sql, table, List.of(index)));
  }

  /** Only one in which each row's new values follow from that row alone. */
  private static Optional<Alteration> update(Sql sql) {
    int table = sql.past(1, "only");
    int afterTable = sql.afterQualifiedName(table);
    int set = sql.findOutside("set");
    int alias = set == afterTable ? afterTable - 1 : sql.past(afterTable, "as");
    if (afterTable < 0 || set != alias + 1 || sql.says("returning") || sql.says("current", "of")) {
      return Optional.empty();
    }
    int where = sql.says("where") ? sql.findOutside("where") : sql.size();
    Sql body = sql.from(set + 1);
    if (!readsOneRow(body, sql.value(alias)) || where == sql.size() - 1) {
      return Optional.empty();
    }
    Action fill = Clauses.action(ActionKind.FILL, body);
    fill.setName(sql.value(alias));
    fill.setText(sql.from(where + 1).text());
    for (Sql assignment : sql.slice(set + 1, where).split(",")) {
      if (!assignment.isName(0)
          || !assignment.is(1, "=")
          || assignment.size() < 3
          || assignment.is(2, "default")) {
        return Optional.empty();
      }
      fill.getColumns().add(assignment.value(0));
      fill.getExpressions().add(assignment.from(2).text());
    }
    return fill.getColumns().isEmpty()
        ? Optional.empty()
        : Optional.of(of(sql, table, List.of(fill)));
  }

  /** It has no query, no other table, no system column, and does not take the row as a whole. */
  static boolean readsOneRow(Sql expressions, String table) {
    return IntStream.range(0, expressions.size())
        .noneMatch(
            i ->
                expressions.isAny(
                        i,
                        "select",
                        "table",
                        "values",
                        "ctid",
                        "tableoid",
                        "xmin",
                        "xmax",
                        "cmin",
                        "cmax")
                    || (expressions.isOutside(i, "from") && !expressions.is(i - 1, "distinct"))
                    || (expressions.isName(i)
                        && expressions.value(i).equals(table)
                        && (expressions.is(i - 1, ".")
                            || !expressions.is(i + 1, ".")
                            || expressions.is(i + 2, "*"))));
  }

  private static Alteration of(Sql sql, int table, List<Action> actions) {
    return new Alteration(
        sql.spelledName(table), sql.is(table - 1, "only"), new ArrayList<>(actions), false);
  }
}
