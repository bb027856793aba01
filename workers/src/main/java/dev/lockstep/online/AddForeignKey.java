package dev.lockstep.online;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.TwinIndex;
import dev.lockstep.schemas.Action;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A foreign key: a validated twin proves it. The transaction adds the real one NOT VALID, and the
 * sweep validates that.
 */
record AddForeignKey(Place place) implements OnlineOperation {
  @Override
  public boolean isSlow(Db db) {
    return true;
  }

  @Override
  public Optional<String> obstacle(Db db) throws SQLException {
    return TwinIndex.isPartitioned(db, place.action().getOtherTable())
        ? Optional.of("a foreign key to a partitioned table cannot be staged")
        : place.ifInFamily("a foreign key");
  }

  @Override
  public List<String> otherTables(Db db) {
    return List.of(place.action().getOtherTable());
  }

  @Override
  public void stageForeignKeys(Db db, Map<Long, TableChange> tables) throws SQLException {
    Action action = place.action();
    place.change().run.alias(twin().name(), action.getName());
    twin()
        .stageForeignKey(
            db,
            place.change().columns.stagedNames(action.getColumns()),
            action.getOtherTable(),
            action.getOtherColumns().stream().map(Db::name).toList(),
            action.getMatchFull());
  }

  @Override
  public void swapIn(Db db) throws SQLException {
    twin().require(db);
    twin().drop(db);
    place
        .change()
        .provenKeys
        .mark(db, place.table().name(), place.table().addNotValid(db, place.constraint()));
  }

  private TwinConstraint twin() {
    return place.change().twinConstraint(place.key());
  }
}
