package dev.lockstep.worker;

import dev.lockstep.connection.NodeUrl;
import dev.lockstep.doctor.Doctor;
import dev.lockstep.input.Problem;
import dev.lockstep.log.Threads;
import dev.lockstep.round.Epochs;
import dev.lockstep.schemas.Excuse;
import dev.lockstep.schemas.Probe;
import dev.lockstep.schemas.Pulse;
import dev.lockstep.schemas.Question;
import dev.lockstep.schemas.SagaProgress;
import dev.lockstep.schemas.WentDown;
import dev.lockstep.session.Diagnosis;
import dev.lockstep.session.Fence;
import dev.lockstep.session.NodeNames;
import dev.lockstep.state.NoWorker;
import dev.lockstep.tasks.NodeDatabase;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One node's thread: it waits for the fence, serves while it holds it, and starts over when it is
 * lost.
 */
final class NodeWorker {
  private static final Logger LOG = LoggerFactory.getLogger(NodeWorker.class);
  private static final Duration POLL = Duration.ofMillis(250);
  private static final Duration LONGEST_PAUSE = Duration.ofSeconds(2);

  private final String id = UUID.randomUUID().toString();
  private final NodeNames names;
  private final NodeUrl url;
  private final Fence.Source fences;
  private final Channels channels;
  private final Executor tasks;
  private final Thread thread;
  private final CountDownLatch stopped = new CountDownLatch(1);
  private volatile @Nullable NodeDriver driver;
  private volatile @Nullable String problem;
  private volatile boolean standingBy;
  private boolean unreachable;

  /** The announcement that the saga still believes, if it is ours. */
  private long believed = Epochs.NONE;

  NodeWorker(NodeNames names, NodeUrl url, Fence.Source fences, Channels channels, Executor tasks) {
    this.fences = fences;
    this.names = names;
    this.url = url;
    this.channels = channels;
    this.tasks = tasks;
    thread = Threads.daemon("node-" + names.node(), this::run);
  }

  void start() {
    thread.start();
  }

  /**
   * Empty unless we hold the fence. A command is then dropped: the saga repeats it after an
   * announcement.
   */
  Optional<NodeDriver> driver() {
    return Optional.ofNullable(driver);
  }

  /**
   * A standby leaves the answer to the fence's holder. A worker that cannot get that far can still
   * say why.
   */
  Optional<SpecificRecord> answer(Probe probe, String worker) {
    if (!worker.isEmpty() && !worker.equals(id)) {
      return Optional.empty();
    }
    if (probe.getQuestion() == Question.CHECKUP) {
      return standingBy
          ? Optional.empty()
          : Optional.of(Doctor.examine(url, 1, names.node(), probe.getTenancy()));
    }
    return Optional.ofNullable(driver)
        .map(current -> current.answer(probe))
        .or(
            () ->
                worker.isEmpty()
                    ? Optional.empty()
                    : Optional.of(new Excuse("its worker has lost its connection", false)));
  }

  long epoch() {
    NodeDriver current = driver;
    return current == null ? Epochs.NONE : current.epoch();
  }

  Pulse pulse() {
    NodeDriver current = driver;
    String doubt = current == null ? null : current.doubt();
    long serving = current == null || doubt != null ? Epochs.NONE : current.epoch();
    List<SagaProgress> progress = current == null ? List.of() : current.progress();
    return Pulse.newBuilder()
        .setNode(names.node())
        .setAnnouncedAt(serving)
        .setProblem(serving != Epochs.NONE || doubt != null ? doubt : problem)
        .setPings(current == null ? 0 : current.pings())
        .setProgress(progress)
        .setTenants(current == null ? null : current.tenants())
        .build();
  }

  void stop() {
    stopped.countDown();
    NodeDriver current = driver;
    if (current != null) {
      current.stop();
    }
  }

  void awaitStop() {
    Threads.join(thread);
  }

  private void run() {
    try {
      long pause = 0;
      while (!stopped.await(pause, TimeUnit.MILLISECONDS)) {
        long began = System.nanoTime();
        serve();
        // The first try after long service comes at once.
        pause =
            System.nanoTime() - began > LONGEST_PAUSE.toNanos()
                ? 0
                : Math.min(2 * pause + 20, LONGEST_PAUSE.toMillis());
      }
      goDown(NoWorker.STOPPED);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void serve() throws InterruptedException {
    boolean announced = false;
    try (Fence fence = approach()) {
      boolean taken;
      try {
        taken = awaitFence(fence);
      } finally {
        standingBy = false;
      }
      if (taken) {
        NodeDriver current =
            new NodeDriver(
                names.node(), fence, new NodeDatabase(names, id, url, fence), channels, tasks);
        driver = current;
        if (stopped.getCount() == 0) {
          current.stop();
        }
        try {
          current.serve();
        } finally {
          driver = null;
          announced = current.epoch() != Epochs.NONE;
          believed = announced ? current.epoch() : believed;
          problem = announced ? null : problem;
        }
      }
    } catch (SQLException e) {
      fail(url.secrets().hideParts(Diagnosis.message(e)), announced);
    } catch (Problem e) {
      fail(String.valueOf(e.getMessage()), announced);
    } catch (RuntimeException e) {
      LOG.error("node {}: unexpected error", names.node(), e);
      fail(e.toString(), announced);
    }
  }

  /** A node that cannot be reached would use up the turns of the others. */
  private Fence approach() throws SQLException, InterruptedException {
    boolean inTurn = !unreachable;
    unreachable = true;
    Fence fence = inTurn ? channels.pacing().inTurn(fences::approach) : fences.approach();
    unreachable = false;
    return fence;
  }

  private boolean awaitFence(Fence fence) throws SQLException, InterruptedException {
    for (int attempt = 0; !fence.tryTake(); attempt++) {
      // Our own last connection takes a moment to end.
      if (attempt == 4) {
        standingBy = true;
        note("another worker holds this database's fence; standing by");
      }
      if (stopped.await(Math.min(POLL.toMillis(), 20L * (attempt + 1)), TimeUnit.MILLISECONDS)) {
        return false;
      }
    }
    return true;
  }

  /** The node counts as down only when reconnecting fails too. */
  private void fail(String reason, boolean wasServing) {
    if (wasServing) {
      LOG.warn("node {}: {}; reconnecting", names.node(), reason);
    } else {
      note(reason);
      goDown(reason);
    }
  }

  private void note(String reason) {
    if (!reason.equals(problem)) {
      LOG.warn("node {} ({}): {}", names.node(), url, reason);
    }
    problem = reason;
  }

  private void goDown(String reason) {
    if (believed != Epochs.NONE) {
      var unused = channels.outcomes().append(names.node(), new WentDown(believed, reason));
      believed = Epochs.NONE;
    }
  }
}
