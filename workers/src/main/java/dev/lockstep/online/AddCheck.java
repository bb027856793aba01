package dev.lockstep.online;

import dev.lockstep.connection.Db;
import java.sql.SQLException;

/** A check: added NOT VALID under a temporary name, validated, and renamed. */
record AddCheck(Place place) implements OnlineOperation {
  @Override
  public boolean isSlow(Db db) {
    return true;
  }

  @Override
  public boolean fitsInPlace() {
    return !place.sparesHeirs();
  }

  @Override
  public void rehearse(Scratch scratch) throws SQLException {
    scratch.addCheck(twin().name(), place.action());
  }

  @Override
  public void swapIn(Db db) throws SQLException {
    twin().require(db);
    String name = place.action().getName();
    if (name.isEmpty()) {
      // Only PostgreSQL knows what it would call it.
      name = place.table().addNotValid(db, place.constraint());
      db.send(place.table().alter("DROP CONSTRAINT " + Db.name(name)));
    }
    twin().rename(db, name);
  }

  private TwinConstraint twin() {
    return place.change().twinConstraint(place.key());
  }
}
