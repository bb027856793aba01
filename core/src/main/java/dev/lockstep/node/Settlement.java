package dev.lockstep.node;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Problem;
import dev.lockstep.plan.Plans;
import dev.lockstep.reason.Failures;
import dev.lockstep.round.Consultation;
import dev.lockstep.round.Verdict;
import dev.lockstep.schemas.Advanced;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.Cleanup;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Consulted;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Lane;
import dev.lockstep.schemas.Scope;
import dev.lockstep.schemas.Settle;
import dev.lockstep.schemas.StrandedVote;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Finishes what a killed run without a server has left. A prepared vote is ended as the {@link
 * Consultation} says, as in a server's adoption. A node that has lost its vote runs the job again,
 * which the nodes that committed it have kept.
 */
public final class Settlement {
  /** A node whose fence is held, so that nothing else changes it. */
  public interface Node {
    String name();

    /** What it held when it was fenced. */
    Announced found();

    /** Whether the killed run had it. If not, it is behind for another reason. */
    boolean wasInRun();

    /** The last that the killed run has committed here. */
    Optional<Job> lastJob();

    Consulted consult(long version);

    Advanced settle(Settle order);

    /** Goes on trying for as long as the job's options say. */
    Result<Committed> runAgain(Job job);

    Cleaned sweep(Job job);

    /** The sagas that have objects here. */
    List<Long> leftovers();

    Cleaned clean(Cleanup order);
  }

  /** The fleet has committed a version that a node cannot be given. */
  public static final class Stuck extends Problem {
    Stuck(String message) {
      super(message);
    }
  }

  private final List<? extends Node> nodes;
  private final Consumer<String> news;
  private final Map<Node, Long> versions = new HashMap<>();

  private Settlement(List<? extends Node> nodes, Consumer<String> news) {
    this.nodes = nodes;
    this.news = news;
    nodes.forEach(node -> versions.put(node, node.found().getVersion()));
  }

  /**
   * Returns the last job that the killed run has committed. It may be killed itself, and run again.
   */
  public static Optional<Job> of(List<? extends Node> nodes, Consumer<String> news) {
    Settlement settlement = new Settlement(nodes, news);
    settlement.endVotes();
    Optional<Job> last = settlement.finishLastJob();
    settlement.dropLeftovers();
    return last;
  }

  private void endVotes() {
    Map<Long, Map<String, Consulted>> answers = new HashMap<>();
    for (Node node : nodes) {
      long version = node.found().getVersion() + 1;
      for (StrandedVote vote : node.found().getStranded()) {
        Verdict verdict =
            new Consultation(vote.getRound(), answers.computeIfAbsent(version, this::consult))
                .verdict();
        if (verdict == Verdict.OPEN) {
          throw new Problem(
              "node "
                  + node.name()
                  + " holds a prepared vote for version "
                  + version
                  + " that cannot be decided: no ledger has that saga, and not every member of its round could be read."
                  + " Give every node. If one is gone for good, end the prepared transaction named lockstep:... by hand");
        }
        boolean commit = verdict == Verdict.COMMIT;
        require(
            node,
            node.settle(new Settle(0L, vote, commit)).getFailure(),
            "its prepared vote cannot be ended");
        if (commit) {
          versions.put(node, version);
        }
        tell(
            node,
            (commit ? "committed" : "rolled back")
                + " the vote that it held for version "
                + version);
      }
    }
  }

  private Map<String, Consulted> consult(long version) {
    return nodes.stream().collect(Collectors.toMap(Node::name, node -> node.consult(version)));
  }

  private Optional<Job> finishLastJob() {
    long top = Collections.max(versions.values());
    Map<Node, Job> jobs = new LinkedHashMap<>();
    at(top).forEach(node -> node.lastJob().ifPresent(job -> jobs.put(node, job)));
    if (jobs.isEmpty()) {
      return Optional.empty();
    }
    Job last = jobs.values().iterator().next();
    if (last.isBatched()) {
      jobs.forEach(this::finishBatches);
    }
    for (Node node : at(top - 1)) {
      boolean bystander =
          last.work().getPlan().getScope() != Scope.DATABASE
              && jobs.entrySet().stream()
                  .anyMatch(
                      other ->
                          other.getKey().found().getServer() == node.found().getServer()
                              && !other.getValue().bystander());
      Job job = Job.decided(last.saga(), top, last.work(), bystander);
      if (runAgain(node, job)) {
        jobs.put(node, job);
      }
    }
    jobs.forEach(this::sweep);
    return Optional.of(last);
  }

  private List<? extends Node> at(long version) {
    return nodes.stream()
        .filter(node -> node.wasInRun() && requireNonNull(versions.get(node)) == version)
        .toList();
  }

  private void finishBatches(Node node, Job job) {
    node.runAgain(job)
        .match(
            done -> tell(node, "finished the batches of " + job.work().getId()),
            failure -> require(node, failure, "its batches cannot go on"));
  }

  /** Returns false if the node stays behind, as the job allows. */
  private boolean runAgain(Node node, Job job) {
    if (!(node.runAgain(job) instanceof Result.Failed<Committed> failed)) {
      tell(
          node,
          "ran "
              + job.work().getId()
              + " again, because it had lost its vote for version "
              + job.version());
      return true;
    }
    if (job.options().getLeaveOutFailed() > 0) {
      tell(node, "stays behind, because " + job.work().getId() + " fails there");
      return false;
    }
    throw new Stuck(
        job.work().getId()
            + " is committed on other nodes as version "
            + job.version()
            + ", and fails when it is run again on "
            + Failures.describe(failed.failure())
            + ". Remove the cause there, and run this command again");
  }

  private void sweep(Node node, Job job) {
    if (!job.bystander() && Plans.hasWorkAfterCommit(job.work())) {
      Cleaned cleaned = node.sweep(job);
      require(node, cleaned.getFailure(), "its cleanup fails");
      cleaned
          .getUpkeep()
          .forEach(failure -> news.accept("upkeep failed: " + Failures.describe(failure)));
    }
  }

  private void dropLeftovers() {
    for (Node node : nodes) {
      for (long saga : node.leftovers()) {
        require(
            node,
            node.clean(new Cleanup(saga, 0L, Lane.BACKGROUND, false, false)).getFailure(),
            "its cleanup fails");
        tell(node, "dropped what had been staged");
      }
    }
  }

  private void tell(Node node, String what) {
    news.accept("node " + node.name() + ": " + what);
  }

  private static void require(Node node, @Nullable Failure failure, String what) {
    if (failure != null) {
      throw new Problem(
          "node "
              + node.name()
              + ": "
              + what
              + ": "
              + failure.getMessage()
              + ". Remove the cause, and run this command again");
    }
  }
}
