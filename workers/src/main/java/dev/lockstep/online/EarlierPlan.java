package dev.lockstep.online;

import dev.lockstep.connection.Db;
import dev.lockstep.moved.MovedColumn;
import dev.lockstep.operation.Leftovers;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.Cause;
import dev.lockstep.session.NodeNames;
import dev.lockstep.session.RaisedError;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * A plan of format 2 that staged columns. Nothing is staged for it any more: it runs as written,
 * and its type changes then move their columns, as they did on the members.
 */
final class EarlierPlan {
  private static final Set<ActionKind> OF_COLUMNS =
      Set.of(ActionKind.ADD_COLUMN, ActionKind.FILL, ActionKind.RETYPE);

  private final Map<Integer, List<MovedColumn>> moves = new HashMap<>();

  /** At the script's first online statement. */
  EarlierPlan(ScriptRun run, Db db, Collection<TableChange> changes) throws SQLException {
    if (run.job.work().getStagedOnline()) {
      db.sendAll(Leftovers.onlineDrops(db, run.names.prefix(NodeNames.TEMPORARY, run.job.saga())));
    }
    for (TableChange change : changes) {
      boolean slow = change.isSlowInPlace(db);
      for (TableChange.Step step : change.steps) {
        Action action = step.place().action();
        if (action.getKind() == ActionKind.RETYPE) {
          MovedColumn column = new MovedColumn(run, db, change.table, action);
          moves.computeIfAbsent(step.place().position(), position -> new ArrayList<>()).add(column);
          slow |= column.touchesRows();
        } else {
          slow |= OF_COLUMNS.contains(action.getKind());
        }
      }
      if (slow && change.table.big() && !change.mayBlock()) {
        throw new RaisedError(
            Cause.SCRIPT,
            "0A000",
            "an earlier release has planned this saga, and staged columns in table "
                + change.table.ownName()
                + ", which Lockstep no longer does",
            "Submit the script again.");
      }
    }
  }

  static boolean is(ScriptRun run) {
    return run.statements().stream()
        .flatMap(statement -> Stream.ofNullable(statement.getAlteration()))
        .filter(statement -> !statement.getKeepsOrder())
        .flatMap(statement -> statement.getActions().stream())
        .anyMatch(action -> OF_COLUMNS.contains(action.getKind()));
  }

  /** After the statement at this position has run. */
  void follow(Db db, int position) throws SQLException {
    for (MovedColumn column : moves.getOrDefault(position, List.of())) {
      column.move(db);
    }
  }
}
