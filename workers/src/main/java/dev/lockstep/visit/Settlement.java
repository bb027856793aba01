package dev.lockstep.visit;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Problem;
import dev.lockstep.ledger.RunLedger;
import dev.lockstep.log.Threads;
import dev.lockstep.node.Job;
import dev.lockstep.node.Result;
import dev.lockstep.node.Task;
import dev.lockstep.plan.Plans;
import dev.lockstep.reason.Failures;
import dev.lockstep.round.Consultation;
import dev.lockstep.round.Verdict;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.Cleanup;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Lane;
import dev.lockstep.schemas.Scope;
import dev.lockstep.schemas.Settle;
import dev.lockstep.schemas.StrandedVote;
import dev.lockstep.session.Fence;
import dev.lockstep.session.NodeNames;
import dev.lockstep.tasks.NodeDatabase;
import dev.lockstep.tasks.NodeTasks;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Finishes what a killed run has left, by the rules for a log that is behind the nodes. Every node
 * is fenced and read. A prepared vote is ended as the {@link Consultation} says. A node that has
 * lost its vote runs the job again, which the nodes that committed it have kept.
 */
public final class Settlement {
  /** The fleet has committed a version that a node cannot be given. */
  public static final class Stuck extends Problem {
    Stuck(String message) {
      super(message);
    }
  }

  private record Held(NodeVisit visit, Fence fence, NodeDatabase database) {}

  private interface Chore<T> {
    T on(NodeTasks tasks) throws SQLException;
  }

  private final List<Held> nodes = new CopyOnWriteArrayList<>();
  private final Consumer<String> news;

  private Settlement(Consumer<String> news) {
    this.news = news;
  }

  /**
   * Returns the last job that the killed run has committed. It leaves alone a node that is behind
   * for any other reason.
   */
  public static Optional<Job> of(List<NodeVisit> visits, String fleetId, Consumer<String> news) {
    Settlement settlement = new Settlement(news);
    ScheduledExecutorService pings =
        Executors.newSingleThreadScheduledExecutor(body -> Threads.daemon("pings", body));
    try {
      var unused = pings.scheduleWithFixedDelay(settlement::ping, 1, 1, TimeUnit.SECONDS);
      Threads.each(visits, visit -> settlement.nodes.add(fence(visit, fleetId)));
      settlement.nodes.sort(Comparator.comparing(held -> held.visit().name));
      settlement.endVotes();
      Optional<Job> last = settlement.finishLastJob();
      settlement.dropLeftovers();
      return last;
    } finally {
      pings.shutdownNow();
      settlement.nodes.forEach(
          held -> {
            held.database().abandon();
            held.fence().close();
          });
    }
  }

  private static Held fence(NodeVisit visit, String fleetId) {
    return visit.look(
        unused -> {
          Fence fence = Fence.approach(visit.url);
          try {
            if (!fence.tryTake()) {
              throw new Problem("a worker has taken node " + visit.name + " just now");
            }
            return new Held(
                visit,
                fence,
                new NodeDatabase(new NodeNames(fleetId, visit.name), "", visit.url, fence));
          } catch (SQLException | RuntimeException e) {
            fence.close();
            throw e;
          }
        });
  }

  private void ping() {
    for (Held node : nodes) {
      try {
        node.fence().ping();
      } catch (SQLException | Problem lost) {
        // Its next task finds that.
      }
    }
  }

  private List<NodeVisit.Found> survey() {
    return Threads.each(nodes, node -> node.visit().survey());
  }

  private void endVotes() {
    List<NodeVisit.Found> found = survey();

    for (int i = 0; i < nodes.size(); i++) {
      Held node = nodes.get(i);
      for (StrandedVote vote : found.get(i).announced().getStranded()) {

        long version = found.get(i).version() + 1;
        Verdict verdict =
            new Consultation(
                    vote.getRound(),
                    nodes.stream()
                        .collect(
                            Collectors.toMap(
                                other -> other.visit().name,
                                other -> other.visit().consult(version))))
                .verdict();
        boolean commit = verdict == Verdict.COMMIT;
        if (verdict == Verdict.OPEN) {
          throw new Problem(
              "node "
                  + node.visit().name
                  + " holds a prepared vote for version "
                  + version
                  + " that cannot be decided: no ledger has that saga, and not every member of its round could be read."
                  + " Give every node. If one is gone for good, end the prepared transaction named lockstep:... by hand");
        }
        require(
            node,
            run(node, tasks -> tasks.on(new Task.Settling(new Settle(0L, vote, commit))))
                .getFailure(),
            "its prepared vote cannot be ended");
        news.accept(
            "node "
                + node.visit().name
                + ": "
                + (commit ? "committed" : "rolled back")
                + " the vote that it held for version "
                + version);
      }
    }
  }

  private Optional<Job> finishLastJob() {
    List<NodeVisit.Found> found = survey();
    long top = found.stream().mapToLong(NodeVisit.Found::version).max().orElse(0);
    Map<String, Job> jobs = new TreeMap<>();
    for (int i = 0; i < nodes.size(); i++) {
      NodeVisit visit = nodes.get(i).visit();
      if (found.get(i).version() == top && found.get(i).lastRun().isPresent()) {
        visit
            .look(fence -> new RunLedger(visit.name).lastJob(fence.acting))
            .ifPresent(job -> jobs.put(visit.name, job));
      }
    }
    if (jobs.isEmpty()) {
      return Optional.empty();
    }
    Job last = jobs.values().iterator().next();
    for (int i = 0; i < nodes.size(); i++) {
      Held node = nodes.get(i);
      if (found.get(i).version() == top - 1 && found.get(i).lastRun().isPresent()) {
        boolean bystander =
            last.work().getPlan().getScope() != Scope.DATABASE
                && nodes.stream()
                    .anyMatch(
                        other ->
                            other.fence().server() == node.fence().server()
                                && jobs.containsKey(other.visit().name)
                                && !requireNonNull(jobs.get(other.visit().name)).bystander());
        Job job = Job.decided(last.saga(), top, last.work(), bystander);
        runAgain(node, job);
        jobs.put(node.visit().name, job);
      }
    }
    for (Held node : nodes) {
      Job job = jobs.get(node.visit().name);
      if (job != null && !job.bystander() && Plans.hasWorkAfterCommit(job.work())) {
        Cleaned cleaned = run(node, tasks -> tasks.cleanup().on(new Task.Sweeping(job)));
        require(node, cleaned.getFailure(), "its cleanup fails");
        cleaned
            .getUpkeep()
            .forEach(failure -> news.accept("upkeep failed: " + Failures.describe(failure)));
      }
    }
    return Optional.of(last);
  }

  private void runAgain(Held node, Job job) {
    long deadline = System.nanoTime() + Duration.ofMillis(job.options().getRetryFor()).toNanos();
    while (true) {
      if (!(run(node, tasks -> tasks.on(new Task.Ensure(job)))
          instanceof Result.Failed<Committed> failed)) {
        news.accept(
            "node "
                + node.visit().name
                + ": ran "
                + job.work().getId()
                + " again, because it had lost its vote for version "
                + job.version());
        return;
      }
      if (failed.failure().getCause() == Cause.SCRIPT || System.nanoTime() > deadline) {
        throw new Stuck(
            job.work().getId()
                + " is committed on other nodes as version "
                + job.version()
                + ", and fails when it is run again on "
                + Failures.describe(failed.failure())
                + ". Remove the cause there, and run this command again");
      }
      Threads.sleep(Duration.ofSeconds(1));
    }
  }

  private void dropLeftovers() {
    for (Held node : nodes) {
      for (long saga : run(node, tasks -> tasks.cleanup().leftovers())) {
        require(
            node,
            run(node, tasks -> tasks.cleanup().clean(new Cleanup(saga, 0L, Lane.BACKGROUND, false)))
                .getFailure(),
            "its cleanup fails");
        news.accept("node " + node.visit().name + ": dropped what had been staged");
      }
    }
  }

  private static void require(Held node, @Nullable Failure failure, String what) {
    if (failure != null) {
      throw new Problem(
          "node "
              + node.visit().name
              + ": "
              + what
              + ": "
              + failure.getMessage()
              + ". Remove the cause, and run this command again");
    }
  }

  /** Under the same watch on its lock waits as in a worker. */
  private static <T> T run(Held node, Chore<T> chore) {
    NodeTasks tasks = node.database().lane(Lane.VOTE);
    tasks.expectTask();
    FutureTask<T> task = new FutureTask<>(() -> chore.on(tasks));
    Threads.daemon("settlement", task).start();
    try {
      for (; !task.isDone(); Threads.sleep(Duration.ofMillis(20))) {
        node.database().supervise();
      }
      tasks.endTask();
      return task.get();
    } catch (InterruptedException e) {
      throw Threads.interrupted(e);
    } catch (SQLException | ExecutionException e) {
      throw new NodeVisit.Unreachable(
          "node "
              + node.visit().name
              + ": "
              + node.visit().url.secrets().hideParts(Problem.rootMessage(e)),
          e);
    }
  }
}
