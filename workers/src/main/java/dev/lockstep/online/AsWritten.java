package dev.lockstep.online;

import dev.lockstep.connection.Db;
import java.sql.SQLException;

/** A clause that is quick unless the table must be copied, in a statement that has slow ones. */
record AsWritten(Place place) implements OnlineOperation {
  @Override
  public boolean isSlow(Db db) {
    return false;
  }

  @Override
  public boolean fitsInPlace() {
    return !place.sparesHeirs();
  }

  @Override
  public void swapIn(Db db) throws SQLException {
    db.send(place.table().alter(place.action().getText()));
  }
}
