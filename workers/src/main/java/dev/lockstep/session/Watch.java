package dev.lockstep.session;

import dev.lockstep.connection.Db;
import dev.lockstep.connection.SecretValues;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Texts;
import dev.lockstep.schemas.IndexBuild;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Looks at a running task from the fence's connection, and cancels its statement when it has waited
 * too long or is no longer wanted. No script can lift a limit that is kept from outside. The task's
 * thread says what to watch, and the node's thread calls {@link #look}.
 */
public final class Watch {
  /**
   * PostgreSQL evicts autovacuum for a waiter after deadlock_timeout; this is the time it gets to
   * go.
   */
  public static final long EVICTION = 250;

  private static final long FIRST_LOOK = 50;
  private static final long CANCEL_PATIENCE = Duration.ofSeconds(2).toNanos();

  /**
   * For how many looks, a second apart, a backend may wait for a worker that is waiting for it.
   * They are counted, because time also passes while the process stands still with the reply
   * unread.
   */
  private static final int SILENT_LOOKS = 12;

  private static final long SECOND = Duration.ofSeconds(1).toNanos();

  /** A large script on a slow line keeps its backend waiting too. */
  private static final int CHARACTERS_A_SECOND = 50_000;

  private static final String IS_ACTIVE =
      "SELECT FROM pg_stat_get_activity(?) WHERE wait_event_type IS DISTINCT FROM 'Client'";

  private static final String IS_WAITING =
      "SELECT FROM pg_stat_get_activity(?) WHERE wait_event_type = 'Lock'";

  private static final String WAIT =
      """
      SELECT l.waitstart::text,
             extract(epoch FROM clock_timestamp() - l.waitstart) * 1000,
             bool_and(b.pid <> 0 AND a.usesysid IS NULL),
             string_agg(DISTINCT CASE WHEN b.pid = 0 THEN 'a prepared transaction'
                                      WHEN a.usesysid IS NULL THEN 'autovacuum'
                                      ELSE 'pid ' || b.pid || ' (' || concat_ws(', ', a.usename, nullif(a.application_name, ''), a.state) || ')' END, ', ')
               || coalesce(' on ' || l.relation::regclass, ''),
        (SELECT string_agg(v.virtualxid, ' ') FROM pg_locks v JOIN pg_stat_activity client USING (pid)
         WHERE v.virtualxid = v.virtualtransaction AND v.pid = ANY (pg_blocking_pids(l.pid)) AND client.usesysid IS NOT NULL)
      FROM pg_locks l
      CROSS JOIN unnest(pg_blocking_pids(l.pid)) b (pid)
      LEFT JOIN pg_stat_activity a ON a.pid = b.pid
      WHERE l.pid = ? AND NOT l.granted AND l.waitstart IS NOT NULL
      GROUP BY l.waitstart, l.relation, l.pid
      """;

  private static final String PROGRESS =
      """
      SELECT phase, coalesce(least(done::float / nullif(total, 0), CASE WHEN total > 0 THEN 1 END), -1), nullif(rows, 0) FROM (
        SELECT 1, pid, phase, CASE WHEN tuples_total > 0 THEN tuples_done ELSE blocks_done END, coalesce(nullif(tuples_total, 0), blocks_total), tuples_done
        FROM pg_stat_progress_create_index
        UNION ALL SELECT 2, pid, phase, heap_blks_scanned, heap_blks_total, heap_tuples_written FROM pg_stat_progress_cluster
        UNION ALL SELECT 3, pid, phase, heap_blks_scanned, heap_blks_total, 0 FROM pg_stat_progress_vacuum
        UNION ALL SELECT 4, pid, phase, sample_blks_scanned, sample_blks_total, 0 FROM pg_stat_progress_analyze
      ) reports (rank, pid, phase, done, total, rows)
      WHERE pid = ? AND phase IS NOT NULL ORDER BY rank
      """;

  private static final String CLIENTS =
      """
      SELECT 'pid ' || pid || ' (' || concat_ws(', ', usename, nullif(application_name, '')) || ')'
      FROM pg_stat_activity WHERE datname = ?::name AND usesysid IS NOT NULL
      UNION ALL SELECT 'a prepared transaction' FROM pg_prepared_xacts WHERE database = ?::name
      LIMIT 5
      """;

  /** Why a statement was cancelled. */
  public enum Reason {
    NONE,
    UNWANTED,
    LOCK,
    CLIENTS
  }

  /**
   * {@code transactions} are those of clients that block it. Autovacuum is not among them, since
   * only a long wait evicts it.
   */
  private record Wait(
      String since, long millis, boolean autovacuum, String blocker, Set<String> transactions) {}

  private record Emptying(String database, boolean force, long since) {}

  private final Fence fence;
  private volatile int pid;
  private final Pace pace = new Pace();
  private volatile @Nullable IndexBuild reported;
  private volatile @Nullable IndexBuild atTenant;
  private @Nullable Db followed;
  private int silencePatience = SILENT_LOOKS;
  private long requests;
  private long askedAt;
  private int silentLooks;
  private long limit;
  private long lockTimeout;

  private long limitedAt;

  /**
   * Whatever blocks the application does so under a limit on its own waits. This is the time under
   * those that have ended.
   */
  private long limitedFor;

  private boolean timing;
  private long earlierWaits;
  private @Nullable Wait current;
  private @Nullable FirstWaits firstWaits;
  private @Nullable Emptying emptying;
  private volatile @Nullable String blocker;

  /** Why it has cancelled by itself. */
  private Reason reason = Reason.NONE;

  /** Set without the lock, which is held while the fence's connection is asked. */
  private volatile boolean unwanted;

  private long firstCancel;

  public Watch(Fence fence) {
    this.fence = fence;
  }

  /**
   * Watches this connection from now on; null stops. No cancel is sent for the last one after this
   * returns.
   */
  public synchronized void follow(@Nullable Db db) {
    if (db == null) {
      stopTiming();
    }
    pid = db == null ? 0 : db.pid();
    followed = db;
    requests = -1;
  }

  SecretValues secrets() {
    return fence.db.secrets;
  }

  public synchronized void allowFor(String script) {
    silencePatience = SILENT_LOOKS + script.length() / CHARACTERS_A_SECOND;
  }

  /** Whether a cancelled statement has run into its {@code statement_timeout}. */
  boolean timedOut(SQLException cancel) {
    return reason() == Reason.NONE && fence.isStatementTimeout(cancel);
  }

  /** Bounds the sum of the lock waits from now on. Zero lifts the bound. */
  public synchronized void limitWaits(long millis) {
    stopTiming();
    timing = millis > 0;

    lockTimeout = millis;
    firstWaits = null;
    limit = millis;
    limitedAt = System.nanoTime();
    earlierWaits = 0;
    current = null;
    reason = Reason.NONE;
    firstCancel = 0;
  }

  /** For a statement that may wait for as long as it takes: only so that its blocker is known. */
  public synchronized void noteBlockers() {
    limitWaits(Limits.DURATION.toMillis());
    timing = false;
  }

  /** How long its task may have kept the application waiting. */
  public synchronized Duration timeLimited() {
    return Duration.ofNanos(limitedFor);
  }

  private void stopTiming() {
    limitedFor += timing ? System.nanoTime() - limitedAt : 0;
    timing = false;
  }

  /** Until the next limit, a single wait may end sooner. */
  public synchronized void shortenWaits(FirstWaits policy) {
    firstWaits = policy;
  }

  /**
   * The next statement waits, on no lock, for a database's clients to leave; null when it is over.
   */
  public synchronized void awaitClients(@Nullable String database, boolean force) {
    emptying = database == null ? null : new Emptying(database, force, System.nanoTime());
  }

  public void interrupt() {
    unwanted = true;
  }

  public synchronized Reason reason() {
    return unwanted ? Reason.UNWANTED : reason;
  }

  /** Whoever was last seen in its way. */
  public synchronized @Nullable String blocker() {
    return blocker;
  }

  /** For a task between two statements, where a cancel finds nothing to cancel. */
  public void check() throws SQLException {
    if (reason() != Reason.NONE) {
      throw new SQLException("canceling statement", "57014");
    }
  }

  /** For work that PostgreSQL does not report on; null when it is over. */
  public void report(@Nullable IndexBuild progress) {
    reported = progress;
  }

  /** Says only which tenant the task is at; null when it is over. */
  public void reportTenant(@Nullable IndexBuild place) {
    atTenant = place;
  }

  public Optional<IndexBuild> progress() throws SQLException {
    IndexBuild place = atTenant;
    Optional<IndexBuild> work = progressOfWork();
    return place == null
        ? work
        : Optional.of(
            IndexBuild.newBuilder(work.orElse(place))
                .setTenant(place.getTenant())
                .setTenantNumber(place.getTenantNumber())
                .setTenants(place.getTenants())
                .build());
  }

  /**
   * The task's own report, or else PostgreSQL's on an index build, a VACUUM or its kin. It names
   * whoever blocks the work.
   */
  private Optional<IndexBuild> progressOfWork() throws SQLException {
    int backend = pid;
    IndexBuild own = reported;
    Optional<IndexBuild> work =
        backend == 0 || own != null
            ? Optional.ofNullable(own)
            : fence.db.first(
                PROGRESS,
                row ->
                    pace.report(row.getString(1), row.getDouble(2), row.getObject(3, Long.class)),
                backend);

    Optional<String> waitsFor =
        backend == 0 || !fence.db.exists(IS_WAITING, backend)
            ? Optional.empty()
            : fence.db.first(WAIT, row -> row.getString(4), backend);
    waitsFor.ifPresent(holder -> blocker = Texts.clip(holder, 500));
    return waitsFor
        .or(() -> work.map(IndexBuild::getBlocker))
        .map(holder -> Texts.clip(holder, 200))
        .map(
            holder ->
                work.map(IndexBuild::newBuilder)
                    .orElseGet(IndexBuild::newBuilder)
                    .setPhase(
                        work.map(IndexBuild::getPhase).orElse("waiting") + ", blocked by " + holder)
                    .setBlocker(holder)
                    .setSecondsLeft(null)
                    .setRowsPerSecond(null)
                    .build())
        .or(() -> work);
  }

  public boolean waitsFor(Watch other) throws SQLException {
    int waiter = pid;
    int holder = other.pid;
    return waiter != 0
        && holder != 0
        && !fence
            .db
            .listOften(
                IS_WAITING + " AND ? = ANY (pg_blocking_pids(pid))", row -> true, waiter, holder)
            .isEmpty();
  }

  public synchronized void look() throws SQLException {
    if (followed == null) {
      return;
    }
    lookAtConnection(followed);
    // Most transactions are over before then. A wait that is found is measured from its start.
    if (reason() == Reason.NONE
        && limit > 0
        && Duration.ofNanos(System.nanoTime() - limitedAt).toMillis()
            >= Math.min(lockTimeout / 10, FIRST_LOOK)) {
      lookAtLocks();
    }
    if (reason() == Reason.NONE && emptying != null) {
      lookAtClients(emptying);
    }
    if (reason() != Reason.NONE) {
      firstCancel = firstCancel == 0 ? System.nanoTime() : firstCancel;
      // A script can catch a cancel.
      fence.db.exists(
          System.nanoTime() - firstCancel < CANCEL_PATIENCE
              ? "SELECT pg_cancel_backend(?)"
              : "SELECT pg_terminate_backend(?)",
          pid);
    }
  }

  /**
   * A firewall that drops a connection tells neither end, and a statement may rightly take hours.
   */
  private void lookAtConnection(Db db) throws SQLException {
    long now = System.nanoTime();
    if (db.requests() != requests) {
      requests = db.requests();
      askedAt = now;
      silentLooks = 0;
    } else if (now - askedAt >= SECOND) {
      askedAt = now;
      silentLooks = fence.db.listOften(IS_ACTIVE, row -> true, pid).isEmpty() ? silentLooks + 1 : 0;
      if (silentLooks >= silencePatience) {
        throw new Fence.Lost(
            "the working connection has gone silent: PostgreSQL has nothing to do for it, yet no reply comes");
      }
    }
  }

  private void lookAtLocks() throws SQLException {
    Wait wait =
        fence.db.listOften(IS_WAITING, row -> true, pid).isEmpty()
            ? null
            : fence
                .db
                .listOften(
                    WAIT,
                    row ->
                        new Wait(
                            row.getString(1),
                            row.getLong(2),
                            row.getBoolean(3),
                            row.getString(4),
                            Stream.ofNullable(row.getString(5))
                                .flatMap(ids -> Stream.of(ids.split(" ", -1)))
                                .collect(Collectors.toSet())),
                    pid)
                .stream()
                .findFirst()
                .orElse(null);
    if (current != null && (wait == null || !wait.since().equals(current.since()))) {
      earlierWaits += current.millis();
    }
    current = wait;
    if (wait == null) {
      return;
    }
    blocker = Texts.clip(wait.blocker(), 500);
    if (wait.autovacuum()) {
      limit = Math.max(limit, lockTimeout + fence.facts.deadlockTimeout());
    }
    long longest =
        wait.autovacuum()
            ? Math.max(lockTimeout, fence.facts.deadlockTimeout() + EVICTION)
            : lockTimeout;
    long worked = Duration.ofNanos(System.nanoTime() - limitedAt).toMillis() - wait.millis();
    if ((firstWaits != null
            && !wait.autovacuum()
            && firstWaits.isOver(wait.millis(), worked, wait.transactions()))
        || wait.millis() >= longest
        || earlierWaits + wait.millis() >= limit + (wait.autovacuum() ? EVICTION : 0)) {
      reason = Reason.LOCK;
    }
  }

  private void lookAtClients(Emptying target) throws SQLException {
    if (target.force()) {
      endBackends("SELECT pid FROM pg_stat_activity WHERE datname = ?::name", target.database());
    }
    if (System.nanoTime() - target.since() > Duration.ofMillis(lockTimeout).toNanos()) {
      List<String> clients = fence.db.texts(CLIENTS, target.database(), target.database());
      if (!clients.isEmpty()) {
        blocker = String.join(", ", clients);
        reason = Reason.CLIENTS;
      }
    }
  }

  /** Ends those of the selected backends that this role may end. */
  public void endBackends(String pids, String parameter) throws SQLException {
    for (int backend : fence.db.list(pids, row -> row.getInt(1), parameter)) {
      if (!end(fence.acting, backend)) {
        end(fence.db, backend);
      }
    }
  }

  private static boolean end(Db db, int backend) throws SQLException {
    try {
      return db.exists("SELECT pg_terminate_backend(?)", backend);
    } catch (SQLException e) {
      if (!Owners.DENIED.equals(e.getSQLState())) {
        throw e;
      }
      return false;
    }
  }
}
