package dev.lockstep.plan;

import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.sql.Builtins;
import dev.lockstep.sql.Clause;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Effects;
import dev.lockstep.sql.Maintenance;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.ObjectKind;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.sql.Sql;
import dev.lockstep.sql.Thing;
import dev.lockstep.sql.TypeName;
import java.util.Collections;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * What the ordinary statements of a step have done so far. Staging runs before all of them, so an
 * action is staged only if each is known not to matter to it. Objects are known by the last part of
 * their names.
 */
final class Precedents {
  /**
   * A change of one of these reaches an expression only through its name, or through a function
   * that reads it.
   */
  private static final Set<ObjectKind> APART =
      EnumSet.of(
          ObjectKind.TABLE,
          ObjectKind.FOREIGN_TABLE,
          ObjectKind.VIEW,
          ObjectKind.MATERIALIZED_VIEW,
          ObjectKind.INDEX,
          ObjectKind.TRIGGER,
          ObjectKind.POLICY,
          ObjectKind.RULE,
          ObjectKind.STATISTICS,
          ObjectKind.PUBLICATION);

  /** Any expression may depend on one of these, through a cast, an operator or another function. */
  private static final Set<ObjectKind> MEANINGS =
      EnumSet.of(
          ObjectKind.TYPE,
          ObjectKind.DOMAIN,
          ObjectKind.SEQUENCE,
          ObjectKind.FUNCTION,
          ObjectKind.PROCEDURE);

  private static final Set<ActionKind> COMPUTING =
      EnumSet.of(ActionKind.ADD_COLUMN, ActionKind.FILL, ActionKind.RETYPE);

  /**
   * The script has made them, in this step or before, so they have no rows of the application's.
   */
  private final Set<String> created;

  /** New types and sequences, which staging makes for itself. */
  private final Set<String> made = new HashSet<>();

  private final Set<String> madeDomains = new HashSet<>();

  /** Names of the relations that have been changed. */
  private final Set<String> closed = new HashSet<>();

  /** Names that now mean something else, or are new. */
  private final Set<String> redefined = new HashSet<>();

  private final Set<ObjectKind> meaningsChanged = EnumSet.noneOf(ObjectKind.class);
  private boolean allClosed;
  private boolean routineDropped;

  /** Any drop may have taken away an index of any table. */
  private boolean dropped;

  Precedents(Set<String> created) {
    this.created = created;
  }

  void pass(Sql sql) {
    Command command = sql.command();
    Effects effects = command.effects();
    if (command instanceof Definition.Annotate
        || command instanceof Definition.Grant
        || command instanceof SessionCommand.SetConstraints
        || (command instanceof Maintenance upkeep && upkeep.verb() == Maintenance.Verb.ANALYZE)) {
      return;
    }
    if (command instanceof Definition.CreateIndex index) {
      // It changes no row and no column, but a foreign key could bind to it.
      closed.addAll(index.unique() ? Set.of(index.table().name().last()) : Set.of());
    } else if (command instanceof Definition.CreateTable table
        && table.models().isEmpty()
        && table.parents().isEmpty()) {
      // After IF NOT EXISTS, only a table that was there already can be big.
      created.addAll(table.ifNotExists() ? Set.of() : Set.of(table.table().name().last()));
      redefined.add(table.table().name().last());
    } else if (Traits.makesTypeOrSequence(command)
        && meaningsChanged.isEmpty()
        && Collections.disjoint(redefined, sql.names())) {
      String name = effects.creates().get(0).name().last();
      made.add(name);
      madeDomains.addAll(command instanceof Definition.CreateDomain ? Set.of(name) : Set.of());
    } else if (isListed(command, effects)) {
      passListed(sql, effects);
    } else {
      allClosed = true;
    }
  }

  private void passListed(Sql sql, Effects effects) {
    for (Thing thing : effects.things().toList()) {
      closed.add(thing.name().last());
      if (thing.table() == null && thing.kind() != ObjectKind.INDEX) {
        redefined.add(thing.name().last());
      }
      // Also a new function counts, since it can take calls from an old one of its name.
      if (thing.kind().isRoutine() && effects.drops().contains(thing)) {
        routineDropped = true;
      } else if (MEANINGS.contains(thing.kind())
          && (thing.kind().isRoutine() || !effects.creates().contains(thing))) {
        meaningsChanged.add(thing.kind());
      }
    }
    if (sql.command() instanceof Definition.AlterTable alter
        && !created.contains(alter.table().name().last())) {
      // A new foreign key is checked against the rows of the table that it names.
      closed.addAll(sql.names());
    }
    dropped |= effects.creates().isEmpty();
  }

  /** A copy or an heir of a table could take over what is staged on it. */
  private static boolean isListed(Command command, Effects effects) {
    return command instanceof Definition
        && !(command instanceof Definition.CreateTable)
        && !(command instanceof Definition.AlterTable alter && alter.kind() == ObjectKind.TYPE)
        && !effects.runsCode()
        && (!effects.unknown()
            || (command instanceof Definition.Drop drop && APART.contains(drop.kind())))
        && effects
            .things()
            .allMatch(thing -> APART.contains(thing.kind()) || MEANINGS.contains(thing.kind()));
  }

  /** Takes note of what an online statement means for the other tables. */
  void pass(Actions.Part part) {
    dropped |=
        part.clause() instanceof Clause.DropColumn
            || part.clause() instanceof Clause.DropConstraint
            || (part.clause() == null && part.action().getKind() == ActionKind.AS_WRITTEN);
  }

  void closeAll() {
    allClosed = true;
  }

  Set<String> made() {
    return made;
  }

  /** Whether the step has made this type, and it is no domain. */
  boolean isUnconstrained(TypeName type) {
    return made.contains(type.name().last()) && !madeDomains.contains(type.name().last());
  }

  boolean isUntouched(Name table) {
    return !allClosed && !created.contains(table.last()) && !closed.contains(table.last());
  }

  boolean canBeReferredTo(Name table) {
    return created.contains(table.last()) || !closed.contains(table.last());
  }

  /** Then finding an index's name taken before the script means nothing. */
  boolean mayHaveFreed(String index) {
    return dropped || closed.contains(index);
  }

  /** Whether the action gives the same result before these statements as after them. */
  boolean allow(Actions.Part part, Name table) {
    Action action = part.action();
    if (action.getKind() == ActionKind.AS_WRITTEN
        || action.getKind() == ActionKind.FOREIGN_KEY
        || (meaningsChanged.isEmpty() && redefined.isEmpty())) {
      return true;
    }
    Set<String> referred = part.referred().map(Name::last).collect(Collectors.toSet());
    // A node finds out whether a copy has used a function that is gone; of a twin it cannot.
    boolean copied = COMPUTING.contains(action.getKind());
    return meaningsChanged.stream().noneMatch(kind -> mattersTo(kind, part))
        && (!routineDropped || copied || part.columnsOnly())
        && Builtins.areAll(
            part.calls().stream().filter(call -> !call.last().equals("nextval")).toList())
        && action.getWords().stream()
            .noneMatch(
                word ->
                    redefined.contains(word)
                        && !word.equals(table.last())
                        && !referred.contains(word)
                        && !isOwnName(action, word))
        && part.evaluates().stream()
            .flatMap(expression -> expression.literals().stream())
            // A string may stand for an object, as in 'name'::regclass.
            .noneMatch(
                literal ->
                    redefined.contains(
                        literal.substring(literal.lastIndexOf('.') + 1).replace("\"", "")));
  }

  /** A node finds out whether a cast between two types calls a function that has changed. */
  private static boolean mattersTo(ObjectKind changed, Actions.Part part) {
    if (changed == ObjectKind.SEQUENCE) {
      return part.drawsFromSequence();
    }
    return !part.columnsOnly()
        || (!changed.isRoutine() && part.action().getKind() == ActionKind.RETYPE);
  }

  /** A key or a NOT NULL names nothing but columns. */
  private static boolean isOwnName(Action action, String word) {
    return action.getKind() == ActionKind.NOT_NULL
        || (action.getKind() != ActionKind.FILL
            && (action.getColumns().contains(word)
                || (action.getName().equals(word) && !action.getType().contains(word))));
  }
}
