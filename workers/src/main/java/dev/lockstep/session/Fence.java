package dev.lockstep.session;

import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.Db;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.input.Problem;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The right to work on a node: an advisory lock on a connection of its own, out of any script's
 * reach.
 *
 * <p>A working connection first marks itself, then checks that its fence is still held. A successor
 * first takes the fence, then ends every marked connection. So whichever comes first, a predecessor
 * is either ended or finds out. Safe for use by several threads.
 */
public final class Fence implements AutoCloseable {
  /** The first halves of Lockstep's advisory lock keys; they begin with "LK" in ASCII. */
  public static final int FENCE = 0x4C4B0001;

  private static final int WORKING = FENCE + 3;

  /** Held by a script's transaction too, since the script can unlock the session's mark. */
  private static final int TRANSACTING = FENCE + 4;

  /** With a random number, by which a connection tells this fence from one on another server. */
  private static final int PROOF = FENCE + 5;

  /** With the number of the node's tenants, for its neighbours, which share the lock table. */
  public static final int TENANTS = FENCE + 7;

  /** Held by a run without a server from its first look to its end, so that another waits. */
  public static final int RUN = FENCE + 8;

  /** With these PostgreSQL notices a client that has died or vanished, also within a statement. */
  private static final List<List<String>> NOTICING =
      List.of(
          List.of(Db.setting("client_connection_check_interval", 1000)),
          List.of(
              Db.setting("tcp_keepalives_idle", 5),
              Db.setting("tcp_keepalives_interval", 1),
              Db.setting("tcp_keepalives_count", 5)));

  /** A frozen worker stops pinging, and PostgreSQL then ends its connection. */
  private static final Duration FROZEN = Duration.ofSeconds(6);

  private static final Duration REPLY = Duration.ofSeconds(10);

  private static final String APPROACH =
      """
      SET search_path = ''; SET statement_timeout = 0; SET lock_timeout = '2s'; SET jit = off;
      SET plan_cache_mode = force_generic_plan; SET idle_session_timeout = %d;
      SELECT split_part(current_setting('server_version'), ' ', 1), current_setting('max_prepared_transactions')::int > 0,
             extract(epoch FROM current_setting('deadlock_timeout')::interval) * 1000, oid::int, to_regrole('lockstep') IS NOT NULL,
             session_user, current_user, pg_is_in_recovery()
      FROM pg_database WHERE datname = current_database()
      """
          .formatted(FROZEN.toMillis());

  /** The fence has passed to another worker, or what is known of the node no longer holds. */
  public static final class Lost extends Problem {
    public Lost(String message) {
      super(message);
    }
  }

  /** Gives a worker a connection for each holding of the fence. The worker closes it. */
  public interface Source {
    Fence approach() throws SQLException;
  }

  /**
   * What the server is like. {@code hasLockstepRole} says that it has a role named lockstep. {@code
   * role} is the one that a new connection gets.
   */
  public record Facts(
      String version,
      boolean twoPhase,
      long deadlockTimeout,
      int database,
      boolean hasLockstepRole,
      String login,
      String role,
      boolean standby) {}

  /** In the login role, which alone may see and cancel the worker's other backends. */
  public final Db db;

  /** In the role that a new connection gets, which is the ledger's and the scripts'. */
  public final Db acting;

  public final Facts facts;

  /** Whether a run without a server holds it. */
  public final boolean serverless;

  volatile Supplier<List<String>> resetting = () -> List.of("RESET ALL");

  private final boolean proxied;

  /** Expressions for a working connection, in a run that has no successor to end it. */
  private final List<String> noticing = new ArrayList<>();

  private final int proposal = ThreadLocalRandom.current().nextInt(1, Integer.MAX_VALUE);
  private int server;
  private int shownTenants;
  private @Nullable String timeoutOrigin;
  private volatile @Nullable String timeZone;

  private Fence(Db db, Db acting, Facts facts, boolean serverless, boolean proxied) {
    this.serverless = serverless;
    this.proxied = proxied;
    this.db = db;
    this.acting = acting;
    this.facts = facts;
  }

  /** Connects, without taking the fence yet. */
  public static Fence approach(NodeUrl url) throws SQLException {
    Db db = url.connect();
    try {
      db.limitReplies(REPLY);
      if (db.majorVersion() < 14) {
        throw new Problem("Lockstep needs PostgreSQL 14 or newer");
      }
      boolean proxied = Proxies.isBehindOne(db);
      Optional<String> unfit = proxied ? Proxies.objection(url, db) : Optional.empty();
      if (unfit.isPresent()) {
        throw new Problem(unfit.get() + "; use PostgreSQL's own address, or a pool of sessions");
      }
      Facts facts =
          db.first(
                  APPROACH,
                  row ->
                      new Facts(
                          row.getString(1),
                          row.getBoolean(2),
                          row.getLong(3),
                          row.getInt(4),
                          row.getBoolean(5),
                          row.getString(6),
                          row.getString(7),
                          row.getBoolean(8)))
              .orElseThrow();
      if (facts.standby()) {
        throw new Problem("the instance is a standby, and cannot be changed");
      }
      Fence fence =
          new Fence(
              db,
              facts.role().equals(facts.login()) ? db : db.as(facts.role()),
              facts,
              url.isForOneRun(),
              proxied);
      db.exists("SET ROLE NONE; SELECT pg_advisory_lock_shared(?, ?)", PROOF, fence.proposal);
      return fence;
    } catch (SQLException | RuntimeException e) {
      db.close();
      throw e;
    }
  }

  /**
   * The driver always sends a time zone, which hides the server's. initdb gives the log the same
   * one.
   */
  String findTimeZone() throws SQLException {
    List<String> configured =
        acting.exists(
                "SELECT WHERE has_table_privilege('pg_file_settings', 'select') AND has_function_privilege('pg_show_all_file_settings()', 'execute')")
            ? acting.texts(
                "SELECT setting FROM pg_file_settings WHERE lower(name) = 'timezone' ORDER BY seqno DESC")
            : List.of();
    return (configured.isEmpty() ? db.texts("SHOW log_timezone") : configured).get(0);
  }

  /** That of the server. It is known once the fence is taken. */
  String timeZone() {
    return requireNonNull(timeZone);
  }

  /**
   * Polled, because a standby that waited for the lock would deadlock the holder's index builds.
   */
  public boolean tryTake() throws SQLException {
    if (!db.exists("SELECT WHERE pg_try_advisory_lock(?, 0)", FENCE)) {
      return false;
    }
    if (serverless) {
      findNoticing();
    }
    endPredecessors();
    server = ServerNumber.agreeOn(db, proposal);
    timeZone = findTimeZone();
    return true;
  }

  /** PostgreSQL refuses the check of the client's connection on some platforms. */
  private void findNoticing() throws SQLException {
    for (List<String> settings : NOTICING) {
      try {
        db.execute("SELECT " + String.join(", ", settings));
        noticing.addAll(settings);
      } catch (SQLException e) {
        if (db.isClosed()) {
          throw e;
        }
      }
    }
  }

  /** Their statements run on after their client has died, and could finish after we have looked. */
  private void endPredecessors() throws SQLException {
    String marked =
        "FROM pg_locks WHERE locktype = 'advisory' AND classid IN (%d, %d) AND objid::int = %d AND objsubid = 2 AND pid IS NOT NULL"
            .formatted(WORKING, TRANSACTING, facts.database());
    for (int attempt = 0;
        db.exists(
            "SELECT pg_terminate_backend(pid) FROM (SELECT DISTINCT pid " + marked + ") marked");
        attempt++) {
      if (attempt == 500) {
        throw new Problem("a backend of the worker before this one does not end");
      }
      db.execute("SELECT pg_sleep(0.01)");
    }
  }

  /**
   * Throws {@link Lost} unless this fence is held, and on the server that the connection has
   * reached. A URL with several hosts, or a name that has moved, can lead elsewhere at any time.
   */
  void requireSeenFrom(Db other) throws SQLException {
    if (proxied) {
      other.askPid();
    }
    if (!other.exists(
        "SELECT FROM pg_catalog.pg_locks WHERE locktype = 'advisory' AND classid = ? AND objid::int = ? AND pid = ?",
        PROOF,
        proposal,
        db.pid())) {
      throw new Lost(
          "a new connection, to "
              + other.address()
              + ", does not see the fence that was taken at "
              + db.address());
    }
  }

  /** A connection that only reads, and has proved that it is on this fence's server. */
  public Db visit(NodeUrl url, String database, Duration replies) throws SQLException {
    Db other = url.connect(database);
    try {
      other.limitReplies(replies);
      requireSeenFrom(other);
      return other;
    } catch (SQLException | RuntimeException e) {
      other.close();
      throw e;
    }
  }

  /**
   * A timeout and a cancel have one SQLSTATE, and their text is in the server's language. But an
   * error names the line of PostgreSQL's source that raised it, so a timeout of our own shows
   * which.
   */
  synchronized boolean isStatementTimeout(SQLException error) {
    if (timeoutOrigin == null) {
      try {
        db.execute("SELECT set_config('statement_timeout', '10', true); SELECT pg_sleep(2)");
      } catch (SQLException own) {
        timeoutOrigin = "57014".equals(own.getSQLState()) ? Diagnosis.origin(own) : null;
      }
    }
    return Diagnosis.origin(error).equals(timeoutOrigin);
  }

  public void ping() throws SQLException {
    if (!proxied) {
      db.execute("SELECT");
    } else if (!db.exists("SELECT WHERE pg_backend_pid() = ?", db.pid())) {
      throw new Lost("the proxy has moved the fence's connection to another backend");
    }
  }

  public synchronized void showTenants(int count) throws SQLException {
    if (count != shownTenants && shownTenants > 0) {
      db.exists("SELECT pg_advisory_unlock_shared(?, ?)", TENANTS, shownTenants);
    }
    if (count != shownTenants && count > 0) {
      db.exists("SELECT pg_advisory_lock_shared(?, ?)", TENANTS, count);
    }
    shownTenants = count;
  }

  public int server() {
    return server;
  }

  /** A statement that marks its connection as a working one. */
  String mark() {
    return "SELECT pg_catalog.pg_advisory_lock_shared("
        + WORKING
        + ", "
        + facts.database()
        + ")"
        + noticing.stream().map(", "::concat).collect(Collectors.joining());
  }

  /** As {@link Sessions#resetInTransaction}, for whoever has only the fence. */
  public List<String> sessionReset() {
    return resetting.get();
  }

  /** An expression that marks its transaction. */
  public String markTransaction() {
    return "pg_catalog.pg_advisory_xact_lock_shared(" + TRANSACTING + ", " + facts.database() + ")";
  }

  @Override
  public void close() {
    db.close();
  }
}
