package dev.lockstep.session;

import dev.lockstep.connection.Db;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.connection.Replies;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A lane's working connection. It is opened on demand, and wiped after every use. One task uses it
 * at a time.
 */
public final class Sessions {
  /** For Lockstep's own statements, which the watch does not follow. */
  private static final Duration REPLY = Duration.ofSeconds(10);

  /** A connection that was used this recently is taken to be alive. */
  private static final long WARM = Duration.ofMillis(250).toNanos();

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

  private final SessionPool pool;
  private SessionPool.@Nullable Idle kept;
  private List<String> keptDefaults = List.of();

  public Sessions(NodeUrl url, Fence fence, SessionPool pool) {
    this.url = url;
    this.fence = fence;
    this.pool = pool;
  }

  /** Whether one is open already. It then stays with this lane until the task is over. */
  public boolean hasConnection() {
    kept = kept == null ? pool.take() : kept;
    return kept != null;
  }

  /** A clean connection to the node, under the fence. Hand it to {@link #release}. */
  public Db acquire() throws SQLException {
    // An answer on the fence's connection also shows that the fence was held after the kept one was
    // marked.
    List<String> defaults = defaults(url.database());
    SessionPool.Idle idle = kept == null ? pool.take() : kept;
    kept = null;
    keptDefaults = defaults;
    fence.resetting = this::resetInTransaction;
    if (idle != null) {
      if (!pool.isAborted() && defaults.equals(idle.defaults()) && isAlive(idle)) {
        return idle.db();
      }
      discard(idle.db());
    }
    return claim(url.connect(), defaults);
  }

  /** One that was ended while it lay idle harms nothing, and should not cost a round. */
  private boolean isAlive(SessionPool.Idle idle) {
    Db db = idle.db();
    try {
      if (System.nanoTime() - idle.since() > WARM) {
        db.limitReplies(REPLY);
        db.send("SELECT");
        db.limitReplies(Duration.ZERO);
      }
      return true;
    } catch (SQLException ended) {
      return false;
    }
  }

  /** A connection to a database that is being staged. Hand it to {@link #discard}. */
  public Db enter(String database) throws SQLException {
    List<String> defaults = defaults(database);
    return claim(url.connect(database), defaults);
  }

  /**
   * Rolls a script's transaction back, and undoes what outlives that, so that the script can run
   * again.
   */
  public void rewind(Db db) throws SQLException {
    db.limitReplies(Duration.ZERO);
    if (db.inTransaction()) {
      db.send("ROLLBACK");
    }
    db.execute("SELECT pg_catalog.pg_advisory_unlock_all(); DEALLOCATE ALL; DISCARD SEQUENCES");
    claim(db, keptDefaults);
  }

  /** The same, and it also undoes the settings that a transaction has committed. */
  public void renew(Db db) throws SQLException {
    rewind(db);
    db.sendAll(resetInTransaction());
  }

  /** Marks the connection, and then makes sure that the fence is still held, and on its server. */
  private Db claim(Db db, List<String> defaults) throws SQLException {
    pool.add(db);
    try {
      db.limitReplies(REPLY);
      db.send(marking(defaults));
      fence.requireSeenFrom(db);
      db.limitReplies(Duration.ZERO);
      if (pool.isAborted()) {
        throw new Fence.Lost("the fence has passed to another worker");
      }
      return db;
    } catch (SQLException | RuntimeException e) {
      discard(db);
      throw e;
    }
  }

  /**
   * The statements that undo what a script has done to the connection in use. A transaction can run
   * them.
   */
  public List<String> resetInTransaction() {
    return List.of(
        "CLOSE ALL",
        "RESET SESSION AUTHORIZATION",
        "RESET ROLE",
        "RESET ALL",
        "DISCARD TEMP",
        "DEALLOCATE ALL",
        marking(keptDefaults));
  }

  /**
   * With some thousand tables PostgreSQL overrates Lockstep's looks at the catalogs, and would
   * compile each for half a second, under the script's locks.
   */
  private String marking(List<String> defaults) {
    return String.join(
        ", ", fence.mark(), Db.setting("jit", "off"), asPsql(fence, fence.timeZone(), defaults));
  }

  /** Makes a connection that only visits read and print values as a working one does. */
  public static void resemble(Fence fence, Db visitor, String database) throws SQLException {
    visitor.send(
        "SELECT " + asPsql(fence, fence.findTimeZone(), visitor.texts(DEFAULTS, database)));
  }

  /** The time zone and date order that psql would get. */
  private static String asPsql(Fence fence, String serversZone, List<String> defaults) {
    String order =
        setting(defaults, "datestyle")
            .map(style -> style.toUpperCase(Locale.ROOT))
            .filter(style -> style.matches(".*(DMY|YMD|MDY).*"))
            .map(style -> style.replaceAll(".*(DMY|YMD|MDY).*", ", $1"))
            .orElse("");
    return String.join(
            ", ",
            Db.setting("TimeZone", setting(defaults, "timezone").orElse(serversZone)),
            Db.setting("DateStyle", "ISO" + order),
            Db.setting("standard_conforming_strings", "on"),
            Db.setting("idle_session_timeout", 0))
        + (fence.facts.hasLockstepRole() ? ", " + LockstepRole.SEARCH_PATH : "");
  }

  private static Fence.Lost lost(SQLException error) {
    return new Fence.Lost("the fence's connection has failed: " + Diagnosis.message(error));
  }

  private List<String> defaults(String database) {
    try {
      return fence.db.listOften(DEFAULTS, row -> row.getString(1), database);
    } catch (SQLException e) {
      throw lost(e);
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
   * user. Does nothing for a connection that was given back already.
   */
  @SuppressWarnings("ReferenceEquality")
  public void release(Db db) throws SQLException {
    if ((kept != null && db == kept.db()) || !pool.has(db)) {
      return;
    }
    if (db.isClosed()) {
      throw new Fence.Lost("the working connection was lost");
    }
    db.limitReplies(REPLY.multipliedBy(2));
    wipe(db, db.inTransaction() ? List.of("ROLLBACK") : List.of());
  }

  /**
   * Ends a transaction and releases the connection, in one round trip. Returns the ending's command
   * tag. If the ending fails, the connection is still the caller's.
   */
  public String releaseAfter(Db db, String ending) throws SQLException {
    return wipe(db, List.of(ending)).tag(0);
  }

  private Replies wipe(Db db, List<String> first) throws SQLException {
    List<String> statements = new ArrayList<>(first);
    statements.add("DISCARD ALL");
    // On some versions of PostgreSQL, DISCARD ALL forgets a role that the URL or ALTER ROLE has
    // set.
    statements.add("RESET ROLE");
    statements.add(marking(keptDefaults));
    Replies replies = new Replies();
    try {
      db.send(statements, replies);
      db.limitReplies(Duration.ZERO);
      kept = new SessionPool.Idle(db, keptDefaults, System.nanoTime());
    } catch (SQLException e) {
      if (replies.count() < first.size()) {
        throw e;
      }
      discard(db);
    }
    return replies;
  }

  public void discard(Db db) {
    pool.discard(db);
  }

  /** The task is over. */
  public void handBack() {
    if (kept != null) {
      pool.put(kept);
      kept = null;
    }
  }
}
