package dev.lockstep.postgres;

import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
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

  /** The defaults of the role and the database, which reach only a new connection. */
  private static final String DEFAULTS =
      """
      SELECT c FROM pg_catalog.pg_db_role_setting, pg_catalog.unnest(setconfig) c
      WHERE setdatabase IN (0, (SELECT oid FROM pg_catalog.pg_database WHERE datname = ?::name))
        AND setrole IN (0, pg_catalog.quote_ident(session_user)::pg_catalog.regrole)
      ORDER BY setrole DESC, setdatabase DESC, c
      """;

  private final NodeUrl url;
  private final Fence fence;
  private final Set<Db> open = ConcurrentHashMap.newKeySet();
  private @Nullable Db kept;
  private List<String> keptDefaults = List.of();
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
        if (claim(db, url.database(), keptDefaults).equals(keptDefaults)) {
          return db;
        }
      } catch (SQLException stale) {
        // It was ended while it lay idle, which harms nothing.
      }
      discard(db);
    }
    keptDefaults = defaults(url.database());
    db = url.connect();
    claim(db, url.database(), keptDefaults);
    return db;
  }

  /** A connection to a database that is being staged. Hand it to {@link #discard}. */
  Db enter(String database) throws SQLException {
    List<String> defaults = defaults(database);
    Db db = url.connect(database);
    claim(db, database, defaults);
    return db;
  }

  /** Marks a connection again after its advisory locks were given up. */
  void reclaim(Db db) throws SQLException {
    claim(db, url.database(), keptDefaults);
  }

  /**
   * Marks the connection, and gives it the time zone and date order that psql would get. Then asks
   * for the defaults as they are now: an answer on the fence's connection shows that the fence was
   * still held after the mark.
   */
  private List<String> claim(Db db, String database, List<String> defaults) throws SQLException {
    open.add(db);
    try {
      String order =
          setting(defaults, "datestyle")
              .map(style -> style.toUpperCase(Locale.ROOT))
              .filter(style -> style.matches(".*(DMY|YMD|MDY).*"))
              .map(style -> style.replaceAll(".*(DMY|YMD|MDY).*", ", $1"))
              .orElse("");
      db.exists(
          fence.mark()
              + ", pg_catalog.set_config('TimeZone', ?, false), pg_catalog.set_config('DateStyle', ?, false),"
              + " pg_catalog.set_config('standard_conforming_strings', 'on', false), pg_catalog.set_config('idle_session_timeout', '0', false)",
          setting(defaults, "timezone").orElse(fence.facts.timeZone()),
          "ISO" + order);
      List<String> now = defaults(database);
      if (aborted) {
        throw new Fence.Lost("the fence has passed to another worker");
      }
      return now;
    } catch (SQLException | RuntimeException e) {
      discard(db);
      throw e;
    }
  }

  private List<String> defaults(String database) {
    try {
      return fence.db.listOften(DEFAULTS, row -> row.getString(1), database);
    } catch (SQLException e) {
      throw new Fence.Lost("the fence's connection has failed: " + Diagnosis.message(e));
    }
  }

  private static Optional<String> setting(List<String> defaults, String name) {
    return defaults.stream()
        .filter(each -> each.regionMatches(true, 0, name + "=", 0, name.length() + 1))
        .map(each -> each.substring(name.length() + 1))
        .findFirst();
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
