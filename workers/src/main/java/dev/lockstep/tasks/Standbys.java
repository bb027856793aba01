package dev.lockstep.tasks;

import dev.lockstep.connection.Db;
import dev.lockstep.input.Durations;
import dev.lockstep.session.Watch;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Waits until a node's streaming standbys have replayed what it has committed. */
final class Standbys {
  /**
   * Logical subscribers, backups and WAL archivers replay no DDL. A role without pg_read_all_stats
   * sees that a standby exists, but no state.
   */
  private static final String BEHIND =
      """
      SELECT r.application_name || coalesce(' at ' || pg_catalog.host(r.client_addr), ''), pg_catalog.pg_wal_lsn_diff(?::pg_lsn, r.replay_lsn)::bigint
      FROM pg_catalog.pg_stat_replication r JOIN pg_catalog.pg_stat_activity a USING (pid)
      WHERE a.datid IS NULL AND (r.state IS NULL OR r.replay_lsn < ?::pg_lsn)
      """;

  /**
   * A standby reports its replay only every ten seconds, unless it receives something, such as this
   * empty commit.
   */
  private static final String NUDGE =
      "SELECT pg_catalog.pg_current_xact_id(), pg_catalog.pg_sleep(?)";

  private record Laggard(String name, long bytes) {}

  private Standbys() {}

  /** Returns a warning for each standby that is still behind when the time is up. */
  static List<String> await(Db db, Watch watch, Duration limit) throws SQLException {
    long began = System.nanoTime();
    db.execute("SET statement_timeout = 0; SET synchronous_commit = off");
    String target = db.texts("SELECT pg_catalog.pg_current_wal_lsn()").get(0);
    Map<String, Laggard> awaited = new TreeMap<>();
    for (double pause = 0.005; ; pause = Math.min(2 * pause, 0.2)) {
      List<Laggard> behind =
          db.list(BEHIND, row -> new Laggard(row.getString(1), row.getLong(2)), target, target);
      if (behind.stream().anyMatch(laggard -> laggard.bytes() == 0)) {
        return List.of(
            "its standbys were not awaited, because its role cannot see them; grant it pg_read_all_stats");
      }
      // One that loses its connection is not seen any more, yet has not replayed.
      awaited
          .keySet()
          .removeAll(
              db.texts(
                  "SELECT application_name || coalesce(' at ' || pg_catalog.host(client_addr), '') FROM pg_catalog.pg_stat_replication WHERE replay_lsn >= ?::pg_lsn",
                  target));
      behind.forEach(laggard -> awaited.put(laggard.name(), laggard));
      if (awaited.isEmpty() || System.nanoTime() - began > limit.toNanos()) {
        return awaited.values().stream()
            .limit(20)
            .map(
                laggard ->
                    "standby "
                        + laggard.name()
                        + " had not replayed the change after "
                        + Durations.format(limit)
                        + "; it was "
                        + laggard.bytes()
                        + " bytes behind")
            .toList();
      }
      watch.check();
      db.exists(NUDGE, pause);
    }
  }
}
