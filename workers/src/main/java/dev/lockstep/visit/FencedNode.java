package dev.lockstep.visit;

import dev.lockstep.input.Problem;
import dev.lockstep.ledger.RunLedger;
import dev.lockstep.log.Threads;
import dev.lockstep.node.Job;
import dev.lockstep.node.Result;
import dev.lockstep.node.Settlement;
import dev.lockstep.node.Task;
import dev.lockstep.schemas.Advanced;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.Cleanup;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Consulted;
import dev.lockstep.schemas.Lane;
import dev.lockstep.schemas.Settle;
import dev.lockstep.session.Fence;
import dev.lockstep.session.NodeNames;
import dev.lockstep.tasks.NodeDatabase;
import dev.lockstep.tasks.NodeTasks;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** A node whose fence is held for a {@link Settlement}. It does a worker's tasks, one at a time. */
public final class FencedNode implements Settlement.Node {
  private interface Chore<T> {
    T on(NodeTasks tasks) throws SQLException;
  }

  private final NodeVisit visit;
  private final Fence fence;
  private final NodeDatabase database;
  private final NodeVisit.Found found;

  private FencedNode(NodeVisit visit, Fence fence, String fleetId) {
    this.visit = visit;
    this.fence = fence;
    found = visit.survey();
    database = new NodeDatabase(new NodeNames(fleetId, visit.name), "", visit.url, fence);
  }

  /** Fences all the nodes, and settles them. */
  public static Optional<Job> settle(
      List<NodeVisit> visits, String fleetId, Consumer<String> news) {
    List<FencedNode> held = new CopyOnWriteArrayList<>();
    ScheduledExecutorService pings = Threads.timers("pings");
    try {
      var unused =
          pings.scheduleWithFixedDelay(
              () -> held.forEach(FencedNode::ping), 1, 1, TimeUnit.SECONDS);
      Threads.forEach(visits, visit -> held.add(take(visit, fleetId)));
      return Settlement.of(
          held.stream().sorted(Comparator.comparing(FencedNode::name)).toList(), news);
    } finally {
      pings.shutdownNow();
      for (FencedNode node : held) {
        node.database.abandon();
        node.fence.close();
      }
    }
  }

  private static FencedNode take(NodeVisit visit, String fleetId) {
    return visit.look(
        unused -> {
          Fence fence = Fence.approach(visit.url);
          try {
            if (!fence.tryTake()) {
              throw new Problem("a worker has taken node " + visit.name + " just now");
            }
            return new FencedNode(visit, fence, fleetId);
          } catch (SQLException | RuntimeException e) {
            fence.close();
            throw e;
          }
        });
  }

  @Override
  public String name() {
    return visit.name;
  }

  @Override
  public Announced found() {
    return Announced.newBuilder(found.announced()).setServer(fence.server()).build();
  }

  @Override
  public boolean wasInRun() {
    return found.lastRun().filter(RunLedger.Note::unfinished).isPresent();
  }

  @Override
  public Optional<Job> lastJob() {
    return visit.look(open -> new RunLedger(visit.name).lastJob(open.acting));
  }

  @Override
  public Consulted consult(long version) {
    return visit.consult(version);
  }

  @Override
  public Advanced settle(Settle order) {
    return run(tasks -> tasks.on(new Task.Settling(order)));
  }

  @Override
  public Result<Committed> runAgain(Job job) {
    long deadline = System.nanoTime() + Duration.ofMillis(job.options().getRetryFor()).toNanos();
    while (true) {
      Result<Committed> result = run(tasks -> tasks.on(new Task.Ensure(job)));
      if (!(result instanceof Result.Failed<Committed> failed)
          || failed.failure().getCause() == Cause.SCRIPT
          || System.nanoTime() > deadline) {
        return result;
      }
      Threads.sleep(Duration.ofSeconds(1));
    }
  }

  @Override
  public Cleaned sweep(Job job) {
    return run(tasks -> tasks.cleanup().on(new Task.Sweeping(job)));
  }

  @Override
  public List<Long> leftovers() {
    return run(tasks -> tasks.cleanup().leftovers());
  }

  @Override
  public Cleaned clean(Cleanup order) {
    return run(tasks -> tasks.cleanup().clean(order));
  }

  private void ping() {
    try {
      fence.ping();
    } catch (SQLException | Problem lost) {
      // Its next task finds that.
    }
  }

  /** Under the same watch on its lock waits as in a worker. */
  private <T> T run(Chore<T> chore) {
    NodeTasks tasks = database.lane(Lane.VOTE);
    tasks.expectTask();
    FutureTask<T> task = new FutureTask<>(() -> chore.on(tasks));
    Threads.daemon("settlement", task).start();
    try {
      for (; !task.isDone(); Threads.sleep(Duration.ofMillis(20))) {
        database.supervise();
      }
      tasks.endTask();
      return task.get();
    } catch (InterruptedException e) {
      throw Threads.interrupted(e);
    } catch (SQLException | ExecutionException e) {
      throw new NodeVisit.Unreachable(
          "node " + visit.name + ": " + visit.url.secrets().hideParts(Problem.rootMessage(e)), e);
    }
  }
}
