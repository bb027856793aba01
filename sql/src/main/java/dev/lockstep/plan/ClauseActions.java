package dev.lockstep.plan;

import static java.util.Objects.requireNonNull;

import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.sql.Builtins;
import dev.lockstep.sql.Clause;
import dev.lockstep.sql.Column;
import dev.lockstep.sql.Constraint;
import dev.lockstep.sql.Expression;
import dev.lockstep.sql.Name;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The action of one clause of an ALTER TABLE. */
final class ClauseActions {
  private ClauseActions() {}

  /** Empty if it cannot be in an online statement. */
  static Optional<Actions.Part> of(Clause clause) {
    if (clause instanceof Clause.AddColumn add) {
      return Optional.of(column(add));
    } else if (clause instanceof Clause.AddConstraint add) {
      return constraint(add);
    } else if (clause instanceof Clause.ChangeType change) {
      return Optional.of(retype(change));
    } else if (clause instanceof Clause.SetNotNull set) {
      Action action = Actions.action(ActionKind.NOT_NULL, "", List.of(set.column()));
      action.setName(set.column());
      return Optional.of(new Actions.Part(action, clause));
    } else if (clause instanceof Clause.Move move) {
      return Optional.of(
          new Actions.Part(Actions.action(ActionKind.REBUILD, move.written()), clause));
    } else if (clause instanceof Clause.SetExpression set) {
      Action action = Actions.action(ActionKind.REBUILD, set.value());
      action.setName(set.column());
      return Optional.of(new Actions.Part(action, clause, List.of(set.value()), false));
    }
    return quick(clause)
        .map(written -> new Actions.Part(Actions.action(ActionKind.AS_WRITTEN, written), clause));
  }

  private static Optional<Expression> quick(Clause clause) {
    if (clause instanceof Clause.DropColumn drop) {
      return Optional.of(drop.written());
    } else if (clause instanceof Clause.DropConstraint drop) {
      return Optional.of(drop.written());
    } else if (clause instanceof Clause.DropNotNull drop) {
      return Optional.of(drop.written());
    } else if (clause instanceof Clause.SetDefault set) {
      return Optional.of(set.written());
    } else if (clause instanceof Clause.SetStatistics set) {
      return Optional.of(set.written());
    }
    return clause instanceof Clause.Configure configure
        ? Optional.of(configure.written())
        : Optional.empty();
  }

  private static Actions.Part retype(Clause.ChangeType change) {
    List<Expression> using = Stream.ofNullable(change.using()).toList();
    Action action = Actions.action(ActionKind.RETYPE, change.written());
    action.setName(change.column());
    action.setType(change.type().text());
    action.setCollation(change.collation());
    action.setExpressions(using.stream().map(Expression::text).toList());
    action.setSlow(change.computes());
    return new Actions.Part(action, change, using, !change.computes() && change.type().isBuiltIn());
  }

  private static Actions.Part column(Clause.AddColumn add) {
    Column column = add.column();
    Action action = Actions.action(ActionKind.ADD_COLUMN, add.written());
    action.setName(column.name());
    action.setType(column.type().text());
    action.setCollation(column.collation());
    action.setExpressions(
        column.source() == Column.Source.DEFAULT
            ? List.of(requireNonNull(column.value()).text())
            : List.of());
    action.setConditional(add.ifNotExists());
    List<Expression> evaluates = add.expressions().toList();
    // Only a node knows whether a domain or a function makes it rewrite the table.
    action.setSlow(!column.type().isBuiltIn() || callsUnstable(column));
    return new Actions.Part(
        action,
        add,
        evaluates,
        column.type().isBuiltIn() && evaluates.stream().allMatch(Expression::isConstant));
  }

  static boolean callsUnstable(Column column) {
    return column.value() != null && !column.value().calls().stream().allMatch(Builtins::isStable);
  }

  private static Optional<Actions.Part> constraint(Clause.AddConstraint add) {
    Constraint constraint = add.constraint();
    Expression written = constraint.written();
    if (!constraint.valid()) {
      String name =
          constraint.name().isEmpty() ? "" : "CONSTRAINT " + Name.quote(constraint.name()) + " ";
      return Optional.of(
          new Actions.Part(
              Actions.action(ActionKind.AS_WRITTEN, "ADD " + name + written.text(), List.of()),
              add));
    }
    if (!constraint.index().isEmpty()
        || (constraint.temporal() && constraint.reference() != null)) {
      return Optional.empty();
    }
    // The staged index of a deferrable key would reject what the key permits.
    boolean immediate =
        constraint.timing() == Constraint.Timing.NOT_DEFERRABLE && !constraint.temporal();
    Action action =
        Actions.action(
            switch (constraint.type()) {
              case CHECK -> ActionKind.CHECK;
              case FOREIGN_KEY -> ActionKind.FOREIGN_KEY;
              case UNIQUE -> immediate ? ActionKind.UNIQUE : ActionKind.REBUILD;
              case PRIMARY_KEY -> immediate ? ActionKind.PRIMARY_KEY : ActionKind.REBUILD;
              case EXCLUDE, NOT_NULL -> ActionKind.REBUILD;
            },
            written);
    action.setName(constraint.name());
    action.setColumns(constraint.columns());
    if (constraint.reference() != null) {
      action.setOtherTable(constraint.reference().table().quoted());
      action.setWords(constraint.columns());
    }
    List<Expression> evaluates = Stream.ofNullable(constraint.check()).toList();
    return Optional.of(
        new Actions.Part(action, add, evaluates, add.expressions().findAny().isEmpty()));
  }
}
