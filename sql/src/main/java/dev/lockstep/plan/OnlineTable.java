package dev.lockstep.plan;

import static java.util.Objects.requireNonNull;

import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.sql.Expression;
import dev.lockstep.sql.Name;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The online actions of one step on one table. Staging does them all at once, so it takes only
 * those for which that is the same as one by one.
 */
final class OnlineTable {
  final Name name;
  private final List<Statement> statements = new ArrayList<>();
  private final Map<String, Action> added = new HashMap<>();
  private final Map<String, Action> retyped = new HashMap<>();

  /**
   * Columns that a constraint has judged, so that a later fill or type change would hide a
   * violation.
   */
  private final Set<String> judged = new HashSet<>();

  /** Columns that were dropped, or have lost their NOT NULL. */
  private final Set<String> loosened = new HashSet<>();

  /** A type change copies the indexes and constraints that the table had before the script. */
  private boolean dependentsChanged;

  /** The columns of new unique indexes. */
  private final Set<String> keyed = new HashSet<>();

  /** Whether any key may have gone, or the primary one is new. */
  private boolean keysChanged;

  OnlineTable(Name name) {
    this.name = name;
  }

  /** For a trial. It has no statements. */
  OnlineTable copy() {
    OnlineTable copy = new OnlineTable(name);
    copy.added.putAll(added);
    copy.retyped.putAll(retyped);
    copy.judged.addAll(judged);
    copy.loosened.addAll(loosened);
    copy.dependentsChanged = dependentsChanged;
    copy.keysChanged = keysChanged;
    copy.keyed.addAll(keyed);
    return copy;
  }

  /** Whether what a foreign key would refer to at its place in the script is there before it. */
  boolean canBeReferredTo(List<String> columns) {
    return !keysChanged
        && Collections.disjoint(keyed, columns)
        && retyped.isEmpty()
        && loosened.isEmpty();
  }

  void noteNewDependent() {
    dependentsChanged = true;
  }

  /** Returns false, and is of no further use, if an action does not fit. */
  boolean admit(Actions statement) {
    Set<String> changedHere = new HashSet<>();
    for (Actions.Part part : statement.parts()) {
      Action action = part.action();
      if (!fits(action, changedHere)) {
        return false;
      }
      note(action, part.drops());
      if (action.getKind() == ActionKind.ADD_COLUMN || action.getKind() == ActionKind.RETYPE) {
        changedHere.add(action.getName());
      }
    }
    return true;
  }

  void add(Statement statement) {
    statements.add(statement);
  }

  private boolean fits(Action action, Set<String> changedHere) {
    String name = action.getName();
    return switch (action.getKind()) {
      case AS_WRITTEN -> !added.containsKey(name) && !retyped.containsKey(name);
      case ADD_COLUMN -> !added.containsKey(name) && !loosened.contains(name);
      case FILL ->
          added.keySet().containsAll(action.getColumns())
              && Collections.disjoint(judged, action.getColumns())
              && Collections.disjoint(loosened, action.getWords());
      // Every USING of a statement reads the row as it was before that statement.
      case RETYPE ->
          !dependentsChanged
              && !added.containsKey(name)
              && !retyped.containsKey(name)
              && !judged.contains(name)
              && Collections.disjoint(changedHere, action.getWords());
      case NOT_NULL, CHECK, UNIQUE, PRIMARY_KEY, FOREIGN_KEY, INDEX, UNIQUE_INDEX ->
          Collections.disjoint(loosened, action.getWords());
    };
  }

  private void note(Action action, boolean drops) {
    String name = action.getName();
    switch (action.getKind()) {
      case AS_WRITTEN -> {
        dependentsChanged |= drops || !name.isEmpty();
        keysChanged |= drops;
        loosened.addAll(name.isEmpty() ? Set.of() : Set.of(name));
      }
      case ADD_COLUMN -> added.put(name, action);
      case RETYPE -> retyped.put(name, action);
      case FILL -> {}
      case NOT_NULL -> judged.addAll(hasDefault(name) ? Set.of() : Set.of(name));
      case INDEX -> dependentsChanged = true;
      case CHECK, FOREIGN_KEY, UNIQUE, PRIMARY_KEY, UNIQUE_INDEX -> {
        judged.addAll(action.getWords());
        dependentsChanged = true;
        keysChanged |= action.getKind() == ActionKind.PRIMARY_KEY;
        if (action.getKind() == ActionKind.UNIQUE || action.getKind() == ActionKind.UNIQUE_INDEX) {
          keyed.addAll(action.getWords());
        }
      }
    }
  }

  private boolean hasDefault(String column) {
    Action action = added.get(column);
    return action != null
        && action.getExpressions().stream().anyMatch(value -> !Expression.of(value).isNull());
  }

  /**
   * Decides which new columns are staged: those that slow work needs, and all that come before one,
   * so that their order holds. A statement that is left with nothing to stage becomes ordinary.
   */
  void finish() {
    List<Action> actions =
        statements.stream().flatMap(statement -> actionsOf(statement).stream()).toList();
    Set<String> needed = new HashSet<>();
    boolean staged = false;
    Set<String> plain = new HashSet<>();
    for (int i = actions.size() - 1; i >= 0; i--) {
      Action action = actions.get(i);
      if (action.getKind() == ActionKind.ADD_COLUMN) {
        staged |= action.getSlow() || needed.contains(action.getName());
        plain.addAll(staged ? Set.of() : Set.of(action.getName()));
      } else if (action.getKind() == ActionKind.RETYPE) {
        action.setSlow(action.getSlow() || needed.contains(action.getName()));
        staged = true;
        needed.addAll(action.getWords());
      } else if (action.getKind() != ActionKind.AS_WRITTEN && !isFree(action)) {
        needed.addAll(action.getWords());
      }
    }
    statements.forEach(statement -> leavePlain(statement, plain));
  }

  /**
   * A constraint in a new column's own definition that PostgreSQL need not check against any row.
   */
  private boolean isFree(Action action) {
    return action.getInline()
        && (action.getKind() == ActionKind.NOT_NULL
            || (action.getKind() == ActionKind.FOREIGN_KEY
                && requireNonNull(added.get(action.getColumns().get(0)))
                    .getExpressions()
                    .isEmpty()));
  }

  private void leavePlain(Statement statement, Set<String> columns) {
    List<Action> actions = actionsOf(statement);
    actions.removeIf(action -> isFree(action) && columns.containsAll(action.getWords()));
    actions.stream()
        .filter(
            action ->
                action.getKind() == ActionKind.ADD_COLUMN && columns.contains(action.getName()))
        .forEach(action -> action.setKind(ActionKind.AS_WRITTEN));
    if (actions.stream().allMatch(action -> action.getKind() == ActionKind.AS_WRITTEN)) {
      statement.setTreatment(Treatment.ORDINARY);
      statement.setAlteration(null);
    }
  }

  private static List<Action> actionsOf(Statement statement) {
    return requireNonNull(statement.getAlteration()).getActions();
  }
}
