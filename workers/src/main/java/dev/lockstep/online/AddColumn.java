package dev.lockstep.online;

import dev.lockstep.connection.Db;
import dev.lockstep.schemas.Action;
import java.sql.SQLException;
import java.util.Optional;

/**
 * A new column that the script fills, indexes or constrains: added under a temporary name, and
 * renamed.
 */
record AddColumn(Place place) implements OnlineOperation {
  @Override
  public boolean isSlow(Db db) throws SQLException {
    Action action = place.action();
    return action.getSlow()
        && !place.table().hasColumn(db, action.getName())
        && (ColumnObstacles.isConstrainedDomain(db, action.getType())
            || ColumnObstacles.callsVolatile(db, action));
  }

  @Override
  public Optional<String> obstacle(Db db) throws SQLException {
    Action action = place.action();
    if (place.table().hasColumn(db, action.getName())) {
      return Optional.of("it has a column " + action.getName() + " already");
    }
    Optional<String> family = place.ifInFamily("a column");
    return family.isPresent()
        ? family
        : ColumnObstacles.of(db, place, ColumnObstacles.callsVolatile(db, action));
  }

  @Override
  public void rehearse(Scratch scratch) throws SQLException {
    Action action = place.action();
    String value = action.getExpressions().stream().findFirst().orElse(null);
    String clause =
        "ADD " + Db.name(action.getName()) + " " + action.getType() + " " + action.getCollation();
    boolean isVolatile = scratch.isRewrittenBy(clause + (value == null ? "" : " DEFAULT " + value));
    place.change().columns.add(action, value, isVolatile);
  }

  @Override
  public void swapIn(Db db) throws SQLException {
    Action action = place.action();
    place.change().columns.reveal(db, action.getName());
    for (String value : action.getExpressions()) {
      db.send(place.table().alter("ALTER " + Db.name(action.getName()) + " SET DEFAULT " + value));
    }
  }
}
