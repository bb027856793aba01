package dev.lockstep.online;

import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.operation.Table;
import dev.lockstep.operation.TwinIndex;
import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.Alteration;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.shadow.Obstacle;
import dev.lockstep.shadow.ProvenKeys;
import dev.lockstep.sql.Definition;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * All that a script's online statements do to one table. On a node it is copied as a whole, staged
 * in place as a whole, or runs plainly as a whole.
 */
final class TableChange {
  /** One look, where most of thousands of tenants' tables have nothing. */
  private static final String ANY_STAGED =
      """
      SELECT FROM (
        SELECT conname FROM pg_catalog.pg_constraint WHERE conrelid = ?
        UNION ALL SELECT (SELECT relname FROM pg_catalog.pg_class WHERE oid = indexrelid) FROM pg_catalog.pg_index WHERE indrelid = ?
        OFFSET 0) parts (name)
      WHERE pg_catalog.starts_with(name, 'lockstep_tmp_')
      """;

  record Step(Place place, OnlineOperation operation) {}

  final ScriptRun run;
  final Table table;

  /** As the script spells it. */
  final String spelled;

  final ProvenKeys provenKeys;
  final List<Step> steps = new ArrayList<>();

  /** Whether staging has proved the foreign keys that it gets in place. */
  boolean provesKeys;

  private TableChange(ScriptRun run, Table table, String spelled, ProvenKeys provenKeys) {
    this.run = run;
    this.table = table;
    this.spelled = spelled;
    this.provenKeys = provenKeys;
  }

  /** By the script's name for each table. One that does not exist is left out. */
  static Map<String, TableChange> of(ScriptRun run, Db db, ProvenKeys provenKeys)
      throws SQLException {
    Map<String, TableChange> changes = new LinkedHashMap<>();
    int first = run.position();
    for (int position = first; position < run.statements().size(); position++) {
      Statement statement = run.moveTo(position);
      if (statement.getTreatment() != Treatment.ONLINE) {
        continue;
      }
      Alteration alteration = requireNonNull(statement.getAlteration());
      if (!changes.containsKey(alteration.getTable())) {
        Table.find(db, alteration.getTable())
            .ifPresent(
                table ->
                    changes.put(
                        alteration.getTable(),
                        new TableChange(run, table, alteration.getTable(), provenKeys)));
      }
      TableChange change = changes.get(alteration.getTable());
      for (int i = 0; change != null && i < alteration.getActions().size(); i++) {
        Place place = new Place(change, position, i, alteration);
        change.steps.add(new Step(place, OnlineOperation.of(place)));
      }
    }
    run.moveTo(first);
    return changes;
  }

  int first() {
    return steps.get(0).place().position();
  }

  int last() {
    return steps.get(steps.size() - 1).place().position();
  }

  List<Statement> statements() {
    return steps.stream()
        .map(step -> step.place().position())
        .distinct()
        .map(run.statements()::get)
        .toList();
  }

  List<Action> actions() {
    return steps.stream().map(step -> step.place().action()).toList();
  }

  /** The tables that its new foreign keys refer to, as the script spells them. */
  List<String> referred() {
    return actions().stream()
        .filter(action -> action.getKind() == ActionKind.FOREIGN_KEY)
        .map(Action::getOtherTable)
        .toList();
  }

  /** Whether an action would scan or build for long here, if it ran as written. */
  boolean isSlowInPlace(Db db) throws SQLException {
    for (Step step : table.big() ? steps : List.<Step>of()) {
      if (step.operation().isSlow(db)) {
        return true;
      }
    }
    return false;
  }

  /** Whether it would block the application for long here, and only a copy can prevent that. */
  boolean needsCopy(Db db) throws SQLException {
    return (table.big() || Rewrites.reachBigTable(db, table, actions()))
        && (mayChangeRows(db)
            || (!steps.stream().allMatch(step -> step.operation().fitsInPlace())
                && isSlowInPlace(db)));
  }

  /** Where PostgreSQL cannot say so beforehand, the rehearsal will find the error. */
  boolean mayChangeRows(Db db) throws SQLException {
    return Rewrites.areNeeded(
            run,
            db,
            table,
            steps.stream().map(step -> step.place().statement()).distinct().toList())
        .orElse(true);
  }

  /** Whether the fleet has decided the version, or comments allow all its hazards. */
  boolean mayBlock() {
    return run.decided
        || (statements().stream().allMatch(statement -> statement.getGuard() == null)
            && steps.stream().anyMatch(step -> step.place().statement().getMayBlock()));
  }

  /** The statement that a refusal is about. */
  int blamed() {
    return steps.stream()
        .map(step -> step.place().position())
        .filter(position -> run.statements().get(position).getGuard() != null)
        .findFirst()
        .orElse(last());
  }

  /** The obstacles that neither the table alone nor one statement shows. */
  List<Obstacle> foreseeable(Db db) throws SQLException {
    List<Obstacle> found = new ArrayList<>();
    if (!referred().isEmpty() && table.isPartitioned() && db.majorVersion() < 18) {
      found.add(
          new Obstacle(
              "PostgreSQL before 18 would check a foreign key of a partitioned table under the lock",
              "Add the key to each partition, and then without --online to the partitioned table, which is quick by then",
              List.of()));
    }
    List<String> relatives = table.relatives(db);
    boolean holdsRows = table.holdsRowsOfOthers(db);
    // The planner cannot know that an earlier statement on another table reaches this one.
    IntStream.range(0, relatives.isEmpty() && !holdsRows ? 0 : last())
        .filter(position -> steps.stream().noneMatch(step -> step.place().position() == position))
        .mapToObj(run::sql)
        .filter(
            sql ->
                !(sql.command() instanceof Definition.Annotate
                    || sql.command() instanceof Definition.Grant))
        .filter(
            sql ->
                Stream.concat(sql.effects().changes().stream(), sql.effects().drops().stream())
                    .anyMatch(thing -> holdsRows || relatives.contains(thing.holder().last())))
        .findFirst()
        .ifPresent(
            sql ->
                found.add(
                    new Obstacle(
                        "line "
                            + sql.line()
                            + (holdsRows
                                ? " may change the type of one of its columns"
                                : " changes its parent or one of its partitions")
                            + " first, and staging would run ahead of that",
                        Obstacle.CUT,
                        List.of())));
    return found;
  }

  /** Whether staging has made any twin. */
  boolean isBegun(Db db) throws SQLException {
    if (!table.family() && !db.exists(ANY_STAGED, table.oid(), table.oid())) {
      return false;
    }
    String[] names =
        steps.stream()
            .map(Step::place)
            .flatMap(
                place ->
                    Stream.concat(
                        Stream.of(twinConstraint(place.key()).name()),
                        Stream.concat(
                                Stream.of(place.action().getName()),
                                place.action().getColumns().stream())
                            .map(column -> notNullTwin(column).name())))
            .toArray(String[]::new);
    if (db.exists(
        "SELECT FROM pg_catalog.pg_constraint WHERE conrelid = ? AND conname = ANY (?::name[])",
        table.oid(),
        names)) {
      return true;
    }
    for (Step step : steps) {
      if (twinIndex(step.place().key()).isBegun(db)) {
        return true;
      }
    }
    return false;
  }

  TwinIndex twinIndex(String key) {
    return new TwinIndex(run, table.name(), key);
  }

  TwinConstraint twinConstraint(String key) {
    return new TwinConstraint(run, table.name(), run.temporary(key));
  }

  TwinConstraint notNullTwin(String column) {
    return twinConstraint(table.oid() + "/not null/" + column);
  }

  boolean hasNotNull(Db db, String column) throws SQLException {
    return db.exists(
        "SELECT FROM pg_catalog.pg_attribute a WHERE attrelid = ? AND attname = ?::name AND attnotnull AND NOT EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE conrelid = attrelid AND contype = 'n' AND conkey[1] = attnum AND NOT convalidated)",
        table.oid(),
        column);
  }

  void setNotNull(Db db, String column) throws SQLException {
    if (!hasNotNull(db, column)) {
      notNullTwin(column).require(db);
    }
    db.send(table.alter("ALTER " + Db.name(column) + " SET NOT NULL"));
    notNullTwin(column).drop(db);
  }
}
