package dev.lockstep.online;

import dev.lockstep.connection.Db;
import java.sql.SQLException;
import java.util.Optional;

/** A clause that is quick, in a statement that has slow ones. */
record AsWritten(Place place) implements OnlineOperation {
  @Override
  public boolean isSlow(Db db) {
    return false;
  }

  @Override
  public Optional<String> obstacle(Db db) {
    return place.ifOnly();
  }

  @Override
  public void swapIn(Db db) throws SQLException {
    db.send(place.table().alter(place.action().getText()));
  }
}
