package dev.lockstep.script;

import dev.lockstep.connection.Db;
import dev.lockstep.input.Durations;
import dev.lockstep.log.Threads;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.reason.Code;
import dev.lockstep.reason.Why;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Fault;
import dev.lockstep.schemas.IndexBuild;
import dev.lockstep.scope.Faults;
import dev.lockstep.session.Sessions;
import dev.lockstep.tenant.Census;
import dev.lockstep.tenant.TenantScope;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Goes through some tenants in transactions of a bounded size, and on past those that fail. One
 * that is locked waits for the end, so that it holds up no other.
 */
public final class TenantBatches {
  /** The first wait of a batch, whose earlier tenants are locked meanwhile. */
  private static final long FIRST_WAIT = 100;

  private static final long PAUSE = 500;

  /** One transaction, which it ends or leaves to be rolled back. */
  public interface Step {
    void take(List<Census.Entry> batch) throws SQLException;
  }

  /** Those in which the script has failed. */
  public final Faults failed = new Faults();

  /** Those that were still in the way when the time to retry was spent. */
  public final Faults blocked = new Faults();

  private final ScriptRun run;
  private final Sessions sessions;
  private final Db db;
  private final Deque<List<Census.Entry>> queue = new ArrayDeque<>();
  private final Deque<List<Census.Entry>> later = new ArrayDeque<>();

  /** The time that attempts may still lose, in milliseconds. */
  private long patience;

  private @Nullable Failure lastBlock;
  private int done;

  public TenantBatches(ScriptRun run, Sessions sessions, Db db, Duration patience) {
    this.run = run;
    this.sessions = sessions;
    this.db = db;
    this.patience = patience.toMillis();
  }

  /**
   * Stops early once more than {@code mostBlocked} tenants are given up, or more have failed than
   * any saga can leave out.
   */
  public void run(List<Census.Entry> tenants, String phase, int mostBlocked, Step step)
      throws SQLException {
    int size = run.job.isBatched() ? run.options().getTenantBatch() : Math.max(1, tenants.size());
    for (int from = 0; from < tenants.size(); from += size) {
      queue.add(tenants.subList(from, Math.min(tenants.size(), from + size)));
    }
    long wait = run.options().getLockTimeout();
    try {
      for (boolean again = false; !queue.isEmpty(); again = true) {
        while (!queue.isEmpty() && blocked.count() <= mostBlocked && !failed.areTooMany()) {
          List<Census.Entry> batch = queue.remove();
          report(phase, batch.get(0), tenants.size(), again ? lastBlock : null);
          attempt(
              batch,
              step,
              !again && patience > 0 && run.options().getGrowingWaits()
                  ? Math.min(wait, FIRST_WAIT)
                  : wait);
        }
        if (!queue.isEmpty() || later.isEmpty()) {
          return;
        }
        Threads.sleep(Duration.ofMillis(PAUSE));
        patience -= PAUSE;
        queue.addAll(later);
        later.clear();
      }
    } finally {
      run.watch.reportTenant(null);
    }
  }

  private void attempt(List<Census.Entry> batch, Step step, long wait) throws SQLException {
    long began = System.nanoTime();
    Failure failure = null;
    try {
      run.watch.limitWaits(wait);
      step.take(batch);
      done += batch.size();
    } catch (SQLException e) {
      if (db.isClosed() || e instanceof ScriptErrors.Explained) {
        throw e;
      }
      failure = ScriptErrors.of(e, run);
    }
    run.watch.limitWaits(0);
    run.leaveTenant();
    run.watch.check();
    sessions.renew(db);
    if (failure != null) {
      sort(batch, failure, Duration.ofNanos(System.nanoTime() - began));
    }
  }

  /** The rest of the batch goes on without the tenant that the failure is about. */
  private void sort(List<Census.Entry> batch, Failure failure, Duration lost) throws SQLException {
    int at =
        batch.size() == 1
            ? 0
            : TenantScope.names(batch).indexOf(String.valueOf(failure.getTenant()));
    boolean isFinal = failure.getCause() == Cause.SCRIPT;
    if (run.job.isRehearsal()
        && (failure.getCause() == Cause.UNSTAGED || (isFinal && failure.getTenant() == null))) {
      // That is about the script or the node, and no other batch would fare better.
      throw new ScriptErrors.Explained(failure);
    }
    patience -= isFinal ? 0 : lost.toMillis();
    lastBlock = isFinal ? lastBlock : failure;
    if (at < 0 && !isFinal && patience > 0) {
      later.add(batch);
    } else if (at < 0) {
      requeue(batch.subList(0, batch.size() / 2), batch.subList(batch.size() / 2, batch.size()));
    } else {
      requeue(batch.subList(0, at), batch.subList(at + 1, batch.size()));
      if (isFinal || patience <= 0) {
        failure.setTenant(batch.get(at).name());
        (isFinal ? failed : blocked).add(failure);
        done++;
      } else {
        later.add(List.of(batch.get(at)));
      }
    }
  }

  private void requeue(List<Census.Entry> first, List<Census.Entry> second) {
    Stream.of(second, first).filter(part -> !part.isEmpty()).forEach(queue::addFirst);
  }

  private void report(String phase, Census.Entry next, int all, @Nullable Failure block) {
    String blocker = block == null ? null : block.getBlocker();
    run.watch.reportTenant(
        IndexBuild.newBuilder()
            .setPhase(phase + (blocker == null ? "" : ", blocked by " + blocker))
            .setBlocker(blocker)
            .setTenant(next.name())
            .setTenantNumber(done + 1)
            .setTenants(all)
            .build());
  }

  /** Those that have failed, and those that were given up. */
  public Faults faults() {
    Faults all = new Faults(failed.list());
    Why gaveUp =
        Code.GAVE_UP.with(Durations.format(Duration.ofMillis(run.options().getRetryFor())));
    return all.addAll(
        blocked.list().stream()
            .map(
                fault ->
                    new Fault(
                        gaveUp.addedTo(fault.getFailure()), fault.getTargets(), fault.getCount()))
            .toList());
  }
}
