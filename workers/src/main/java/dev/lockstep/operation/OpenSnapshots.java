package dev.lockstep.operation;

import dev.lockstep.connection.Db;
import dev.lockstep.input.Texts;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Waits for the snapshots that are open in a database now, and for none that is taken later. */
public final class OpenSnapshots {
  private static final long SHORTEST_PAUSE = Duration.ofMillis(3).toNanos();
  private static final long LONGEST_PAUSE = Duration.ofMillis(500).toNanos();

  /** A vacuum reads no rows of the application's tables as of its snapshot. */
  private static final String OPEN =
      """
      SELECT pg_catalog.concat(pid, '/', backend_xmin, '/', (SELECT virtualtransaction FROM pg_catalog.pg_locks l WHERE l.pid = a.pid LIMIT 1)),
        pg_catalog.format('pid %s (%s)', pid, pg_catalog.concat_ws(', ', usename, nullif(application_name, '')))
      FROM pg_catalog.pg_stat_activity a
      WHERE datname = pg_catalog.current_database() AND backend_xmin IS NOT NULL AND usesysid IS NOT NULL AND pid <> pg_catalog.pg_backend_pid()
        AND pid NOT IN (SELECT pid FROM pg_catalog.pg_stat_progress_vacuum UNION ALL SELECT pid FROM pg_catalog.pg_stat_replication)
      """;

  /** Is told who is waited for. It may throw, to give up. */
  public interface Waiting {
    void forSession(String session) throws SQLException;
  }

  private OpenSnapshots() {}

  /** Given a {@code transaction}, it leaves out the snapshots that are known to see it. */
  public static void await(Db db, @Nullable String transaction, Waiting waiting)
      throws SQLException {
    String query =
        transaction == null
            ? OPEN
            : OPEN
                + " AND pg_catalog.age(backend_xmin) >= pg_catalog.age("
                + Db.literal(transaction)
                + "::xid)";
    Map<String, String> older = open(db, query);
    for (long pause = SHORTEST_PAUSE;
        !older.isEmpty();
        pause = Math.min(2 * pause, LONGEST_PAUSE)) {
      waiting.forSession(Texts.clip(older.values().iterator().next(), 150));
      LockSupport.parkNanos(pause);
      older.keySet().retainAll(open(db, query).keySet());
    }
  }

  private static Map<String, String> open(Db db, String query) throws SQLException {
    Map<String, String> found = new TreeMap<>();
    db.list(query, row -> Map.entry(row.getString(1), row.getString(2)))
        .forEach(each -> found.put(each.getKey(), each.getValue()));
    return found;
  }
}
