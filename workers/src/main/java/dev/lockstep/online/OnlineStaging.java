package dev.lockstep.online;

import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.session.NodeNames;
import dev.lockstep.session.RaisedError;
import dev.lockstep.sql.Definition;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Stages a script's online statements on the tables that are big here: first every table's columns,
 * then their indexes and checks, and last the foreign keys between them.
 */
public final class OnlineStaging {
  /**
   * Whether a function, operator or cast has changed since a saga first passed this one, and since
   * this one made its oldest object.
   */
  private static final String MEANINGS_CHANGED =
      """
      SELECT FROM (
        SELECT xmin FROM pg_catalog.pg_proc WHERE proname !~ '^lockstep_tmp_'
        UNION ALL SELECT xmin FROM pg_catalog.pg_operator UNION ALL SELECT xmin FROM pg_catalog.pg_cast
        UNION ALL SELECT xmin FROM pg_catalog.pg_type WHERE typrelid = 0 AND typelem = 0
        UNION ALL SELECT xmin FROM pg_catalog.pg_enum UNION ALL SELECT xmin FROM pg_catalog.pg_db_role_setting) changed (written)
      WHERE pg_catalog.age(written) BETWEEN 0 AND least((SELECT pg_catalog.age(xmin) FROM lockstep.applied WHERE node = ? AND version = ?), (
        SELECT coalesce(max(pg_catalog.age(xmin)), -1) FROM (
          SELECT xmin, relname FROM pg_catalog.pg_class UNION ALL SELECT xmin, conname FROM pg_catalog.pg_constraint
          UNION ALL SELECT xmin, attname FROM pg_catalog.pg_attribute) staged (xmin, name) WHERE pg_catalog.starts_with(name, ?)))
      """;

  private final ScriptRun run;
  private final Db db;
  private final Map<Long, TableChange> staged = new LinkedHashMap<>();
  private final Map<Long, List<Scratch.Twin>> twins = new HashMap<>();
  private final Map<Long, Fill> fills = new HashMap<>();

  public OnlineStaging(ScriptRun run, Db db) {
    this.run = run;
    this.db = db;
  }

  /**
   * Whether a saga that has passed this one may have changed what its staged expressions compute.
   */
  public static boolean isOutdated(ScriptRun run) throws SQLException {
    return run.fence.acting.exists(
        MEANINGS_CHANGED,
        run.names.node(),
        run.job.overlap().getPassedAt(),
        run.names.prefix(NodeNames.TEMPORARY, run.job.saga()));
  }

  /**
   * The run is at the first online statement. Nothing is made before every table has been found
   * fit.
   */
  public void stage() throws SQLException {
    int first = run.position();
    for (TableChange change : TableChange.of(run, db, new ProvenKeys(run)).values()) {
      prepare(change);
    }
    if (!staged.isEmpty()) {
      Guards.checkAllFrom(run, db, first);
    }
    for (TableChange change : staged.values()) {
      moveToFill(change);
      change.columns.stage(db);
      Fill fill = fills.get(change.table.oid());
      if (fill != null) {
        fill.run(db);
      }
    }
    for (TableChange change : staged.values()) {
      for (Scratch.Twin twin : requireNonNull(twins.get(change.table.oid()))) {
        build(change, twin);
      }
    }
    for (TableChange change : staged.values()) {
      for (TableChange.Step step : change.steps) {
        run.moveTo(step.place().position());
        step.operation().stageForeignKeys(db, staged);
      }
    }
  }

  /** An error of the fill is given the line of the first statement that computes values. */
  private void moveToFill(TableChange change) throws SQLException {
    run.moveTo(
        change.steps.stream()
            .map(TableChange.Step::place)
            .filter(
                place ->
                    place.action().getKind() == ActionKind.FILL
                        || place.action().getKind() == ActionKind.RETYPE)
            .findFirst()
            .orElse(change.steps.get(0).place())
            .position());
  }

  private void prepare(TableChange change) throws SQLException {
    List<TableChange.Step> slow = change.slowSteps(db);
    boolean begun = change.isBegun(db);
    if (slow.isEmpty() && !begun) {
      return;
    }
    Optional<String> obstacle = obstacle(change);
    if (obstacle.isEmpty()) {
      staged.put(change.table.oid(), change);
    } else if (begun || !change.mayBlock(slow)) {
      throw Guards.refusal(
          "table "
              + change.table.ownName()
              + " cannot be changed online, because "
              + obstacle.get(),
          "Remove that obstacle",
          slow.stream()
              .map(step -> run.statements().get(step.place().position()))
              .filter(statement -> statement.getGuard() != null)
              .toList());
    }
  }

  /** Leaves the run at the statement that it is about. */
  private Optional<String> obstacle(TableChange change) throws SQLException {
    Optional<String> relative = changedRelative(change);
    if (relative.isPresent()) {
      return relative;
    }
    for (TableChange.Step step : change.steps) {
      run.moveTo(step.place().position());
      Optional<String> obstacle = step.operation().obstacle(db);
      if (obstacle.isPresent()) {
        return obstacle;
      }
    }
    Scratch scratch = new Scratch(db, change);
    for (TableChange.Step step : change.steps) {
      run.moveTo(step.place().position());
      step.operation().rehearse(scratch);
    }
    twins.put(change.table.oid(), scratch.finish());
    Fill fill = change.columns.fill().orElse(null);
    if (fill == null) {
      return Optional.empty();
    }
    fills.put(change.table.oid(), fill);
    moveToFill(change);
    return fill.obstacle(db);
  }

  /** The planner cannot know that an earlier statement on another table reaches this one. */
  private Optional<String> changedRelative(TableChange change) throws SQLException {
    int last = change.steps.get(change.steps.size() - 1).place().position();
    List<String> relatives = change.table.relatives(db);
    boolean holdsRows = change.table.holdsRowsOfOthers(db);
    run.moveTo(last);
    return IntStream.range(0, relatives.isEmpty() && !holdsRows ? 0 : last)
        .filter(position -> run.statements().get(position).getTreatment() == Treatment.ORDINARY)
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
        .map(
            sql ->
                "line "
                    + sql.line()
                    + (holdsRows
                        ? " may change the type of one of its columns"
                        : " changes its parent or one of its partitions")
                    + " first, and staging would run ahead of that; use --steps with a COMMIT between them");
  }

  private void build(TableChange change, Scratch.Twin twin) throws SQLException {
    run.moveTo(twin.position());
    if (Scratch.isIndex(twin.sort())) {
      change.inTablespace(
          db,
          twin.tablespace(),
          () ->
              change
                  .twinIndex(twin.key())
                  .build(
                      db,
                      twin.sort() == Scratch.Sort.UNIQUE_INDEX,
                      twin.definition(),
                      twin.alias(),
                      (earlier, table) -> earlier.definition().equals(twin.printed())));
      return;
    }
    try {
      new TwinConstraint(run, change.table.name(), twin.key())
          .stage(db, twin.definition(), List.of());
    } catch (SQLException e) {
      if (twin.sort() == Scratch.Sort.NOT_NULL && "23514".equals(e.getSQLState())) {
        throw new RaisedError(
            "23502",
            "column "
                + Db.name(twin.alias())
                + " of relation "
                + Db.name(change.table.ownName())
                + " contains null values");
      }
      throw e;
    }
  }
}
