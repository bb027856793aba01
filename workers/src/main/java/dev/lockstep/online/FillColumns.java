package dev.lockstep.online;

import dev.lockstep.connection.Db;
import dev.lockstep.schemas.Action;
import java.sql.SQLException;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * An UPDATE of new columns. A trigger computes them for every row that is written, and the fill
 * writes every row.
 */
record FillColumns(Place place) implements OnlineOperation {
  @Override
  public boolean isSlow(Db db) {
    return true;
  }

  @Override
  public Optional<String> obstacle(Db db) throws SQLException {
    return ColumnObstacles.unfollowable(db, place);
  }

  @Override
  public void rehearse(Scratch scratch) throws SQLException {
    Action action = place.action();
    scratch.db.send(
        "UPDATE "
            + scratch.name
            + " "
            + Db.name(action.getName())
            + " SET "
            + IntStream.range(0, action.getColumns().size())
                .mapToObj(
                    i ->
                        Db.name(action.getColumns().get(i))
                            + " = "
                            + action.getExpressions().get(i))
                .collect(Collectors.joining(", "))
            + (action.getText().isEmpty() ? "" : " WHERE " + action.getText()));
    place.change().columns.update(action, scratch.columnsAmong(action.getWords()));
  }

  @Override
  public void swapIn(Db db) {}
}
