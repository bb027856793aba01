package dev.lockstep.shadow;

import dev.lockstep.connection.Db;
import dev.lockstep.input.Texts;
import dev.lockstep.schemas.IndexBuild;
import dev.lockstep.session.Watch;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Holds a copy back while a standby is far behind. */
final class ReplicaLag {
  private static final long PAUSE = Duration.ofMillis(200).toNanos();

  /** A role without pg_read_all_stats sees only what standbys with a slot have received. */
  private static final String LAGGARD =
      """
      SELECT name FROM (
        SELECT application_name, replay_lsn FROM pg_catalog.pg_stat_replication
        WHERE state IN ('streaming', 'catchup') AND pid NOT IN (SELECT active_pid FROM pg_catalog.pg_replication_slots WHERE slot_type = 'logical' AND active)
        UNION ALL SELECT slot_name, restart_lsn FROM pg_catalog.pg_replication_slots WHERE slot_type = 'physical' AND active AND NOT temporary
      ) standbys (name, reached)
      WHERE pg_catalog.pg_current_wal_lsn() - reached > pg_catalog.pg_size_bytes(coalesce(nullif(pg_catalog.current_setting('lockstep.replica_lag', true), ''), '64MB'))
      """;

  private final Watch watch;
  private long lookedAt = System.nanoTime() - PAUSE;

  ReplicaLag(Watch watch) {
    this.watch = watch;
  }

  /** {@code rows} are those copied so far. */
  void await(Db db, long rows) throws SQLException {
    if (System.nanoTime() - lookedAt < PAUSE) {
      return;
    }
    for (List<String> behind = db.texts(LAGGARD); !behind.isEmpty(); behind = db.texts(LAGGARD)) {
      watch.report(
          new IndexBuild(
              "waiting for standby " + Texts.clip(behind.get(0), 100),
              null,
              rows,
              null,
              null,
              0,
              0));
      LockSupport.parkNanos(PAUSE);
      watch.check();
    }
    lookedAt = System.nanoTime();
  }
}
