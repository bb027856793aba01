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
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The actions of one clause of an ALTER TABLE. There are none if it cannot be in an online
 * statement.
 */
final class ClauseActions {
  private static final Set<String> BARE_KEY = Set.of("unique", "primary", "key");

  private ClauseActions() {}

  static List<Actions.Part> of(Clause clause) {
    if (clause instanceof Clause.AddColumn add) {
      return column(add);
    } else if (clause instanceof Clause.AddConstraint add
        && add.constraint().type() != Constraint.Type.NOT_NULL) {
      return constraint(add.constraint(), false).stream().toList();
    } else if (clause instanceof Clause.ChangeType change) {
      return List.of(retype(change));
    } else if (clause instanceof Clause.SetNotNull set) {
      return List.of(notNull(set.column()));
    } else if (clause instanceof Clause.DropColumn drop) {
      return List.of(new Actions.Part(asWritten(drop.written(), drop.column()), true, true));
    } else if (clause instanceof Clause.DropConstraint drop) {
      return List.of(new Actions.Part(asWritten(drop.written(), ""), true, true));
    } else if (clause instanceof Clause.DropNotNull drop) {
      return List.of(new Actions.Part(asWritten(drop.written(), drop.column()), true, false));
    } else if (clause instanceof Clause.SetDefault set) {
      return List.of(new Actions.Part(asWritten(set.written(), ""), set.drops(), false));
    }
    return clause instanceof Clause.SetStatistics set
        ? List.of(new Actions.Part(asWritten(set.written(), "")))
        : List.of();
  }

  /** {@code loosened} is a column that no later action may rely on, or empty. */
  private static Action asWritten(Expression clause, String loosened) {
    Action action = Actions.action(ActionKind.AS_WRITTEN, clause);
    action.setName(loosened);
    return action;
  }

  private static Actions.Part notNull(String column) {
    Action action = Actions.action(ActionKind.NOT_NULL, "", List.of(column));
    action.setName(column);
    return new Actions.Part(action);
  }

  private static Actions.Part retype(Clause.ChangeType change) {
    List<Expression> using = Stream.ofNullable(change.using()).toList();
    Action action = Actions.action(ActionKind.RETYPE, change.written());
    action.setName(change.column());
    action.setType(change.type().text());
    action.setCollation(change.collation());
    action.setExpressions(using.stream().map(Expression::text).toList());
    action.setSlow(!using.isEmpty() || !change.collation().isEmpty());
    return new Actions.Part(action, using, false);
  }

  /** The column itself, and then each of its constraints. */
  private static List<Actions.Part> column(Clause.AddColumn add) {
    Column column = add.column();
    if ((column.source() != Column.Source.NOTHING && column.source() != Column.Source.DEFAULT)
        || column.tuned()
        || (column.has(Constraint.Type.UNIQUE) && column.has(Constraint.Type.PRIMARY_KEY))) {
      return List.of();
    }
    List<Expression> value = Stream.ofNullable(column.value()).toList();
    Action action = Actions.action(ActionKind.ADD_COLUMN, add.written());
    action.setName(column.name());
    action.setType(column.type().text());
    action.setCollation(column.collation());
    action.setExpressions(value.stream().map(Expression::text).toList());
    action.setConditional(add.ifNotExists());
    // Only a node knows whether a domain or a function makes it rewrite the table.
    action.setSlow(
        !column.type().isBuiltIn()
            || !value.stream().flatMap(each -> each.calls().stream()).allMatch(Builtins::isStable));
    List<Actions.Part> parts =
        new ArrayList<>(
            List.of(
                new Actions.Part(
                    action,
                    value,
                    column.type().isBuiltIn() && value.stream().allMatch(Expression::isConstant))));
    for (Constraint constraint : column.constraints()) {
      Optional<Actions.Part> part = constraint(constraint, true);
      if (part.isEmpty()) {
        return List.of();
      }
      part.get().action().setInline(true);
      parts.add(part.get());
    }
    return parts;
  }

  /** A deferrable key is left out, because its staged index would reject what the key permits. */
  private static Optional<Actions.Part> constraint(Constraint constraint, boolean inline) {
    if (!constraint.valid() || constraint.temporal()) {
      return Optional.empty();
    }
    String columns = inline ? " (" + Name.quote(constraint.columns().get(0)) + ")" : "";
    Expression written = constraint.written();
    Actions.Part part =
        switch (constraint.type()) {
          case EXCLUDE -> null;
          case NOT_NULL ->
              constraint.name().isEmpty() && written.names().size() == 2
                  ? notNull(constraint.columns().get(0))
                  : null;
          case CHECK ->
              new Actions.Part(
                  Actions.withMentions(ActionKind.CHECK, written),
                  List.of(requireNonNull(constraint.check())),
                  false);
          case FOREIGN_KEY ->
              foreignKey(
                  constraint, (inline ? "FOREIGN KEY" + columns + " " : "") + written.text());
          case UNIQUE, PRIMARY_KEY ->
              constraint.timing() != Constraint.Timing.NOT_DEFERRABLE
                      || !constraint.index().isEmpty()
                      || (inline && !BARE_KEY.containsAll(written.names()))
                  ? null
                  : key(constraint, Expression.of(written.text() + columns));
        };
    if (part != null && constraint.type() != Constraint.Type.NOT_NULL) {
      part.action().setName(constraint.name());
    }
    return Optional.ofNullable(part);
  }

  private static Actions.Part key(Constraint key, Expression definition) {
    Action action =
        Actions.action(
            key.type() == Constraint.Type.UNIQUE ? ActionKind.UNIQUE : ActionKind.PRIMARY_KEY,
            definition);
    action.setColumns(key.columns());
    return new Actions.Part(action);
  }

  private static Actions.Part foreignKey(Constraint key, String definition) {
    Constraint.Reference reference = requireNonNull(key.reference());
    Action action = Actions.action(ActionKind.FOREIGN_KEY, definition, key.columns());
    action.setColumns(key.columns());
    action.setOtherTable(reference.table().quoted());
    action.setOtherColumns(reference.columns());
    action.setMatchFull(reference.matchFull());
    return new Actions.Part(action, false, false, List.of(), List.of(), true, reference.table());
  }
}
