package dev.lockstep.online;

import dev.lockstep.connection.Db;
import java.sql.SQLException;

/** SET NOT NULL, which skips its scan because a validated check has made it. */
record SetNotNull(Place place) implements OnlineOperation {
  @Override
  public boolean isSlow(Db db) throws SQLException {
    return !place.change().hasNotNull(db, place.action().getName());
  }

  @Override
  public boolean fitsInPlace() {
    return !place.sparesHeirs();
  }

  @Override
  public void rehearse(Scratch scratch) throws SQLException {
    scratch.proveNotNull(place.action().getName());
  }

  @Override
  public void swapIn(Db db) throws SQLException {
    place.change().setNotNull(db, place.action().getName());
  }
}
