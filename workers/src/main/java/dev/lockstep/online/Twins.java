package dev.lockstep.online;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.operation.TwinIndex;
import dev.lockstep.session.NodeNames;
import dev.lockstep.session.RaisedError;
import java.sql.SQLException;
import java.util.List;

/** Builds the indexes and checks that are staged on a table as it stands. */
public final class Twins {
  /**
   * Whether a function, operator or cast has changed since a saga first passed this one, and since
   * this one made its oldest twin.
   */
  private static final String MEANINGS_CHANGED =
      """
      SELECT FROM (
        SELECT xmin FROM pg_catalog.pg_proc WHERE pronamespace::pg_catalog.regnamespace::text !~ '^lockstep_tmp_'
        UNION ALL SELECT xmin FROM pg_catalog.pg_operator UNION ALL SELECT xmin FROM pg_catalog.pg_cast
        UNION ALL SELECT xmin FROM pg_catalog.pg_type WHERE typrelid = 0 AND typelem = 0 AND typnamespace::pg_catalog.regnamespace::text !~ '^lockstep_tmp_'
        UNION ALL SELECT xmin FROM pg_catalog.pg_enum UNION ALL SELECT xmin FROM pg_catalog.pg_db_role_setting) changed (written)
      WHERE pg_catalog.age(written) BETWEEN 0 AND least((SELECT pg_catalog.age(xmin) FROM lockstep.applied WHERE node = ? AND version = ?), (
        SELECT coalesce(max(pg_catalog.age(xmin)), -1) FROM (
          SELECT xmin, relname FROM pg_catalog.pg_class WHERE relnamespace::pg_catalog.regnamespace::text !~ '^lockstep_tmp_' UNION ALL SELECT xmin, conname FROM pg_catalog.pg_constraint) staged (xmin, name) WHERE pg_catalog.starts_with(name, ?)))
      """;

  private final TableChange change;
  private final ScriptRun run;
  private final Db db;
  private final List<Scratch.Twin> twins;

  /** It builds nothing yet, but PostgreSQL has checked the definitions. */
  Twins(TableChange change, Db db) throws SQLException {
    this.change = change;
    this.db = db;
    run = change.run;
    Scratch scratch = new Scratch(db, change);
    for (TableChange.Step step : change.steps) {
      run.moveTo(step.place().position());
      step.operation().rehearse(scratch);
    }
    twins = scratch.finish();
  }

  /** Whether a saga that has passed this one may have changed what its twins compute. */
  public static boolean areOutdated(ScriptRun run) throws SQLException {
    return run.fence.acting.exists(
        MEANINGS_CHANGED,
        run.names.node(),
        run.job.overlap().getPassedAt(),
        run.names.prefix(NodeNames.TEMPORARY, run.job.saga()));
  }

  void build() throws SQLException {
    for (Scratch.Twin twin : twins) {
      build(twin);
    }
  }

  private void build(Scratch.Twin twin) throws SQLException {
    run.moveTo(twin.position());
    if (Scratch.isIndex(twin.sort())) {
      TwinIndex.inTablespace(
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
      new TwinConstraint(run, change.table.name(), twin.key()).stage(db, twin.definition());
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
