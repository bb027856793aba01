package dev.lockstep.plan;

import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.Alteration;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Expression;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.ObjectKind;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.Relation;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A statement that can go online, as the actions that a worker stages. */
record Actions(Relation table, List<Part> parts) {
  /**
   * An action, with what the planner must know about it.
   *
   * @param first whether PostgreSQL takes it with the drops
   * @param drops whether it takes a column or a constraint away
   * @param evaluates the expressions that staging would compute
   * @param columnsOnly whether it computes nothing, and has no type but PostgreSQL's own
   * @param referred the table of a foreign key
   */
  record Part(
      Action action,
      boolean first,
      boolean drops,
      List<Expression> evaluates,
      List<Name> calls,
      boolean columnsOnly,
      @Nullable Name referred) {
    Part(Action action) {
      this(action, false, false);
    }

    Part(Action action, boolean first, boolean drops) {
      this(action, first, drops, List.of(), List.of(), true, null);
    }

    Part(Action action, List<Expression> evaluates, boolean columnsOnly) {
      this(
          action,
          false,
          false,
          evaluates,
          evaluates.stream().flatMap(each -> each.calls().stream()).toList(),
          columnsOnly,
          null);
    }
  }

  /**
   * PostgreSQL drops first, and adds constraints last. Its order decides the names that it chooses.
   */
  private static final List<ActionKind> PASSES =
      List.of(ActionKind.ADD_COLUMN, ActionKind.RETYPE, ActionKind.NOT_NULL);

  /** Empty if any part of it cannot be in an online statement. */
  static Optional<Actions> of(Command command) {
    if (command instanceof Definition.AlterTable alter && alter.kind() == ObjectKind.TABLE) {
      List<List<Part>> clauses = alter.clauses().stream().map(ClauseActions::of).toList();
      return clauses.contains(List.of())
          ? Optional.empty()
          : Optional.of(
              new Actions(
                  alter.table(),
                  clauses.stream()
                      .flatMap(List::stream)
                      .sorted(Comparator.comparingInt(Actions::pass))
                      .toList()));
    } else if (command instanceof Definition.CreateIndex index) {
      Action action =
          withMentions(
              index.unique() ? ActionKind.UNIQUE_INDEX : ActionKind.INDEX, index.definition());
      action.setName(index.name());
      action.setConditional(index.ifNotExists());
      boolean plain = !index.partial() && !index.columns().contains("");
      return Optional.of(
          new Actions(
              index.table(),
              List.of(
                  new Part(
                      action,
                      false,
                      false,
                      List.of(index.definition()),
                      index.calls(),
                      plain,
                      null))));
    }
    return command instanceof Query query
            && query.verb() == Query.Verb.UPDATE
            && query.writes().size() == 1
            && !query.defines()
        ? fill(query.writes().get(0))
        : Optional.empty();
  }

  Alteration alteration() {
    return new Alteration(
        table.name().quoted(),
        table.only(),
        parts.stream().map(Part::action).collect(Collectors.toCollection(ArrayList::new)),
        false);
  }

  /** Only one in which each row's new values follow from that row alone. */
  private static Optional<Actions> fill(Query.Write update) {
    List<Expression> read =
        Stream.concat(
                update.assignments().stream().map(Query.Assignment::value),
                Stream.ofNullable(update.condition()))
            .toList();
    if (update.assignments().isEmpty()
        || update.joins()
        || update.returns()
        || !read.stream().allMatch(each -> each.readsOnlyColumnsOf(update.alias()))) {
      return Optional.empty();
    }
    List<String> columns = update.assignments().stream().map(Query.Assignment::column).toList();
    Expression condition = update.condition();
    Action fill =
        action(
            ActionKind.FILL,
            condition == null ? "" : condition.text(),
            Stream.concat(columns.stream(), read.stream().flatMap(each -> each.names().stream()))
                .distinct()
                .toList());
    fill.setName(update.alias());
    fill.setColumns(columns);
    fill.setExpressions(update.assignments().stream().map(each -> each.value().text()).toList());
    return Optional.of(new Actions(update.table(), List.of(new Part(fill, read, false))));
  }

  private static int pass(Part part) {
    ActionKind kind = part.action().getKind();
    if (part.first()) {
      return -1;
    }
    if (kind == ActionKind.UNIQUE || kind == ActionKind.PRIMARY_KEY) {
      return PASSES.size();
    }
    return PASSES.contains(kind) ? PASSES.indexOf(kind) : PASSES.size() + 1;
  }

  static Action action(ActionKind kind, Expression written) {
    return action(kind, written.text(), written.names());
  }

  static Action action(ActionKind kind, String text, List<String> words) {
    return new Action(
        kind, "", text, List.of(), List.of(), "", "", "", List.of(), false, false, false, false,
        words, List.of());
  }

  /** For text that a worker repeats with staged columns in it. */
  static Action withMentions(ActionKind kind, Expression written) {
    Action action = action(kind, written);
    action.setMentions(written.mentions());
    return action;
  }
}
