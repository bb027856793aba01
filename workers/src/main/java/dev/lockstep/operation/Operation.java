package dev.lockstep.operation;

import dev.lockstep.connection.Db;
import dev.lockstep.ledger.Ledger;
import dev.lockstep.schemas.Target;
import dev.lockstep.session.Watch;
import java.sql.SQLException;
import java.util.Optional;

/**
 * How a statement that cannot run in a transaction is still made atomic. What it creates gets a
 * temporary name before the transaction, and what it drops gets a tombstone's name inside it. So
 * the transaction holds only renames, and an abort's compensation and a commit's sweep are the same
 * thing: {@link Leftovers} drops whatever still has such a name.
 */
public interface Operation {
  /**
   * Before the transaction. It may be called again after any failure, and then completes the work.
   */
  void stage(ScriptRun run, Db db) throws SQLException;

  /** In the transaction, at the statement's place in the script. */
  void applyInTransaction(ScriptRun run, Db db) throws SQLException;

  /** The objects that it may leave under a generated name. */
  ObjectType leftoverType();

  /**
   * Whether {@link #stage} can tell if what it made is still right after another saga has changed
   * the schema. If not, all that the script has staged is dropped and made again.
   */
  default boolean isKeptWhenPassed() {
    return false;
  }

  /**
   * In the transaction, after the whole script: throws if the sweep could not drop the tombstone.
   */
  default void requireSweepable(ScriptRun run, Db db) throws SQLException {}

  /** Again and again while the node holds its vote. */
  default void tend(Target target, Watch watch) throws SQLException {}

  /**
   * Before a joining node replays the statement, whose target it may change. Returns why that node
   * must not.
   */
  default Optional<String> beforeCatchUp(Target target, Ledger ledger, Db db) throws SQLException {
    return Optional.empty();
  }
}
