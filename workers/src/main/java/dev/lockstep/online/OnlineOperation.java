package dev.lockstep.online;

import dev.lockstep.connection.Db;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * One action of an online statement, on one node. Each method may be called again after any
 * failure.
 */
interface OnlineOperation {
  /**
   * Whether, run as written, it would scan, build or rewrite. It is asked before the script has
   * changed the table.
   */
  boolean isSlow(Db db) throws SQLException;

  /** Whether it would also scan another table, and that one is big. */
  default boolean scansBigTable(Db db) throws SQLException {
    return false;
  }

  /** Why it cannot be staged here, as words that can follow "because". */
  default Optional<String> obstacle(Db db) throws SQLException {
    return Optional.empty();
  }

  /** Those that its swap locks too. */
  default List<String> otherTables(Db db) throws SQLException {
    return List.of();
  }

  /**
   * Does it to the empty copy of the table, and asks there for the columns, indexes and checks that
   * are to be staged.
   */
  default void rehearse(Scratch scratch) throws SQLException {}

  /** Once every table has its staged columns, filled, and its indexes. */
  default void stageForeignKeys(Db db, Map<Long, TableChange> tables) throws SQLException {}

  /** In the transaction, in place of the action, if the table's change was staged. */
  void swapIn(Db db) throws SQLException;

  /** In the transaction, after the action has run as written, because nothing was staged. */
  default void followPlainRun(Db db) throws SQLException {}

  static OnlineOperation of(Place place, Db db) throws SQLException {
    return switch (place.action().getKind()) {
      case AS_WRITTEN -> new AsWritten(place);
      case ADD_COLUMN -> new AddColumn(place);
      case FILL -> new FillColumns(place);
      case RETYPE -> new ChangeType(place, db);
      case NOT_NULL -> new SetNotNull(place);
      case CHECK -> new AddCheck(place);
      case UNIQUE, PRIMARY_KEY -> new AddKey(place);
      case FOREIGN_KEY -> new AddForeignKey(place);
      case INDEX, UNIQUE_INDEX -> new AddIndex(place);
    };
  }
}
