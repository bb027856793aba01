package dev.lockstep.worker;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.events.Problem;
import dev.lockstep.events.Verdict;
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
import dev.lockstep.postgres.Fence;
import dev.lockstep.postgres.Node;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.IndexBuild;
import dev.lockstep.schemas.Round;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One holding of a node's fence. The node's thread feeds the decider, keeps the fence alive and
 * watches the running task; tasks run on other threads and post their results back.
 */
final class Tenure {
  private static final Logger LOG = LoggerFactory.getLogger(Tenure.class);
  private static final long BUSY_TICK = 20;
  private static final long PING = 1000;

  /** How long a stopping worker tries to reach the log before it leaves its vote to a successor. */
  private static final long STOP_PATIENCE = 8000;

  private record Result(Object value) {}

  private record Stop() {}

  private final String name;
  private final Fence fence;
  private final Node node;
  private final Outcomes outcomes;
  private final Dispatch dispatch;
  private final Changes changes;
  private final Executor tasks;
  private final NodeDecider decider;
  private final BlockingQueue<Object> inputs = new LinkedBlockingQueue<>();
  private final long began = System.nanoTime();
  private volatile long announcedAt = -1;
  private volatile @Nullable String doubt;
  private volatile @Nullable IndexBuild build;
  private long stopBy = Long.MAX_VALUE;

  Tenure(String name, Fence fence, Node node, Channels channels, Executor tasks) {
    this.name = name;
    this.fence = fence;
    this.node = node;
    this.outcomes = channels.outcomes();
    this.dispatch = channels.dispatch();
    this.changes = channels.changes();
    this.tasks = tasks;
    this.decider = new NodeDecider(name);
  }

  void deliver(Command command) {
    inputs.add(command);
  }

  void stop() {
    inputs.add(new Stop());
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

  /** Returns once stopped, and throws if the fence or the node's state is in doubt. */
  void serve() throws SQLException, InterruptedException {
    try {
      perform(decider.tick(now()));
      long pingAt = PING;
      while (stopBy == Long.MAX_VALUE || (!decider.isIdle() && now() < stopBy)) {
        Object input = inputs.poll(decider.isIdle() ? PING : BUSY_TICK, TimeUnit.MILLISECONDS);
        perform(decide(input));
        announcedAt = Math.max(announcedAt, decider.announcedAt());
        if (decider.isIdle()) {
          node.rest();
        } else if (input == null) {
          node.supervise();
        }
        if (now() >= pingAt) {
          fence.ping();
          build = decider.isIdle() ? null : node.build();
          pingAt = now() + PING;
        }
      }
      if (decider.holdsVote()) {
        LOG.warn("node {}: stopping with a vote in doubt; its next worker will settle it", name);
      }
    } finally {
      dispatch.leave(name);
      node.abandon();
    }
  }

  private List<Effect> decide(@Nullable Object input) throws SQLException {
    if (input instanceof Command command) {
      return decider.obey(command, now());
    }
    if (input instanceof Result result) {
      return decider.finished(result.value(), now());
    }
    if (input instanceof Stop) {
      stopBy = Math.min(stopBy, now() + STOP_PATIENCE);
      return decider.stop(now());
    }
    if (input instanceof SQLException error) {
      throw error;
    }
    if (input instanceof RuntimeException error) {
      throw error;
    }
    if (input instanceof Throwable error) {
      throw new IllegalStateException(error);
    }
    return decider.tick(now());
  }

  private void perform(List<Effect> effects) {
    for (Effect effect : effects) {
      if (effect instanceof Emit emit) {
        // An outcome that is lost is made up for by a new announcement.
        var unused =
            dispatch
                .report(name, emit.event())
                .whenComplete(
                    (offset, error) -> {
                      if (error != null) {
                        inputs.add(
                            new Problem("cannot write to Kafka: " + Problem.rootMessage(error)));
                      }
                    });
      } else if (effect instanceof Task task) {
        node.expectTask();
        var unused =
            CompletableFuture.runAsync(() -> post(task), tasks)
                .exceptionally(
                    error -> {
                      inputs.add(requireNonNullElse(error.getCause(), error));
                      return null;
                    });
      } else {
        node.interrupt();
      }
    }
  }

  private void post(Task task) {
    try {
      inputs.add(new Result(execute(task)));
    } catch (SQLException | InterruptedException e) {
      inputs.add(e);
    }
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
      return node.enrol(enrol.order());
    }
    if (task instanceof Effect.Fingerprint fingerprint) {
      return node.inspect(fingerprint.order());
    }
    List<Round> votes = node.votes();
    return new Found(
        votes.isEmpty() ? outcomes.appendAndWait(name, node.survey(outcomes.end())) : -1, votes);
  }

  private Verdict withdraw(Withdraw task) throws InterruptedException {
    try {
      return outcomes.withdraw(name, task.round(), task.doubt());
    } catch (Problem e) {
      String why = "it holds a vote whose verdict it cannot read: " + e.getMessage();
      if (!why.equals(doubt)) {
        LOG.warn("node {}: {}", name, why);
      }
      doubt = why;
      return Verdict.OPEN;
    }
  }

  private long now() {
    return Duration.ofNanos(System.nanoTime() - began).toMillis();
  }
}
