package dev.lockstep.plan;

import static java.util.Objects.requireNonNull;

import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.sql.Clause;
import dev.lockstep.sql.Column;
import dev.lockstep.sql.Constraint;
import dev.lockstep.sql.Name;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * The online actions of one step on one table. Staging checks only the state in which they leave
 * the rows, so it takes only those for which that finds what one by one would find.
 */
final class OnlineTable {
  /** What a statement asks of staging. */
  enum Need {
    NOTHING,
    /** It is an update of few rows, which is worth no copy by itself. */
    A_WRITE,
    /** An index, a check or a scan, on the table as it stands. */
    IN_PLACE,
    /** Only a node can tell whether it rewrites the table. */
    MAYBE_A_COPY,
    A_COPY
  }

  private record Admitted(Statement statement, Need need) {}

  final Name name;
  private final List<Admitted> statements = new ArrayList<>();

  /** Columns that the table does not have as they are now, in name, type or values. */
  private final Set<String> altered = new HashSet<>();

  /** New columns that are null in every row, and those that have one value in all. */
  private final Set<String> empty = new HashSet<>();

  private final Set<String> defaulted = new HashSet<>();

  /** Columns that have lost their NOT NULL. */
  private final Set<String> loosened = new HashSet<>();

  /** Columns whose values an expression of the script has given. */
  private final Set<String> computed = new HashSet<>();

  /** Columns that a new constraint has judged, so that new values would hide a violation. */
  private final Set<String> judged = new HashSet<>();

  /** Columns of a new index or constraint. */
  private final Set<String> used = new HashSet<>();

  /** The names of new constraints; an empty one where PostgreSQL chooses. */
  private final Set<String> constraints = new HashSet<>();

  private final Set<Need> needs = EnumSet.noneOf(Need.class);

  OnlineTable(Name name) {
    this.name = name;
  }

  /** For a trial. It has no statements. */
  OnlineTable copy() {
    OnlineTable copy = new OnlineTable(name);
    copy.altered.addAll(altered);
    copy.empty.addAll(empty);
    copy.defaulted.addAll(defaulted);
    copy.loosened.addAll(loosened);
    copy.computed.addAll(computed);
    copy.judged.addAll(judged);
    copy.used.addAll(used);
    copy.constraints.addAll(constraints);
    copy.needs.addAll(needs);
    return copy;
  }

  boolean mayBeCopied() {
    return needs.contains(Need.A_COPY) || needs.contains(Need.MAYBE_A_COPY);
  }

  /** Whether it has an update that will run as written, unless more is to come. */
  boolean hasLooseWrite() {
    return needs.contains(Need.A_WRITE) && !needs.contains(Need.A_COPY);
  }

  /** Whether no action hides an error that an earlier statement would have raised. */
  boolean fits(Actions statement) {
    return statement.parts().stream().allMatch(this::fits);
  }

  private boolean fits(Actions.Part part) {
    if (part.clause() instanceof Clause.DropConstraint drop) {
      return computed.isEmpty() && !constraints.contains(drop.name()) && !constraints.contains("");
    } else if (part.clause() instanceof Clause.DropColumn drop) {
      return !computed.contains(drop.column()) && !judged.contains(drop.column());
    } else if (part.clause() instanceof Clause.DropNotNull drop) {
      return !computed.contains(drop.column()) && !judged.contains(drop.column());
    }
    return Collections.disjoint(judged, computedBy(part));
  }

  /** {@code made} are the types and sequences that the step has created. */
  Need take(Actions statement, Set<String> made) {
    Need most = Need.NOTHING;
    for (Actions.Part part : statement.parts()) {
      Need need = need(part, made);
      most = need.compareTo(most) > 0 ? need : most;
      note(part);
    }
    // The update before it cannot run ahead of what is staged, so it is staged too.
    most = most.compareTo(Need.A_WRITE) > 0 && needs.contains(Need.A_WRITE) ? Need.A_COPY : most;
    needs.add(most);
    return most;
  }

  void add(Statement statement, Need need) {
    requireNonNull(statement.getAlteration()).setCopies(need == Need.A_COPY);
    statements.add(new Admitted(statement, need));
  }

  private Need need(Actions.Part part, Set<String> made) {
    Action action = part.action();
    boolean stands =
        Collections.disjoint(altered, action.getWords())
            && Collections.disjoint(made, action.getWords());
    return switch (action.getKind()) {
      case AS_WRITTEN -> Need.NOTHING;
      case REBUILD, CLUSTER -> Need.A_COPY;
      case ADD_COLUMN ->
          rewrites(((Clause.AddColumn) requireNonNull(part.clause())).column())
                  || part.drawsFromSequence()
              ? Need.A_COPY
              : action.getSlow() ? Need.MAYBE_A_COPY : Need.NOTHING;
      case FILL ->
          action.getSlow() || !Collections.disjoint(altered, action.getColumns())
              ? Need.A_COPY
              : Need.A_WRITE;
      case RETYPE -> stands && !used.contains(action.getName()) ? Need.MAYBE_A_COPY : Need.A_COPY;
      case FOREIGN_KEY ->
          stands || empty.containsAll(action.getColumns()) ? Need.IN_PLACE : Need.A_COPY;
      case NOT_NULL, PRIMARY_KEY ->
          stands && Collections.disjoint(loosened, action.getWords()) ? Need.IN_PLACE : Need.A_COPY;
      case CHECK, UNIQUE, INDEX, UNIQUE_INDEX -> stands ? Need.IN_PLACE : Need.A_COPY;
    };
  }

  /** Or scans. A foreign key on a column without a default has no row to check. */
  private static boolean rewrites(Column column) {
    return column.source() == Column.Source.SEQUENCE
        || column.source() == Column.Source.STORED
        || column.constraints().stream()
            .anyMatch(
                constraint ->
                    constraint.type() != Constraint.Type.NOT_NULL
                        && constraint.valid()
                        && (constraint.type() != Constraint.Type.FOREIGN_KEY
                            || column.source() != Column.Source.NOTHING));
  }

  private static List<String> computedBy(Actions.Part part) {
    Action action = part.action();
    if (action.getKind() == ActionKind.FILL) {
      return action.getColumns();
    }
    return (action.getKind() == ActionKind.RETYPE && action.getSlow())
            || part.clause() instanceof Clause.SetExpression
        ? List.of(action.getName())
        : List.of();
  }

  private void note(Actions.Part part) {
    Action action = part.action();
    computed.addAll(computedBy(part));
    altered.addAll(computedBy(part));
    empty.removeAll(computedBy(part));
    defaulted.removeAll(computedBy(part));
    part.constraints()
        .filter(constraint -> constraint.valid() && constraint.type() != Constraint.Type.NOT_NULL)
        .forEach(
            constraint -> {
              constraints.add(constraint.name());
              judged.addAll(constraint.columns());
              judged.addAll(constraint.check() == null ? List.of() : constraint.check().names());
            });
    if (part.clause() instanceof Clause.AddColumn add) {
      noteNew(add);
    } else if (part.clause() instanceof Clause.DropColumn drop) {
      altered.add(drop.column());
    } else if (part.clause() instanceof Clause.DropNotNull drop) {
      loosened.add(drop.column());
    }
    switch (action.getKind()) {
      case AS_WRITTEN -> noteRenamed(action.getColumns());
      case RETYPE -> altered.add(action.getName());
      case NOT_NULL ->
          judged.addAll(defaulted.contains(action.getName()) ? Set.of() : action.getWords());
      case UNIQUE_INDEX -> {
        judged.addAll(action.getWords());
        used.addAll(action.getWords());
      }
      case CHECK, UNIQUE, PRIMARY_KEY, FOREIGN_KEY, INDEX -> used.addAll(action.getWords());
      case ADD_COLUMN, FILL, REBUILD, CLUSTER -> {}
    }
  }

  private void noteNew(Clause.AddColumn add) {
    Column column = add.column();
    altered.add(column.name());
    if (add.ifNotExists()) {
      return;
    }
    if (column.isFilled()) {
      defaulted.add(column.name());
    } else if (column.has(Constraint.Type.NOT_NULL)) {
      judged.add(column.name());
    } else if (column.type().isBuiltIn()) {
      empty.add(column.name());
    }
  }

  /** A rename has the column's old name and its new one. */
  private void noteRenamed(List<String> names) {
    altered.addAll(names);
    for (Set<String> set :
        names.isEmpty() ? List.<Set<String>>of() : List.of(empty, defaulted, computed, judged)) {
      if (set.remove(names.get(0))) {
        set.add(names.get(1));
      }
    }
  }

  /** The offset of its last statement that asks for more than a write, or -1. */
  int lastStaged() {
    return statements.stream()
        .filter(each -> each.need().compareTo(Need.A_WRITE) > 0)
        .mapToInt(each -> each.statement().getStart())
        .max()
        .orElse(-1);
  }

  /**
   * What follows its last staged statement becomes ordinary. An update stays online if anything is
   * staged after it, which is up to the offset {@code lastOfStep}.
   */
  void finish(int lastOfStep) {
    for (int i = statements.size() - 1; i >= 0; i--) {
      Admitted last = statements.get(i);
      if (last.need().compareTo(Need.A_WRITE) > 0
          || (last.need() == Need.A_WRITE && last.statement().getStart() < lastOfStep)) {
        return;
      }
      last.statement().setTreatment(Treatment.ORDINARY);
      last.statement().setAlteration(null);
    }
  }
}
