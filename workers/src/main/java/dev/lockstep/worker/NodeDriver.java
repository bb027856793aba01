package dev.lockstep.worker;

import dev.lockstep.events.Problem;
import dev.lockstep.node.Effect;
import dev.lockstep.node.Effect.Build;
import dev.lockstep.node.Effect.Emit;
import dev.lockstep.node.Effect.End;
import dev.lockstep.node.Effect.Ensure;
import dev.lockstep.node.Effect.Found;
import dev.lockstep.node.Effect.Sweep;
import dev.lockstep.node.Effect.Task;
import dev.lockstep.node.Effect.Tend;
import dev.lockstep.node.Effect.Vote;
import dev.lockstep.node.Effect.Withdraw;
import dev.lockstep.node.NodeDecider;
import dev.lockstep.round.Ruling;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Doubt;
import dev.lockstep.schemas.Excuse;
import dev.lockstep.schemas.IndexBuild;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Probe;
import dev.lockstep.schemas.Round;
import dev.lockstep.session.Fence;
import dev.lockstep.tasks.NodeTasks;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One holding of a node's fence. Whichever thread brings the decider an input also runs the task
 * that follows from it, since waking another would cost as much as a small statement. The node's
 * own thread keeps time and the fence, and watches the running task. This object's lock guards the
 * decider.
 */
final class NodeDriver {
  private static final Logger LOG = LoggerFactory.getLogger(NodeDriver.class);
  private static final long BUSY_TICK = 20;
  private static final long PING = 1000;

  /** A third of the time after which PostgreSQL takes the fence from a silent worker. */
  private static final long IDLE_PING = 2000;

  /** How long a stopping worker tries to reach the log before it leaves its vote to a successor. */
  private static final long STOP_PATIENCE = 8000;

  /** What the node's thread is woken for, apart from a failure. */
  private enum Signal {
    BUSY,
    STOP
  }

  private final String name;
  private final Fence fence;
  private final NodeTasks node;
  private final Outcomes outcomes;
  private final Dispatch dispatch;
  private final Changes changes;
  private final Executor tasks;
  private final NodeDecider decider;
  private final Queue<Command> commands = new ConcurrentLinkedQueue<>();
  private final BlockingQueue<Object> signals = new LinkedBlockingQueue<>();
  private final long began = System.nanoTime();
  private volatile long announcedAt = -1;
  private final AtomicLong pings = new AtomicLong();
  private volatile @Nullable String doubt;
  private volatile @Nullable IndexBuild build;

  /** When the last task began. */
  private volatile long startedAt;

  private boolean dozing;
  private boolean over;

  NodeDriver(String name, Fence fence, NodeTasks node, Channels channels, Executor tasks) {
    this.name = name;
    this.fence = fence;
    this.node = node;
    this.outcomes = channels.outcomes();
    this.dispatch = channels.dispatch();
    this.changes = channels.changes();
    this.tasks = tasks;
    this.decider = new NodeDecider(name);
  }

  /** Does not block. Commands are obeyed in the order of the calls. */
  void deliver(Command command) {
    commands.add(command);
    tasks.execute(() -> work(() -> decide(() -> decider.obey(commands.remove(), now()))));
  }

  void stop() {
    signals.add(Signal.STOP);
  }

  /** Why it holds a vote that it cannot end, if it does. */
  @Nullable String doubt() {
    return doubt;
  }

  @Nullable IndexBuild build() {
    return build;
  }

  long announcedAt() {
    return announcedAt;
  }

  long pings() {
    return pings.get();
  }

  /** Runs on the caller's thread, beside any task. */
  Object answer(Probe probe) {
    try {
      return node.answer(probe);
    } catch (Fence.Lost e) {
      signals.add(e);
      return new Excuse(String.valueOf(e.getMessage()), true);
    }
  }

  /** Returns once stopped, and throws if the fence or the node's state is in doubt. */
  void serve() throws SQLException, InterruptedException {
    try {
      long stopBy = Long.MAX_VALUE;
      long pingedAt = 0;
      Object signal = null;
      while (true) {
        if (signal instanceof Throwable failure) {
          fail(failure);
        }
        boolean stop = signal == Signal.STOP;
        stopBy = stop ? Math.min(stopBy, now() + STOP_PATIENCE) : stopBy;
        Task task = decide(() -> stop ? decider.stop(now()) : decider.tick(now()));
        if (task != null) {
          tasks.execute(() -> work(() -> task));
        }
        boolean idle = rest();
        if (stopBy != Long.MAX_VALUE && (idle || now() >= stopBy)) {
          warnOfVote();
          return;
        }
        if (!idle) {
          node.supervise();
        }
        if (now() - pingedAt >= (idle ? IDLE_PING : PING)) {
          fence.ping();
          pings.incrementAndGet();
          build = idle ? null : node.build();
          pingedAt = now();
        }
        signal =
            signals.poll(
                isDozing() ? Math.max(0, pingedAt + IDLE_PING - now()) : BUSY_TICK,
                TimeUnit.MILLISECONDS);
      }
    } finally {
      end();
    }
  }

  private static void fail(Throwable failure) throws SQLException {
    if (failure instanceof SQLException error) {
      throw error;
    }
    throw failure instanceof RuntimeException error ? error : new IllegalStateException(failure);
  }

  /** Returns whether the node is idle. */
  private synchronized boolean rest() {
    if (decider.isIdle()) {
      node.rest();
    }
    return decider.isIdle();
  }

  /**
   * Between the sagas of a queue the node's thread goes on ticking, so that it need not be woken.
   */
  private synchronized boolean isDozing() {
    dozing = decider.isIdle() && now() - startedAt > PING;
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
    node.abandon();
  }

  /** Runs a task, if there is one, and those that follow from its result. */
  private void work(Supplier<@Nullable Task> first) {
    try {
      for (Task task = first.get(); task != null; ) {
        Object result = execute(task);
        task = decide(() -> decider.finished(result, now()));
      }
    } catch (SQLException | InterruptedException | RuntimeException | Error e) {
      signals.add(e);
    }
  }

  /** Gives the decider an input. Returns the task that it wants run, if any. */
  private synchronized @Nullable Task decide(Supplier<List<Effect>> input) {
    if (over) {
      return null;
    }
    Task next = null;
    for (Effect effect : input.get()) {
      if (effect instanceof Emit emit) {
        report(new Outcome(name, emit.event(), emit.epoch()));
      } else if (effect instanceof Effect.Say say) {
        LOG.warn("node {}: {}", name, say.news());
      } else if (effect instanceof Task task) {
        node.expectTask();
        startedAt = now();
        next = task;
      } else {
        node.interrupt();
      }
    }
    announcedAt = Math.max(announcedAt, decider.announcedAt());
    if (dozing && next != null) {
      dozing = false;
      signals.add(Signal.BUSY);
    }
    return next;
  }

  /** An outcome that is lost is made up for by a new announcement. */
  private void report(Outcome outcome) {
    var unused =
        dispatch
            .report(outcome)
            .exceptionally(
                error -> {
                  signals.add(new Problem("cannot write to Kafka: " + Problem.rootMessage(error)));
                  return -1L;
                });
  }

  private Object execute(Task task) throws SQLException, InterruptedException {
    if (task instanceof Vote vote) {
      return node.vote(vote);
    }
    if (task instanceof End end) {
      doubt = null;
      return node.end(end);
    }
    if (task instanceof Build build) {
      return node.stage(build.job());
    }
    if (task instanceof Sweep sweep) {
      return node.sweep(sweep);
    }
    if (task instanceof Ensure ensure) {
      String saga = ensure.job().work().getId();
      LOG.atInfo()
          .addKeyValue("node", name)
          .addKeyValue("saga", saga)
          .log("node {}: making sure that saga {} is applied", name, saga);
      return node.ensure(ensure.job());
    }
    if (task instanceof Withdraw withdraw) {
      return withdraw(withdraw);
    }
    if (task instanceof Tend tend) {
      node.tend(tend);
      return tend;
    }
    if (task instanceof Effect.Replicate replicate) {
      return node.replicate(replicate);
    }
    if (task instanceof Effect.Replay replay) {
      try (Changes.Reading reading = changes.read()) {
        return node.replay(replay.order(), reading::version);
      }
    }
    if (task instanceof Effect.Enrol enrol) {
      return node.records().enrol(enrol.order());
    }
    if (task instanceof Effect.OpenLedger) {
      node.records().open();
      return task;
    }
    if (task instanceof Effect.WriteMigrations write) {
      node.records().transcribe(write.order());
      return task;
    }
    if (task instanceof Effect.ReadLedger read) {
      return node.records().recite(read.order());
    }
    if (task instanceof Effect.ReadVersion read) {
      return node.records().consult(read.order());
    }
    if (task instanceof Effect.EndStranded end) {
      return node.settle(end.order());
    }
    if (task instanceof Effect.Fingerprint fingerprint) {
      return node.inspect(fingerprint.order());
    }
    Set<Round> stranded = ((Effect.Announce) task).stranded();
    List<Round> votes =
        node.survey().votes().stream().filter(round -> !stranded.contains(round)).toList();
    return new Found(
        votes.isEmpty() ? outcomes.appendAndWait(name, node.survey().announce(outcomes.end())) : -1,
        votes);
  }

  private Ruling withdraw(Withdraw task) throws InterruptedException {
    Ruling ruling = rule(task);
    if (ruling == Ruling.STRANDED && task.doubt() != Doubt.SUCCESSION) {
      // A lease cannot be kept, and a prepared transaction is found again under the next fence.
      throw new Problem("the log has lost this worker's vote");
    }
    if (ruling == Ruling.STRANDED) {
      doubt = null;
      LOG.warn("node {}: this log has no verdict on its prepared vote, which is kept", name);
    }
    return ruling;
  }

  private Ruling rule(Withdraw task) throws InterruptedException {
    try {
      return outcomes.withdraw(name, task.round(), task.doubt());
    } catch (Problem e) {
      String why = "it holds a vote whose verdict it cannot read: " + e.getMessage();
      if (!why.equals(doubt)) {
        LOG.warn("node {}: {}", name, why);
      }
      doubt = why;
      return Ruling.WAIT;
    }
  }

  private long now() {
    return Duration.ofNanos(System.nanoTime() - began).toMillis();
  }
}
