package dev.lockstep.plan;

import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.Alteration;
import dev.lockstep.sql.Clause;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Constraint;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Expression;
import dev.lockstep.sql.Maintenance;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.ObjectKind;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.Relation;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A statement that can go online, as the actions that a worker stages. */
record Actions(Relation table, List<Part> parts) {
  /**
   * An action, with what the planner must know about it.
   *
   * @param clause null unless it is one of an ALTER TABLE
   * @param evaluates the expressions that staging would compute
   * @param columnsOnly whether it computes nothing, and has no type but PostgreSQL's own
   */
  record Part(
      Action action,
      @Nullable Clause clause,
      List<Expression> evaluates,
      List<Name> calls,
      boolean columnsOnly) {
    Part(Action action, @Nullable Clause clause) {
      this(action, clause, List.of(), true);
    }

    Part(Action action, @Nullable Clause clause, List<Expression> evaluates, boolean columnsOnly) {
      this(
          action,
          clause,
          evaluates,
          evaluates.stream().flatMap(each -> each.calls().stream()).toList(),
          columnsOnly);
    }

    boolean drawsFromSequence() {
      return calls().stream().anyMatch(call -> call.last().equals("nextval"));
    }

    Stream<Constraint> constraints() {
      return clause instanceof Clause.AddColumn add
          ? add.column().constraints().stream()
          : clause instanceof Clause.AddConstraint add
              ? Stream.of(add.constraint())
              : Stream.empty();
    }

    /** The tables of its foreign keys. */
    Stream<Name> referred() {
      return constraints()
          .flatMap(constraint -> Stream.ofNullable(constraint.reference()))
          .map(Constraint.Reference::table);
    }
  }

  /**
   * PostgreSQL drops first, and adds constraints last. Its order decides the names that it chooses.
   */
  private static final List<ActionKind> PASSES =
      List.of(ActionKind.RETYPE, ActionKind.ADD_COLUMN, ActionKind.NOT_NULL);

  /** Empty if any part of it cannot be in an online statement. */
  static Optional<Actions> of(Command command) {
    if (command instanceof Definition.AlterTable alter && alter.kind() == ObjectKind.TABLE) {
      List<Part> parts =
          alter.clauses().stream()
              .flatMap(clause -> ClauseActions.of(clause).stream())
              .sorted(Comparator.comparingInt(Actions::pass))
              .toList();
      return parts.size() < alter.clauses().size()
          ? Optional.empty()
          : Optional.of(new Actions(alter.table(), parts));
    } else if (command instanceof Definition.RenamePart rename
        && rename.thing().kind() == ObjectKind.TABLE) {
      Action action = action(ActionKind.AS_WRITTEN, "", List.of());
      action.setColumns(
          rename.isConstraint() ? List.of() : List.of(rename.part(), rename.renamed()));
      return one(new Relation(rename.thing().name(), false), new Part(action, null));
    } else if (command instanceof Definition.CreateIndex index) {
      Action action =
          action(index.unique() ? ActionKind.UNIQUE_INDEX : ActionKind.INDEX, index.definition());
      action.setName(index.name());
      action.setConditional(index.ifNotExists());
      boolean plain = !index.partial() && !index.columns().contains("");
      return one(
          index.table(), new Part(action, null, List.of(index.definition()), index.calls(), plain));
    } else if (command instanceof Maintenance rewrite
        && rewrite.rewrites()
        && rewrite.verb() != Maintenance.Verb.REPACK
        && rewrite.names().size() == 1) {
      boolean clusters = rewrite.verb() == Maintenance.Verb.CLUSTER;
      Action action = action(clusters ? ActionKind.CLUSTER : ActionKind.REBUILD, "", List.of());
      action.setName(rewrite.index());
      return one(new Relation(rewrite.names().get(0), false), new Part(action, null));
    }
    return command instanceof Query query
            && query.verb() == Query.Verb.UPDATE
            && query.writes().size() == 1
            && !query.defines()
        ? fill(query.writes().get(0))
        : Optional.empty();
  }

  private static Optional<Actions> one(Relation table, Part part) {
    return Optional.of(new Actions(table, List.of(part)));
  }

  Alteration alteration() {
    return new Alteration(
        table.name().quoted(),
        table.only(),
        parts.stream().map(Part::action).toList(),
        false,
        false,
        true);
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
    fill.setSlow(update.mayReachAllRows());
    return one(update.table(), new Part(fill, null, read, false));
  }

  private static int pass(Part part) {
    ActionKind kind = part.action().getKind();
    if (part.clause() instanceof Clause.DropColumn
        || part.clause() instanceof Clause.DropConstraint
        || part.clause() instanceof Clause.DropNotNull
        || (part.clause() instanceof Clause.SetDefault set && set.drops())) {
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
    return Action.newBuilder().setKind(kind).setText(text).setWords(words).build();
  }
}
