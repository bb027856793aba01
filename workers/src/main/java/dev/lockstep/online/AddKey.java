package dev.lockstep.online;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.IndexNames;
import dev.lockstep.operation.TwinIndex;
import dev.lockstep.schemas.ActionKind;
import java.sql.SQLException;
import java.util.List;

/**
 * UNIQUE or PRIMARY KEY: a unique index, for a primary key with the proof that there are no nulls,
 * and then USING INDEX.
 */
record AddKey(Place place) implements OnlineOperation {
  @Override
  public boolean isSlow(Db db) {
    return true;
  }

  @Override
  public boolean fitsInPlace() {
    return !place.table().family() && place.table().kind().equals("r");
  }

  @Override
  public void rehearse(Scratch scratch) throws SQLException {
    for (String column : notNull()) {
      scratch.proveNotNull(column);
    }
    scratch.addKey(place.key(), place.action());
  }

  @Override
  public void swapIn(Db db) throws SQLException {
    TwinIndex.Built index = place.change().twinIndex(place.key()).require(db).get(0);
    for (String column : notNull()) {
      place.change().setNotNull(db, column);
    }
    String name =
        place.action().getName().isEmpty()
            ? IndexNames.choose(
                db, index.oid(), isPrimary() ? IndexNames.Label.PKEY : IndexNames.Label.KEY)
            : place.action().getName();
    TwinIndex.rename(db, index, name);
    db.send(
        place
            .table()
            .alter(
                "ADD "
                    + (isPrimary() ? "PRIMARY KEY" : "UNIQUE")
                    + " USING INDEX "
                    + Db.name(name)));
  }

  private boolean isPrimary() {
    return place.action().getKind() == ActionKind.PRIMARY_KEY;
  }

  private List<String> notNull() {
    return isPrimary() ? place.action().getColumns() : List.of();
  }
}
