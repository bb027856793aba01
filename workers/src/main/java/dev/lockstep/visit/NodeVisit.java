package dev.lockstep.visit;

import dev.lockstep.catalog.Sites;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Problem;
import dev.lockstep.ledger.Ledger;
import dev.lockstep.ledger.LedgerHistory;
import dev.lockstep.ledger.RunLedger;
import dev.lockstep.log.Threads;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Consult;
import dev.lockstep.schemas.Consulted;
import dev.lockstep.schemas.LedgerRow;
import dev.lockstep.schemas.Probe;
import dev.lockstep.schemas.Recite;
import dev.lockstep.schemas.RecordedMigration;
import dev.lockstep.session.Diagnosis;
import dev.lockstep.session.Fence;
import dev.lockstep.session.NodeNames;
import dev.lockstep.tasks.NodeDatabase;
import dev.lockstep.tasks.Survey;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.avro.specific.SpecificRecord;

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

  /** It is approached, and never taken. */
  private volatile Fence fence;

  private volatile boolean claimed;

  /**
   * {@code onLoss} hears if another run has got the node while this one's connection was broken.
   */
  public NodeVisit(String name, NodeUrl url, Consumer<Throwable> onLoss) {
    this.name = name;
    this.url = url;
    try {
      fence = Fence.approach(url);
    } catch (SQLException e) {
      throw new Unreachable(
          "cannot connect to node " + name + " (" + url + "): " + Diagnosis.message(e), e);
    } catch (Problem e) {
      throw new Problem("node " + name + ": " + e.getMessage(), e);
    }
    Threads.daemon("visit-" + name, () -> keep(onLoss)).start();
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

  /** Whether some worker holds its fence. */
  public boolean isServed() {
    return isLocked(Fence.FENCE);
  }

  /** Whether some run without a server has it. */
  public boolean isClaimed() {
    return isLocked(Fence.RUN);
  }

  private boolean isLocked(int key) {
    return look(
        fence ->
            fence.db.exists(
                "SELECT FROM pg_locks WHERE locktype = 'advisory' AND granted AND classid = ? AND objsubid = 2 AND database::int = ?",
                key,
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
          String ledgerFleet = history.fleetId();
          Optional<RunLedger.Note> lastRun =
              new RunLedger(name)
                  .read(
                      fence.acting,
                      ledgerFleet,
                      history.own().map(LedgerHistory.Last::version).orElse(0L));
          String fleetId = lastRun.map(RunLedger.Note::fleetId).orElse(ledgerFleet);
          return new Found(
              name,
              fleetId,
              history.first(),
              new Survey(new NodeNames(fleetId, name), "", fence).glance(),
              lastRun);
        });
  }

  public List<LedgerRow> versions() {
    return look(
        fence -> {
          LedgerHistory history = history(fence);
          List<LedgerRow> all = new ArrayList<>();
          for (boolean more = true; more; ) {
            List<LedgerRow> page =
                history
                    .recite(
                        new Recite(
                            0L,
                            false,
                            all.isEmpty() ? 0 : all.get(all.size() - 1).getVersion() + 1,
                            null))
                    .getRows();
            all.addAll(page);
            more = page.size() == Limits.LEDGER_PAGE;
          }
          return all;
        });
  }

  public List<RecordedMigration> recordedMigrations() {
    return look(
        fence -> {
          LedgerHistory history = history(fence);
          List<RecordedMigration> all = new ArrayList<>();
          for (boolean more = true; more; ) {
            List<RecordedMigration> page =
                history
                    .recite(
                        new Recite(
                            0L,
                            false,
                            0L,
                            all.isEmpty() ? "" : all.get(all.size() - 1).getMigration().getKey()))
                    .getMigrations();
            all.addAll(page);
            more = page.size() == Limits.LEDGER_PAGE;
          }
          return all;
        });
  }

  Consulted consult(long version) {
    return look(fence -> history(fence).consult(new Consult(0L, version)));
  }

  /** The highest revision among its recorded migrations. */
  public long revision() {
    return look(fence -> history(fence).revision());
  }

  /** It makes the ledger first, if that is absent. */
  public RunLedger.Note write(RunLedger.Note note) {
    return look(
        fence -> {
          if (!new Ledger(new NodeNames(note.fleetId(), name)).open(fence).hasLabels()) {
            throw new Problem(
                "node "
                    + name
                    + ": its ledger has an older layout, which cannot hold the history of migrations; see lockstep doctor");
          }
          new RunLedger(name).write(fence.acting, note);
          return note;
        });
  }

  public SpecificRecord answer(Probe probe, String fleetId) {
    return look(
        fence -> new NodeDatabase(new NodeNames(fleetId, name), "", url, fence).answer(probe));
  }

  <T> T look(Look<T> look) {
    try {
      return look.at(fence);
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
  private void keep(Consumer<Throwable> onLoss) {
    try {
      while (!closed.await(PING.toMillis(), TimeUnit.MILLISECONDS)) {
        try {
          fence.ping();
        } catch (SQLException | Problem broken) {
          if (closed.getCount() > 0 && !reconnect()) {
            onLoss.accept(
                new Problem(
                    "the connection to node "
                        + name
                        + " broke, and another run has taken the node since"));
            return;
          }
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      fence.close();
    }
  }

  /** Returns false if another run has the node now. */
  private boolean reconnect() throws InterruptedException {
    try {
      fence.close();
      fence = Fence.approach(url);
      for (long end = System.nanoTime() + LINGERING.toNanos();
          claimed && !claim(fence);
          Thread.sleep(250)) {
        if (System.nanoTime() > end) {
          return false;
        }
      }
    } catch (SQLException | Problem stillAway) {
      // The next ping tries again.
    }
    return true;
  }

  @Override
  public void close() {
    closed.countDown();
    fence.close();
  }
}
