package dev.lockstep.worker;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Problem;
import dev.lockstep.log.Threads;
import dev.lockstep.node.Assignment;
import dev.lockstep.node.Driver;
import dev.lockstep.node.NodeDecider;
import dev.lockstep.round.Epochs;
import dev.lockstep.round.SagaOf;
import dev.lockstep.round.Verdict;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Excuse;
import dev.lockstep.schemas.Lane;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Probe;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.SagaProgress;
import dev.lockstep.schemas.TenantCensus;
import dev.lockstep.session.Fence;
import dev.lockstep.tasks.NodeDatabase;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One holding of a node's fence. Whichever thread has an input lets the decider decide. A thread
 * that has finished a task also runs the one that follows from it, since waking another would cost
 * as much as a small statement. The node's own thread keeps time and the fence, and watches the
 * running tasks. This object's lock guards the decider.
 */
final class NodeDriver {
  private static final Logger LOG = LoggerFactory.getLogger(NodeDriver.class);

  private static final long PING = 1000;

  /** A third of the time after which PostgreSQL takes the fence from a silent worker. */
  private static final long IDLE_PING = 2000;

  /** How long a stopping worker tries to reach the log before it leaves its vote to a successor. */
  private static final long STOP_PATIENCE = 8000;

  private final String name;
  private final Fence fence;
  private final NodeDatabase database;
  private final Map<Lane, LogTasks> lanes = new EnumMap<>(Lane.class);
  private final Dispatch dispatch;
  private final Executor threads;
  private final Pacing pacing;
  private final NodeDecider decider;

  /** Wakes the node's thread. */
  private final Semaphore bell = new Semaphore(0);

  private final AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();
  private final long began = System.nanoTime();
  private final AtomicLong pings = new AtomicLong();

  /** What the decider has started for the input that it is deciding. */
  private final List<Assignment<?>> started = new ArrayList<>();

  private volatile boolean stopWanted;
  private volatile long epoch = Epochs.NONE;
  private volatile List<SagaProgress> progress = List.of();

  /** When the last task began. */
  private long startedAt;

  private boolean dozing;
  private boolean over;

  NodeDriver(String name, Fence fence, NodeDatabase database, Channels channels, Executor threads) {
    this.name = name;
    this.fence = fence;
    this.database = database;
    this.dispatch = channels.dispatch();
    this.threads = threads;
    this.pacing = channels.pacing();
    for (Lane lane : Lane.values()) {
      lanes.put(lane, new LogTasks(name, database, lane, channels));
    }
    decider = new NodeDecider(name, new Outside());
  }

  /** Waits for no task. Commands are obeyed in the order of the calls. */
  void deliver(Command command) {
    give(() -> decider.obey(command, now()));
  }

  void learn(Round round, Verdict verdict) {
    give(() -> decider.learn(round, verdict, now()));
  }

  void stop() {
    stopWanted = true;
    bell.release();
  }

  /** Why it holds a vote that it cannot end, if it does. */
  @Nullable String doubt() {
    return tasksOf(Lane.VOTE).doubt();
  }

  List<SagaProgress> progress() {
    return progress;
  }

  @Nullable TenantCensus tenants() {
    return database.tenantCount().last();
  }

  long epoch() {
    return epoch;
  }

  long pings() {
    return pings.get();
  }

  /** Runs on the caller's thread, beside any task. */
  SpecificRecord answer(Probe probe) {
    try {
      return database.answer(probe);
    } catch (Fence.Lost e) {
      fail(e);
      return new Excuse(String.valueOf(e.getMessage()), true);
    }
  }

  /** Returns once stopped, and throws if the fence or the node's state is in doubt. */
  void serve() throws SQLException, InterruptedException {
    try {
      long stopBy = Long.MAX_VALUE;
      long pingedAt = 0;
      while (true) {
        throwFailure();
        boolean stop = stopWanted && stopBy == Long.MAX_VALUE;
        stopBy = stop ? now() + STOP_PATIENCE : stopBy;
        give(stop ? () -> decider.stop(now()) : () -> decider.tick(now()));
        boolean idle = isIdle();
        if (stopBy != Long.MAX_VALUE && (idle || now() >= stopBy)) {
          warnOfVote();
          return;
        }
        supervise(idle);
        if (now() >= (idle ? idlePingAfter(pingedAt) : pingedAt + PING + 2 * pacing.tick())) {
          fence.ping();
          pings.incrementAndGet();
          progress = idle ? List.of() : database.progress();
          pingedAt = now();
        }
        if (bell.tryAcquire(
            isDozing() ? Math.max(0, idlePingAfter(pingedAt) - now()) : pacing.tick(),
            TimeUnit.MILLISECONDS)) {
          bell.drainPermits();
        }
      }
    } finally {
      end();
    }
  }

  /** The nodes of a process ping together, because waking the processor costs more than a ping. */
  private long idlePingAfter(long last) {
    long latest = last + IDLE_PING;
    return latest
        - Math.floorMod(
            Duration.ofNanos(began).toMillis() + latest, IDLE_PING / pacing.pingGroups());
  }

  private void supervise(boolean idle) throws SQLException {
    database.closeIdleConnection(pacing.keepsConnection());
    if (idle) {
      database.tenantCount().renewIfDue();
      return;
    }
    for (NodeDecider.Conflict conflict : possibleConflicts()) {
      if (database.waitsFor(conflict.urgent().lane(), conflict.background().lane())) {
        give(() -> decider.resolve(conflict, now()));
      }
    }
    database.supervise();
  }

  private void fail(Throwable cause) {
    failure.compareAndSet(null, cause);
    bell.release();
  }

  private void throwFailure() throws SQLException {
    Throwable cause = failure.get();
    if (cause instanceof SQLException error) {
      throw error;
    }
    if (cause != null) {
      throw Threads.unchecked(cause);
    }
  }

  private synchronized boolean isIdle() {
    return decider.isIdle();
  }

  private synchronized List<NodeDecider.Conflict> possibleConflicts() {
    return decider.possibleConflicts();
  }

  /**
   * Between the sagas of a queue the node's thread goes on ticking, so that it need not be woken.
   */
  private synchronized boolean isDozing() {
    dozing = decider.isIdle() && now() - startedAt > PING - 2 * pacing.tick();
    return dozing;
  }

  private synchronized void warnOfVote() {
    if (decider.holdsVote()) {
      LOG.warn("node {}: stopping with a vote in doubt; its next worker will settle it", name);
    }
  }

  private synchronized void end() {
    over = true;
    dispatch.leave(name);
    database.abandon();
  }

  /** For a thread that has other nodes to attend to. */
  private void give(Runnable input) {
    try {
      decide(input).forEach(this::handOff);
    } catch (RuntimeException e) {
      fail(e);
    }
  }

  private void handOff(Assignment<?> assignment) {
    threads.execute(() -> work(assignment));
  }

  private void work(Assignment<?> first) {
    try {
      for (List<Assignment<?>> next = List.of(first); !next.isEmpty(); ) {
        next.subList(1, next.size()).forEach(this::handOff);
        Lane lane = next.get(0).lane();
        Assignment.Completion completion = tasksOf(lane).perform(next.get(0));
        database.lane(lane).endTask();
        database.tenantCount().outdate();
        next = decide(() -> decider.finished(completion, now()));
      }
    } catch (Exception | Error e) {
      fail(e);
    }
  }

  /** Returns the tasks that the decider wants run. */
  private synchronized List<Assignment<?>> decide(Runnable input) {
    if (over) {
      return List.of();
    }
    started.clear();
    input.run();
    epoch = Math.max(epoch, decider.epoch());
    if (dozing && !started.isEmpty()) {
      dozing = false;
      bell.release();
    }
    return List.copyOf(started);
  }

  private LogTasks tasksOf(Lane lane) {
    return requireNonNull(lanes.get(lane));
  }

  private long now() {
    return Duration.ofNanos(System.nanoTime() - began).toMillis();
  }

  private final class Outside implements Driver {
    /** An outcome that is lost is made up for by a new announcement. */
    @Override
    public void emit(Outcome outcome) {
      SagaOf.event(outcome.getEvent())
          .map(database.lockTimes()::millis)
          .ifPresent(outcome::setLockedMillis);
      var unused =
          dispatch
              .report(outcome)
              .exceptionally(
                  error -> {
                    fail(new Problem("cannot write to Kafka: " + Problem.rootMessage(error)));
                    return -1L;
                  });
    }

    @Override
    public void say(String news) {
      LOG.warn("node {}: {}", name, news);
    }

    @Override
    public void start(Assignment<?> assignment) {
      database.lane(assignment.lane()).expectTask();
      startedAt = now();
      started.add(assignment);
    }

    @Override
    public void interrupt(Lane lane) {
      database.lane(lane).interrupt();
      bell.release();
    }
  }
}
