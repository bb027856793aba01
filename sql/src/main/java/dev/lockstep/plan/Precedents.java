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
import dev.lockstep.sql.Sql;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.Set;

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
          ObjectKind.POLICY);

  /** Any expression may depend on one of these, through a cast, an operator or another function. */
  private static final Set<ObjectKind> MEANINGS =
      EnumSet.of(
          ObjectKind.TYPE,
          ObjectKind.DOMAIN,
          ObjectKind.SEQUENCE,
          ObjectKind.FUNCTION,
          ObjectKind.PROCEDURE);

  /**
   * The script has made them, in this step or before, so they have no rows of the application's.
   */
  private final Set<String> created;

  /** Those of CREATE TABLE IF NOT EXISTS. Only a table that is there already can be big. */
  private final Set<String> mayBeNew = new HashSet<>();

  /** Names of what has been changed, or whose definition has been read. */
  private final Set<String> closed = new HashSet<>();

  /** Names that now mean something else, or are new. */
  private final Set<String> redefined = new HashSet<>();

  /** Tables that may have a new index, foreign key, grant or comment. */
  private final Set<String> extended = new HashSet<>();

  private boolean allClosed;
  private boolean meaningsChanged;

  /** Any drop may have taken away an index, a view or a foreign key of any table. */
  private boolean dropped;

  Precedents(Set<String> created) {
    this.created = created;
  }

  void pass(Sql sql) {
    Command command = sql.command();
    Effects effects = command.effects();
    if (command instanceof Definition.Annotate
        || command instanceof Definition.Grant
        || (command instanceof Maintenance upkeep && upkeep.verb() == Maintenance.Verb.ANALYZE)) {
      extended.addAll(sql.names());
      dropped |= effects.things().anyMatch(thing -> thing.kind() == ObjectKind.INDEX);
    } else if (command instanceof Definition.CreateIndex index) {
      // It changes no row and no column, but a foreign key could bind to it.
      (index.unique() ? closed : extended).add(index.table().name().last());
    } else if (command instanceof Definition.CreateTable table
        && table.models().isEmpty()
        && table.parents().isEmpty()) {
      (table.ifNotExists() ? mayBeNew : created).add(table.table().name().last());
      redefined.add(table.table().name().last());
      extended.addAll(sql.names());
    } else if (isListed(command, effects)) {
      closed.addAll(sql.names());
      effects
          .things()
          .filter(thing -> thing.kind() != ObjectKind.INDEX)
          .forEach(thing -> redefined.add(thing.holder().last()));
      // A new function can take calls from an old one of its name.
      meaningsChanged |=
          effects
              .things()
              .anyMatch(
                  thing ->
                      MEANINGS.contains(thing.kind())
                          && (thing.kind().isRoutine() || !effects.creates().contains(thing)));
      dropped |=
          effects.creates().isEmpty()
              && !(command instanceof Definition.AlterTable alter && onlyAdds(alter));
    } else {
      allClosed = true;
    }
  }

  /** A copy or an heir of a table could take over what is staged on it. */
  private static boolean isListed(Command command, Effects effects) {
    return command instanceof Definition
        && !(command instanceof Definition.CreateTable)
        && !(command instanceof Definition.AlterTable alter && alter.kind() == ObjectKind.TYPE)
        && !effects.runsCode()
        && !effects.unknown()
        && effects
            .things()
            .allMatch(thing -> APART.contains(thing.kind()) || MEANINGS.contains(thing.kind()));
  }

  private static boolean onlyAdds(Definition.AlterTable alter) {
    return alter.clauses().stream()
        .noneMatch(
            clause ->
                clause instanceof Clause.DropColumn || clause instanceof Clause.DropConstraint);
  }

  /** Takes note of what an online statement means for the other tables. */
  void pass(Actions.Part part) {
    dropped |= part.drops();
    if (part.referred() != null) {
      extended.add(part.referred().last());
    }
  }

  void closeAll() {
    allClosed = true;
  }

  boolean isUntouched(Name table) {
    return !allClosed && !created.contains(table.last()) && !closed.contains(table.last());
  }

  boolean canBeReferredTo(Name table) {
    return isUntouched(table) && !mayBeNew.contains(table.last());
  }

  boolean mayHaveOtherDependents(Name table) {
    return dropped || extended.contains(table.last());
  }

  /** Then finding an index's name taken before the script means nothing. */
  boolean mayHaveFreed(String index) {
    return dropped || closed.contains(index);
  }

  boolean mayMatterToExpressions() {
    return meaningsChanged || !redefined.isEmpty();
  }

  /** Whether the action gives the same result before these statements as after them. */
  boolean allow(Actions.Part part, Name table) {
    Action action = part.action();
    if (action.getKind() == ActionKind.AS_WRITTEN || !mayMatterToExpressions()) {
      return true;
    }
    return (part.columnsOnly() || !meaningsChanged)
        && Builtins.areAll(part.calls())
        && action.getWords().stream()
            .noneMatch(
                word ->
                    redefined.contains(word)
                        && !word.equals(table.last())
                        && !isOwnName(action, word))
        && part.evaluates().stream()
            .flatMap(expression -> expression.literals().stream())
            // A string may stand for an object, as in 'name'::regclass.
            .noneMatch(
                literal ->
                    redefined.contains(
                        literal.substring(literal.lastIndexOf('.') + 1).replace("\"", "")));
  }

  /** A key or a NOT NULL names nothing but columns. */
  private static boolean isOwnName(Action action, String word) {
    return action.getKind() == ActionKind.NOT_NULL
        || (action.getKind() != ActionKind.FILL && action.getColumns().contains(word));
  }
}
