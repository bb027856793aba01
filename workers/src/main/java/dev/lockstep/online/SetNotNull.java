package dev.lockstep.online;

import dev.lockstep.connection.Db;
import java.sql.SQLException;
import java.util.Optional;

/** SET NOT NULL, which skips its scan because a validated check has made it. */
record SetNotNull(Place place) implements OnlineOperation {
  @Override
  public boolean isSlow(Db db) throws SQLException {
    return !place.change().isNotNullAlready(db, place.action().getName());
  }

  @Override
  public Optional<String> obstacle(Db db) {
    return place.ifOnly();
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
