package dev.lockstep.tasks;

import dev.lockstep.input.Problem;
import dev.lockstep.node.Job;
import dev.lockstep.node.Task;
import dev.lockstep.plan.Plans;
import dev.lockstep.schemas.Advanced;
import dev.lockstep.schemas.CatchUp;
import dev.lockstep.schemas.Change;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Overlap;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Scope;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.schemas.Work;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One slice of a catch-up: the node stages, commits and sweeps decided versions by itself. */
public final class CatchUpSlice {
  /** After this long it reports, so that its progress shows and a pause takes effect. */
  private static final long SLICE = Duration.ofSeconds(1).toNanos();

  /** The fleet's changes, in rising order. */
  public interface Source extends AutoCloseable {
    /** Throws a {@link Problem} if the log does not give it. */
    Change version(long version);

    @Override
    void close();
  }

  private final NodeTasks node;
  private final Neighbours neighbours;
  private final CatchUp order;
  private final Source changes;
  private final List<Long> leftovers = new ArrayList<>();

  /** The sagas whose objects were on the node as the slice began. */
  private List<Long> found = List.of();

  CatchUpSlice(NodeTasks node, Neighbours neighbours, CatchUp order, Source changes) {
    this.node = node;
    this.neighbours = neighbours;
    this.order = order;
    this.changes = changes;
  }

  Advanced run(long from) throws SQLException, InterruptedException {
    long version = from;
    long newestTable = node.newestTable();
    if (order.getNewestTable() >= 0 && newestTable > order.getNewestTable()) {
      return Advanced.newBuilder()
          .setCall(order.getCall())
          .setVersion(from)
          .setFailure(
              node.failure(
                  "it has got new tables since its catch-up failed, so nothing is replayed over them; if you have loaded a dump,"
                      + " run node add with --adopt, and if you have mended the cause, run node resume"))
          .setLeftovers(leftovers)
          .setNewestTable(order.getNewestTable())
          .build();
    }
    found = node.cleanup().leftovers();
    long began = System.nanoTime();
    Failure failure = null;
    while (failure == null
        && version < order.getUpTo()
        && !node.isInterrupted()
        && (version == from || System.nanoTime() - began < SLICE)) {
      failure = apply(version + 1);
      version += failure == null ? 1 : 0;
    }
    // A dump may be loading already, so the earlier look counts unless a version has run since.
    return Advanced.newBuilder()
        .setCall(order.getCall())
        .setVersion(version)
        .setFailure(failure)
        .setLeftovers(leftovers)
        .setNewestTable(failure == null ? -1 : version == from ? newestTable : node.newestTable())
        .build();
  }

  private @Nullable Failure apply(long version) throws SQLException, InterruptedException {
    Change change;
    try {
      change = changes.version(version);
    } catch (Problem e) {
      return node.failure(String.valueOf(e.getMessage()));
    }
    Failure failure = apply(change);
    if (failure != null) {
      failure.setMessage(
          "version " + version + " (" + change.getWork().getId() + "): " + failure.getMessage());
    }
    return failure;
  }

  private @Nullable Failure apply(Change change) throws SQLException, InterruptedException {
    if (change.getRecovered()) {
      return node.failure(
          "no ledger has its script, because that spells a password out or an earlier release has run it. Apply what this node lacks by hand, and run node add with --adopt --as-is;"
              + " or, if it has no rows of its own, load a dump of a member and give --adopt");
    }
    Plan plan = change.getWork().getPlan();
    // A table may be big here that was small on the members.
    Work work =
        Plans.has(plan, Treatment.ONLINE)
            ? Work.newBuilder(change.getWork()).setStagedOnline(true).build()
            : change.getWork();
    boolean doneHere =
        plan.getScope() != Scope.DATABASE
            && (order.getShared() >= change.getVersion()
                || neighbours.haveApplied(change.getVersion()));
    Optional<String> doubt =
        plan.getScope() == Scope.DATABASE || doneHere ? Optional.empty() : neighbours.doubt();
    if (doubt.isPresent()) {
      return node.failure(
          "it changes the instance, and Lockstep cannot tell whether another node here has run it already, because "
              + doubt.get()
              + ". Let this node's role connect there and read lockstep.applied;"
              + " or, if that database was never a node of this fleet, run node resume with --ignore database:NAME");
    }
    if (doneHere && plan.getScope() == Scope.MIXED) {
      return node.failure(
          "it mixes statements about the instance, which another node here has run already, with others;"
              + " restore this node from a dump of a member and add it with --adopt, or give it an instance of its own");
    }
    // A recovered saga has a negative number, which no name could hold.
    Job job =
        Job.decided(Math.abs(change.getSaga()), change.getVersion(), work, doneHere)
            .with(new Overlap(!found.isEmpty(), 0L, 0L));
    Optional<String> objection = node.beforeCatchUp(job);
    if (objection.isPresent()) {
      return node.failure(objection.get());
    }
    boolean stages = Plans.stages(work) && !doneHere;
    // The node may have staged it as a member, before versions that have passed it since.
    Failure failure = found.contains(job.saga()) ? node.cleanup().dropLeftovers(job.saga()) : null;
    if (failure == null) {
      failure = found.contains(job.saga()) ? node.applyAlone(job) : node.applyAlonePatiently(job);
    }
    boolean clean =
        failure == null
            ? doneHere
                || !Plans.hasWorkAfterCommit(work)
                || node.cleanup().on(new Task.Sweeping(job)).getFailure() == null
            : !stages;
    if (!clean) {
      leftovers.add(job.saga());
    }
    return failure;
  }
}
