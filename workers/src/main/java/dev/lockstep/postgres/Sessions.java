package dev.lockstep.postgres;

import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * A node's working connection. It is opened on demand, wiped after every use, and closed when it
 * has been idle for a while. One task uses it at a time; only {@link #abort} may come from
 * elsewhere.
 */
final class Sessions {
  private static final long IDLE = Duration.ofSeconds(5).toNanos();

  /**
   * Gives the session the time zone and date order that psql would get, and fingerprints the
   * defaults of its role and database, which reach only a new connection.
   */
  private static final String CLAIM =
      """
      WITH defaults AS (
        SELECT pg_catalog.lower(pg_catalog.split_part(c, '=', 1)) AS name,
               pg_catalog.substr(c, pg_catalog.strpos(c, '=') + 1) AS value
        FROM pg_catalog.pg_db_role_setting, pg_catalog.unnest(setconfig) c
        WHERE setdatabase IN (0, (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database()))
          AND setrole IN (0, pg_catalog.quote_ident(session_user)::pg_catalog.regrole)
        ORDER BY setrole DESC, setdatabase DESC, c)
      SELECT ARRAY(SELECT name || '=' || value FROM defaults)::text,
             pg_catalog.set_config('TimeZone', coalesce((SELECT value FROM defaults WHERE name = 'timezone' LIMIT 1), ?), false),
             pg_catalog.set_config('DateStyle', 'ISO' || coalesce((SELECT ', ' || pg_catalog.substring(pg_catalog.upper(value), 'DMY|YMD|MDY') FROM defaults WHERE name = 'datestyle' LIMIT 1), ''), false),
             pg_catalog.set_config('standard_conforming_strings', 'on', false),
             pg_catalog.set_config('idle_session_timeout', '0', false)
      WHERE
      """;

  private final NodeUrl url;
  private final Fence fence;
  private final Set<Db> open = ConcurrentHashMap.newKeySet();
  private @Nullable Db kept;
  private String keptDefaults = "";
  private long keptAt;
  private volatile boolean aborted;

  Sessions(NodeUrl url, Fence fence) {
    this.url = url;
    this.fence = fence;
  }

  /** A clean connection to the node, under the fence. Hand it to {@link #release}. */
  Db acquire() throws SQLException {
    Db db = kept;
    kept = null;
    if (db != null) {
      try {
        if (claim(db).equals(keptDefaults)) {
          return db;
        }
      } catch (SQLException stale) {
        // It was ended while it lay idle, which harms nothing.
      }
      discard(db);
    }
    db = url.connect();
    keptDefaults = claim(db);
    return db;
  }

  /** A connection to a database that is being staged. Hand it to {@link #discard}. */
  Db enter(String database) throws SQLException {
    Db db = url.connect(database);
    claim(db);
    return db;
  }

  /** Marks a connection again after its advisory locks were given up. */
  void reclaim(Db db) throws SQLException {
    claim(db);
  }

  private String claim(Db db) throws SQLException {
    open.add(db);
    try {
      Optional<String> defaults =
          db.first(
              fence.mark() + "; " + CLAIM + fence.isHeld(),
              row -> String.valueOf(row.getString(1)),
              fence.facts.timeZone());
      if (defaults.isEmpty() || aborted) {
        throw new Fence.Lost("the fence has passed to another worker");
      }
      return defaults.get();
    } catch (SQLException | RuntimeException e) {
      discard(db);
      throw e;
    }
  }

  /**
   * Rolls back what is open, and leaves no setting, role, temporary table or lock for the next
   * user.
   */
  void release(Db db) throws SQLException {
    if (db.isClosed()) {
      throw new Fence.Lost("the working connection was lost");
    }
    if (db.inTransaction()) {
      db.send("ROLLBACK");
    }
    db.limitReplies(Duration.ZERO);
    try {
      db.send("DISCARD ALL");
      kept = db;
      keptAt = System.nanoTime();
    } catch (SQLException e) {
      discard(db);
    }
  }

  void discard(Db db) {
    open.remove(db);
    db.close();
  }

  void closeIfIdle() {
    if (kept != null && System.nanoTime() - keptAt > IDLE) {
      discard(kept);
      kept = null;
    }
  }

  void abort() {
    aborted = true;
    open.forEach(Db::abort);
  }
}
