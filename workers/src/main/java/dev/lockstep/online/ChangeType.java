package dev.lockstep.online;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.TwinIndex;
import dev.lockstep.schemas.Action;
import dev.lockstep.session.NodeNames;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A type change that rewrites: a staged column with twins of the old one's indexes, checks and
 * foreign keys, which then takes its place. A node that has run the plain statement replaces the
 * column too, so that the columns' order is the same everywhere.
 */
final class ChangeType implements OnlineOperation {
  private final Place place;
  private final TableChange change;
  private final String column;
  private final boolean touchesRows;
  private final boolean replaces;

  /**
   * Of its indexes and checks before the script. ALTER TYPE parses these again, and a second parse
   * can give another expression.
   */
  private final Map<String, String> definitions = new HashMap<>();

  ChangeType(Place place, Db db) throws SQLException {
    this.place = place;
    change = place.change();
    column = place.action().getName();
    touchesRows = TypeRules.touchesRows(db, place);
    replaces = touchesRows && TypeRules.irreplaceable(db, place).isEmpty();
    if (replaces) {
      change.replaced.add(column);
      Dependent.of(db, change.table, column).stream()
          .filter(dependent -> !dependent.isForeignKey())
          .forEach(dependent -> definitions.put(dependent.key(), dependent.definition()));
    }
  }

  @Override
  public boolean isSlow(Db db) {
    return touchesRows;
  }

  @Override
  public List<String> otherTables(Db db) throws SQLException {
    return dependents(db).stream()
        .filter(Dependent::isForeignKey)
        .flatMap(key -> Stream.of(key.table(), key.keys().otherTable()))
        .toList();
  }

  @Override
  public boolean scansBigTable(Db db) throws SQLException {
    for (Dependent key : touchesRows ? dependents(db) : List.<Dependent>of()) {
      if (key.isForeignKey() && key.valid() && Table.find(db, key.table()).orElseThrow().big()) {
        return true;
      }
    }
    return false;
  }

  @Override
  public Optional<String> obstacle(Db db) throws SQLException {
    if (!touchesRows) {
      return place.ifOnly();
    }
    return replaces ? ColumnObstacles.of(db, place, true) : TypeRules.irreplaceable(db, place);
  }

  @Override
  public void rehearse(Scratch scratch) throws SQLException {
    if (!replaces) {
      return;
    }
    Action action = place.action();
    for (Dependent dependent : dependents(scratch.db)) {
      if (dependent.isIndex()) {
        scratch.copy(
            dependent.unique() ? Scratch.Sort.UNIQUE_INDEX : Scratch.Sort.INDEX,
            dependent.key(),
            dependent.name(),
            dependent.definition(),
            dependent.tablespace());
      } else if (!dependent.isForeignKey() && dependent.valid()) {
        scratch.copy(
            Scratch.Sort.CHECK,
            dependent.twin(change.run).name(),
            dependent.name(),
            dependent.definition(),
            "");
      }
    }
    scratch.alter(action.getText());
    if (change.hasNotNull(scratch.db, column)) {
      scratch.proveNotNull(column);
    }
    change.columns.convert(action, scratch.columnsAmong(action.getWords()));
    for (Dependent dependent : dependents(scratch.db)) {
      List<KeyColumn> key =
          dependent.unique() ? change.table.plainKey(scratch.db, dependent.name()) : List.of();
      if (!key.isEmpty()) {
        change.columns.queueInserts(key);
      }
    }
  }

  @Override
  public void stageForeignKeys(Db db, Map<Long, TableChange> tables) throws SQLException {
    for (Dependent key : replaces ? dependents(db) : List.<Dependent>of()) {
      if (key.isForeignKey() && key.valid()) {
        Dependent.Keys keys = key.keys();
        change.run.alias(key.twin(change.run).name(), key.name());
        key.twin(change.run)
            .stageForeignKey(
                db,
                staged(tables.get(key.tableOid()), keys.columns()),
                keys.otherTable(),
                staged(tables.get(keys.otherOid()), keys.otherColumns()),
                keys.matchFull());
      }
    }
  }

  @Override
  public void swapIn(Db db) throws SQLException {
    if (!replaces) {
      db.send(change.table.alter(place.action().getText()));
      return;
    }
    boolean notNull = change.hasNotNull(db, column);
    if (notNull) {
      change.notNullTwin(column).require(db);
    }
    for (Dependent dependent : dependents(db)) {
      if (dependent.isForeignKey() && dependent.valid()) {
        dependent.twin(change.run).require(db);
        dependent.twin(change.run).drop(db);
      }
      if (dependent.isForeignKey()) {
        dependent.drop(db);
      }
      change.displaced.add(dependent);
    }
    ColumnSwap.swap(db, change, column);
    if (notNull) {
      change.notNullTwin(column).drop(db);
    }
    change.replaced.remove(column);
    // A twin may be on several staged columns, so all of them must have their names first.
    if (change.replaced.isEmpty()) {
      change.displaced.sort(Comparator.comparing(Dependent::isForeignKey));
      for (Dependent dependent : change.displaced) {
        swapIn(db, dependent);
      }
    }
  }

  private void swapIn(Db db, Dependent dependent) throws SQLException {
    if (dependent.isIndex()) {
      TwinIndex.rename(db, change.twinIndex(dependent.key()).require(db).get(0), dependent.name());
      dependent.attachConstraint(db);
    } else if (dependent.valid() && !dependent.isForeignKey()) {
      dependent.twin(change.run).require(db);
      dependent.twin(change.run).rename(db, dependent.name());
    } else {
      dependent.add(db, true);
    }
    dependent.restoreProperties(db);
    if (dependent.isForeignKey() && (dependent.valid() || isMarked(dependent))) {
      change.provenKeys.mark(db, dependent.table(), dependent.name());
    }
  }

  /** ALTER TYPE copies the values, because it fires no trigger and publishes no row. */
  @Override
  public void followPlainRun(Db db) throws SQLException {
    if (!replaces) {
      return;
    }
    String staged = change.columns.temporary(column);
    String type = place.action().getType() + " " + place.action().getCollation();
    List<Dependent> dependents =
        Dependent.of(db, change.table, column).stream()
            .map(
                dependent ->
                    dependent.definedAs(
                        definitions.getOrDefault(dependent.key(), dependent.definition())))
            .toList();
    db.send(change.table.alter("ADD " + staged + " " + type));
    db.send(change.table.alter("ALTER " + staged + " TYPE " + type + " USING " + Db.name(column)));
    for (Dependent dependent : dependents) {
      if (dependent.isForeignKey()) {
        dependent.drop(db);
      }
    }
    ColumnSwap.swap(db, change, column);
    for (Dependent dependent : dependents) {
      if (dependent.isIndex()) {
        change.inTablespace(
            db,
            dependent.tablespace(),
            () ->
                db.send(
                    "CREATE "
                        + (dependent.unique() ? "UNIQUE " : "")
                        + "INDEX "
                        + Db.name(dependent.name())
                        + " ON "
                        + dependent.table()
                        + " "
                        + dependent.definition()));
        dependent.attachConstraint(db);
      } else {
        dependent.add(db, false);
      }
      dependent.restoreProperties(db);
      if (isMarked(dependent)) {
        // Its twin has not seen these values, and the sweep must not be the first to find a bad
        // one.
        db.send(
            "ALTER TABLE "
                + dependent.table()
                + " VALIDATE CONSTRAINT "
                + Db.name(dependent.name()));
      }
    }
  }

  private static boolean isMarked(Dependent key) {
    return key.isForeignKey()
        && key.afterwards().stream()
            .anyMatch(comment -> comment.contains("'" + NodeNames.TOMBSTONE));
  }

  private List<Dependent> dependents(Db db) throws SQLException {
    return Dependent.of(db, change.table, column).stream()
        .filter(dependent -> !dependent.isGenerated())
        .toList();
  }

  private static List<String> staged(@Nullable TableChange table, List<String> columns) {
    return table == null
        ? columns.stream().map(Db::name).toList()
        : table.columns.stagedNames(columns);
  }
}
