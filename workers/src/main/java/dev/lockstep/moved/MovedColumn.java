package dev.lockstep.moved;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.operation.Table;
import dev.lockstep.schemas.Action;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A type change of format 2. The members have its column last, so a node that replays it must too.
 */
public final class MovedColumn {
  private final Table table;
  private final Action action;
  private final String temporary;
  private final boolean touchesRows;
  private final boolean moves;

  /**
   * Of its indexes and checks before the script. ALTER TYPE parses these again, and a second parse
   * can give another expression.
   */
  private final Map<String, String> definitions = new HashMap<>();

  /** Before the script's first online statement has run. */
  public MovedColumn(ScriptRun run, Db db, Table table, Action action) throws SQLException {
    this.table = table;
    this.action = action;
    temporary = run.temporary(table.oid() + "/column/" + action.getName());
    touchesRows = TypeRules.touchesRows(db, table, action);
    moves = touchesRows && TypeRules.isReplaceable(db, table, action);
    if (moves) {
      Dependent.of(db, table, action.getName()).stream()
          .filter(dependent -> !dependent.isForeignKey())
          .forEach(dependent -> definitions.put(dependent.key(), dependent.definition()));
    }
  }

  public boolean touchesRows() {
    return touchesRows;
  }

  /**
   * After the statement has run as written. ALTER TYPE copies the values, because it fires no
   * trigger and publishes no row.
   */
  public void move(Db db) throws SQLException {
    if (!moves) {
      return;
    }
    String column = action.getName();
    String type = action.getType() + " " + action.getCollation();
    List<Dependent> dependents =
        Dependent.of(db, table, column).stream()
            .map(
                dependent ->
                    dependent.definedAs(
                        definitions.getOrDefault(dependent.key(), dependent.definition())))
            .toList();
    db.send(table.alter("ADD " + temporary + " " + type));
    db.send(table.alter("ALTER " + temporary + " TYPE " + type + " USING " + Db.name(column)));
    for (Dependent dependent : dependents) {
      if (dependent.isForeignKey()) {
        dependent.drop(db);
      }
    }
    ColumnSwap.swap(db, table, temporary, column);
    for (Dependent dependent : dependents) {
      dependent.create(db);
    }
  }
}
