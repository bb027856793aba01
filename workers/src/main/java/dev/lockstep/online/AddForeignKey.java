package dev.lockstep.online;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.Table;
import java.sql.SQLException;

/**
 * A foreign key. Staging proves it, the transaction adds it NOT VALID, and the sweep validates it.
 */
record AddForeignKey(Place place) implements OnlineOperation {
  @Override
  public boolean isSlow(Db db) {
    return true;
  }

  @Override
  public void swapIn(Db db) throws SQLException {
    Table table = place.table();
    if (place.change().provesKeys) {
      place.change().provenKeys.mark(db, table.name(), table.addNotValid(db, place.constraint()));
    } else {
      db.send(table.alter("ADD " + place.constraint()));
    }
  }
}
