package dev.lockstep.online;

import dev.lockstep.connection.Db;
import java.sql.SQLException;

/**
 * One action of an online statement, where it is staged on the table as that stands. Each method
 * may be called again after any failure.
 */
interface OnlineOperation {
  /**
   * Whether, run as written, it would scan or build. It is asked before the script has changed the
   * table.
   */
  boolean isSlow(Db db) throws SQLException;

  /** False if only a copy of the table can stage it here. */
  default boolean fitsInPlace() {
    return true;
  }

  /** Does it to an empty copy of the table, and asks there for the twins that are to be staged. */
  default void rehearse(Scratch scratch) throws SQLException {}

  /** In the transaction, in place of the action. */
  void swapIn(Db db) throws SQLException;

  static OnlineOperation of(Place place) {
    return switch (place.action().getKind()) {
      case AS_WRITTEN, ADD_COLUMN, RETYPE, FILL, REBUILD, CLUSTER -> new AsWritten(place);
      case NOT_NULL -> new SetNotNull(place);
      case CHECK -> new AddCheck(place);
      case UNIQUE, PRIMARY_KEY -> new AddKey(place);
      case FOREIGN_KEY -> new AddForeignKey(place);
      case INDEX, UNIQUE_INDEX -> new AddIndex(place);
    };
  }
}
