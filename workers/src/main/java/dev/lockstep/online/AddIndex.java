package dev.lockstep.online;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.TwinIndex;
import java.sql.SQLException;

/** CREATE INDEX: built concurrently, and renamed. */
record AddIndex(Place place) implements OnlineOperation {
  @Override
  public boolean isSlow(Db db) throws SQLException {
    return !isEmptyShell() && (place.action().getSlow() || !isNameTaken(db));
  }

  @Override
  public void rehearse(Scratch scratch) throws SQLException {
    if (isSlow(scratch.db)) {
      scratch.addIndex(place.key(), place.action());
    }
  }

  @Override
  public void swapIn(Db db) throws SQLException {
    String statement = TwinIndex.plainly(place.statement(), place.action());
    TwinIndex twin = place.change().twinIndex(place.key());
    if (isEmptyShell() || isNameTaken(db)) {
      // It builds nothing, or PostgreSQL skips or refuses it.
      db.send(statement);
    } else if (place.table().isPartitioned()) {
      twin.attach(db, statement);
    } else {
      TwinIndex.rename(db, twin.require(db).get(0), place.action().getName());
    }
  }

  private boolean isEmptyShell() {
    return place.table().isPartitioned() && place.statement().getOnly();
  }

  private boolean isNameTaken(Db db) throws SQLException {
    return db.exists(
        "SELECT FROM pg_catalog.pg_class WHERE relname = ?::name AND relnamespace = ?::pg_catalog.regnamespace",
        place.action().getName(),
        place.table().schema());
  }
}
