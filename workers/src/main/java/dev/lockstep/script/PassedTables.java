package dev.lockstep.script;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.Leftovers;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.schemas.Cause;
import dev.lockstep.session.Diagnosis;
import dev.lockstep.session.NodeNames;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * The tables on which other sagas have staged a check, or whose writes they log. At this version
 * none of that exists. A script that has touched a table with such a check, or that fails, is
 * therefore run again, after dropping all of that saga's in the same transaction.
 */
final class PassedTables {
  /**
   * Asked from outside the transaction: each other saga's prefix, with a table that it constrains.
   * A log takes any write, so it has none.
   */
  private static final String OTHERS =
      """
      SELECT DISTINCT pg_catalog.left(name, -13), relation FROM (
        SELECT nspname, 0::oid FROM pg_catalog.pg_namespace WHERE nspname > 'lockstep_tmp_' AND nspname < 'lockstep_tmp_~'
        UNION ALL SELECT conname, conrelid FROM pg_catalog.pg_constraint WHERE contype = 'c'
      ) staged (name, relation)
      WHERE name ~ '^lockstep_tmp_[0-9a-f]{16}_[0-9]+_x[0-9a-f]{12}$' AND NOT pg_catalog.starts_with(name, ?)
      """;

  /** A caught error gives up its locks, but the attempt to write is counted. */
  private static final String TOUCHED =
      """
      SELECT DISTINCT prefix FROM ROWS FROM (pg_catalog.unnest(?::text[]), pg_catalog.unnest(?::bigint[]::oid[])) passed (prefix, tab)
      WHERE tab IN (SELECT relation FROM pg_catalog.pg_locks WHERE pid = pg_catalog.pg_backend_pid())
        OR pg_catalog.pg_stat_get_xact_tuples_inserted(tab) + pg_catalog.pg_stat_get_xact_tuples_updated(tab) > 0
      """;

  private record Staged(String prefix, long table) {}

  private final ScriptRun run;
  private final Set<String> inTheWay = new LinkedHashSet<>();

  PassedTables(ScriptRun run) {
    this.run = run;
  }

  List<String> drops() throws SQLException {
    List<String> drops = new ArrayList<>();
    for (String prefix : inTheWay) {
      drops.addAll(Leftovers.onlineDrops(run.fence.acting, prefix));
    }
    return drops;
  }

  /** For a transaction that has run its script. Returns whether it has found more. */
  boolean noteThoseUsedBy(Db transaction) throws SQLException {
    List<Staged> others = others();
    return !others.isEmpty()
        && inTheWay.addAll(
            transaction.texts(
                TOUCHED,
                others.stream().map(Staged::prefix).toArray(String[]::new),
                others.stream().mapToLong(Staged::table).toArray()));
  }

  /**
   * A query of a copy can cause an error that does not name it, so any error of the script's gets a
   * second try without them.
   */
  boolean noteAllAfter(SQLException error) throws SQLException {
    return Diagnosis.of(error, run.names.node(), run.watch).getCause() == Cause.SCRIPT
        && inTheWay.addAll(others().stream().map(Staged::prefix).toList());
  }

  private List<Staged> others() throws SQLException {
    return !run.job.overlap().getPasses()
        ? List.of()
        : run.fence.acting.list(
            OTHERS,
            row -> new Staged(row.getString(1), row.getLong(2)),
            run.names.prefix(NodeNames.TEMPORARY, run.job.saga()));
  }
}
