package dev.lockstep.plan;

import dev.lockstep.sql.Clause;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.InstanceCommand;
import dev.lockstep.sql.Maintenance;
import dev.lockstep.sql.ObjectKind;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.RowCommand;
import dev.lockstep.sql.SessionCommand;

/** What the planner asks about statements of several kinds. */
public final class Traits {
  private Traits() {}

  /**
   * Whether it could run users' code. The others must not be wrapped in a transaction, or need not
   * be.
   */
  static boolean mayRunRoutine(Command command) {
    return !(command instanceof SessionCommand
        || (command instanceof Maintenance upkeep && upkeep.verb() != Maintenance.Verb.ANALYZE)
        || (command instanceof Definition.Create create
            && create.thing().kind() == ObjectKind.EVENT_TRIGGER)
        || isConcurrent(command));
  }

  static boolean isConcurrent(Command command) {
    return (command instanceof Definition.CreateIndex index && index.concurrently())
        || (command instanceof Definition.Drop drop && drop.concurrently())
        || (command instanceof Definition.AlterTable alter
            && alter.clauses().stream()
                .anyMatch(
                    clause -> clause instanceof Clause.Detach detach && detach.concurrently()));
  }

  /** Only the plain cases; PostgreSQL finds the others. */
  static boolean cannotBePrepared(Command command) {
    return command instanceof SessionCommand.Signal
        || lifetime(command) != Definition.Lifetime.LASTING
        || (command instanceof RowCommand.Refresh refresh && refresh.concurrently());
  }

  static Definition.Lifetime lifetime(Command command) {
    return command instanceof Definition.Creation creation
        ? creation.lifetime()
        : Definition.Lifetime.LASTING;
  }

  static boolean refusesPendingTriggers(Command command) {
    return command instanceof RowCommand.Truncate
        || command instanceof Definition.CreateIndex
        || (command instanceof Definition
            && !(command instanceof Definition.Creation
                || command instanceof Definition.Annotate
                || command instanceof Definition.Grant)
            && command.effects().things().anyMatch(thing -> thing.kind() == ObjectKind.TABLE));
  }

  /** Whether its result, and not just its success, depends on which indexes there are. */
  static boolean consultsIndexes(Command command) {
    return (command instanceof Query query && query.usesIndexes())
        || (command instanceof Definition.CreateFromQuery create && create.query().usesIndexes())
        || (command instanceof Definition.CreateTable table && table.copiesIndexes());
  }

  /**
   * Whether it is about databases, roles or tablespaces. What a block does with them is not seen.
   */
  static boolean isServerWide(Command command) {
    return (command instanceof Definition || command instanceof InstanceCommand)
        && command.effects().things().anyMatch(thing -> thing.kind().isOfInstance());
  }

  /** Whether it makes one that staging can make ahead of it. */
  public static boolean makesTypeOrSequence(Command command) {
    return command instanceof Definition.CreateDomain
        || (command instanceof Definition.Create create
            && create.lifetime() == Definition.Lifetime.LASTING
            && !create.ifNotExists()
            && (create.thing().kind() == ObjectKind.TYPE
                || create.thing().kind() == ObjectKind.SEQUENCE));
  }
}
