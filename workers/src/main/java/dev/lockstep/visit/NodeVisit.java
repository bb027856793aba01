package dev.lockstep.visit;

import dev.lockstep.catalog.Catalog;
import dev.lockstep.catalog.Sites;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.input.Problem;
import dev.lockstep.ledger.LedgerHistory;
import dev.lockstep.ledger.LedgerLayout;
import dev.lockstep.ledger.RunLedger;
import dev.lockstep.log.Threads;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Consult;
import dev.lockstep.schemas.Consulted;
import dev.lockstep.schemas.LedgerRow;
import dev.lockstep.schemas.Probe;
import dev.lockstep.schemas.RecordedMigration;
import dev.lockstep.session.Diagnosis;
import dev.lockstep.session.Fence;
import dev.lockstep.session.NodeNames;
import dev.lockstep.tasks.NodeDatabase;
import dev.lockstep.tasks.Survey;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;

/**
 * A connection to a node that a run without a server keeps from its first look to its end. Whatever
 * goes wrong is a {@link Problem} that names the node.
 */
public final class NodeVisit implements AutoCloseable {
  private static final Duration PING = Duration.ofSeconds(2);

  /** PostgreSQL ends a silent connection, and with it its locks, within this time. */
  public static final Duration LINGERING = Duration.ofSeconds(8);

  /** A node does not answer, or refuses the login. */
  public static final class Unreachable extends Problem {
    Unreachable(String message, Throwable cause) {
      super(message, cause);
    }
  }

  /**
   * What the node holds. {@code fleetId} is empty if nothing has been written there. {@code since}
   * is its ledger's first version.
   */
  public record Found(
      String node,
      String fleetId,
      long since,
      Announced announced,
      Optional<RunLedger.Note> lastRun) {
    public long version() {
      return announced.getVersion();
    }
  }

  interface Look<T> {
    T at(Fence fence) throws SQLException;
  }

  public final String name;
  public final NodeUrl url;
  private final CountDownLatch closed = new CountDownLatch(1);

  /** Only a worker that it is lent to takes it. */
  private volatile Fence fence;

  private volatile boolean claimed;
  private volatile boolean lent;
  private final Consumer<Throwable> onLoss;
  private final RunLedger notes;
  private final LedgerLayout layout = new LedgerLayout();

  /**
   * {@code onLoss} hears if another run has got the node while this one's connection was broken.
   */
  public NodeVisit(String name, NodeUrl url, Consumer<Throwable> onLoss) {
    this.name = name;
    this.url = url;
    this.onLoss = onLoss;
    notes = new RunLedger(name);
    try {
      fence = Fence.approach(url);
    } catch (SQLException e) {
      throw new Unreachable(
          "cannot connect to node " + name + " (" + url + "): " + Diagnosis.message(e), e);
    } catch (Problem e) {
      throw new Problem("node " + name + ": " + e.getMessage(), e);
    }
    Threads.daemon("visit-" + name, this::keep).start();
  }

  /** Whether no other run without a server has the node. */
  public boolean tryClaim() {
    claimed = look(NodeVisit::claim);
    return claimed;
  }

  public void giveWay() {
    claimed = false;
    look(fence -> fence.db.exists("SELECT pg_advisory_unlock(?, 0)", Fence.RUN));
  }

  /**
   * For the run's own worker, which so needs no further connection, and never has the fence without
   * the claim.
   */
  public Fence lend() throws SQLException {
    lent = true;
    return open();
  }

  /** Whether some worker holds its fence. */
  public boolean isServed() {
    return isLocked(Fence.FENCE);
  }

  /** Whether it is served, or some run without a server has it. */
  public boolean isInUse() {
    return isLocked(Fence.FENCE, Fence.RUN);
  }

  private boolean isLocked(int... keys) {
    return look(
        fence ->
            fence.db.exists(
                "SELECT FROM pg_locks WHERE locktype = 'advisory' AND granted AND classid = ANY (?::oid[]) AND objsubid = 2 AND database::int = ?",
                keys,
                fence.facts.database()));
  }

  /** Equal for two visits to one database. */
  public String instance() {
    return look(fence -> Sites.of(fence.acting).getInstance());
  }

  public Found survey() {
    return look(
        fence -> {
          LedgerHistory history = history(fence);
          Optional<RunLedger.Note> lastRun = history.lastRun();
          String fleetId = lastRun.isPresent() ? lastRun.get().fleetId() : history.fleetId();
          return new Found(
              name,
              fleetId,
              history.first(),
              new Survey(new NodeNames(fleetId, name), "", fence).glance(history),
              lastRun);
        });
  }

  public List<LedgerRow> versions() {
    return look(fence -> history(fence).versions());
  }

  public List<RecordedMigration> recordedMigrations() {
    return look(fence -> history(fence).migrations());
  }

  /** A version's work, as its ledger stores it. */
  public Optional<byte[]> work(long version) {
    return look(fence -> LedgerHistory.work(fence.acting, name, version));
  }

  /** Gives one of its versions the row that another node has for the same script. */
  public void relabel(LedgerRow row, byte @Nullable [] work) {
    look(fence -> LedgerHistory.relabel(fence.acting, name, row, work));
  }

  /** Some of the objects that it holds, besides a ledger. */
  public List<String> contents() {
    return look(fence -> Catalog.contents(fence.acting));
  }

  Consulted consult(long version) {
    return look(fence -> history(fence).consult(new Consult(0L, version)));
  }

  /** The highest revision among its recorded migrations. */
  public long revision() {
    return look(fence -> history(fence).revision());
  }

  /** It makes the ledger first, if that is absent. */
  public void write(RunLedger.Note note) {
    look(
        fence -> {
          layout.bringUpToDate(fence.acting);
          if (!layout.hasLabels()) {
            throw new Problem(
                "node "
                    + name
                    + ": its ledger has an older layout, which cannot hold the history of migrations; see lockstep doctor");
          }
          notes.write(fence.acting, note);
          return note;
        });
  }

  public SpecificRecord answer(Probe probe, String fleetId) {
    return look(
        fence -> new NodeDatabase(new NodeNames(fleetId, name), "", url, fence).answer(probe));
  }

  <T> T look(Look<T> look) {
    try {
      return look.at(open());
    } catch (SQLException e) {
      String message = "node " + name + ": " + Diagnosis.message(e);
      throw fence.db.isClosed()
          ? new Unreachable(message, e)
          : new Problem(message + "; see lockstep doctor", e);
    }
  }

  private LedgerHistory history(Fence open) throws SQLException {
    return new LedgerHistory(new NodeNames("", name), open.acting);
  }

  private static boolean claim(Fence open) throws SQLException {
    return open.db.exists("SELECT WHERE pg_try_advisory_lock(?, 0)", Fence.RUN);
  }

  /** A node may restart during the run, as it may under a server. */
  private synchronized Fence open() throws SQLException {
    if (fence.db.isClosed() && closed.getCount() > 0) {
      Fence next = Fence.approach(url);
      try {
        for (long end = System.nanoTime() + LINGERING.toNanos();
            claimed && !claim(next);
            Threads.sleep(Duration.ofMillis(50))) {
          if (System.nanoTime() > end) {
            Problem lost =
                new Problem(
                    "the connection to node "
                        + name
                        + " broke, and another run has taken the node since");
            onLoss.accept(lost);
            throw lost;
          }
        }
      } catch (SQLException | RuntimeException e) {
        next.close();
        throw e;
      }
      fence = next;
    }
    return fence;
  }

  /** PostgreSQL ends the connection if it stays silent. A worker pings by itself. */
  private void keep() {
    try {
      while (!closed.await(PING.toMillis(), TimeUnit.MILLISECONDS)) {
        if (!lent) {
          ping();
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      fence.close();
    }
  }

  private void ping() {
    try {
      open().ping();
    } catch (SQLException | Problem broken) {
      // The next ping or look connects again.
      fence.close();
    }
  }

  @Override
  public void close() {
    closed.countDown();
    fence.close();
  }
}
