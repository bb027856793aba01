package dev.lockstep.batch;

import dev.lockstep.connection.Db;
import dev.lockstep.schemas.IndexBuild;
import dev.lockstep.session.Watch;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * Holds work back while a standby, or a logical slot that gets its rows, is far behind what it has
 * written.
 */
public final class ReplicaLag {
  private static final long PAUSE = Duration.ofMillis(200).toNanos();

  /**
   * A role without pg_read_all_stats sees only what standbys with a slot have received. A logical
   * slot counts also while nobody reads it, because PostgreSQL keeps the WAL for it. Its reader may
   * confirm nothing but the rows that it is sent.
   */
  private static final String LAGGARD =
      """
      SELECT name FROM (
        SELECT 'standby ' || application_name, replay_lsn FROM pg_catalog.pg_stat_replication
        WHERE state IN ('streaming', 'catchup') AND pid NOT IN (SELECT active_pid FROM pg_catalog.pg_replication_slots WHERE slot_type = 'logical' AND active)
        UNION ALL SELECT 'standby ' || slot_name, restart_lsn FROM pg_catalog.pg_replication_slots WHERE slot_type = 'physical' AND active AND NOT temporary
        UNION ALL SELECT 'slot ' || slot_name, confirmed_flush_lsn FROM pg_catalog.pg_replication_slots
        WHERE database = pg_catalog.current_database() AND wal_status <> 'lost' AND (plugin <> 'pgoutput' OR EXISTS (
          SELECT FROM pg_catalog.pg_publication p, pg_catalog.pg_get_publication_tables(p.pubname::text) published WHERE published.relid = ANY (?::bigint[]::oid[])))
      ) readers (name, reached)
      WHERE ?::pg_catalog.pg_lsn - reached > pg_catalog.pg_size_bytes(coalesce(nullif(pg_catalog.current_setting('lockstep.replica_lag', true), ''), '64MB'))
      ORDER BY reached
      """;

  private final Watch watch;
  private final long[] tables;
  private long lookedAt = System.nanoTime() - PAUSE;

  /** {@code tables} are the OIDs of those under which a publication could send the rows. */
  public ReplicaLag(Watch watch, long... tables) {
    this.watch = watch;
    this.tables = tables.clone();
  }

  /** {@code progress} is shown meanwhile. */
  public void await(Db db, IndexBuild progress) throws SQLException {
    if (System.nanoTime() - lookedAt < PAUSE) {
      return;
    }
    String written = db.texts("SELECT pg_catalog.pg_current_wal_lsn()").get(0);
    for (List<String> behind = db.texts(LAGGARD, tables, written);
        !behind.isEmpty();
        behind = db.texts(LAGGARD, tables, written)) {
      watch.report(
          IndexBuild.newBuilder(progress).setBlocker(behind.get(0) + ", which is behind").build());
      LockSupport.parkNanos(PAUSE);
      watch.check();
    }
    watch.report(progress);
    lookedAt = System.nanoTime();
  }
}
