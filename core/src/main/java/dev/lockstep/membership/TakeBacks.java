package dev.lockstep.membership;

import static java.util.Objects.requireNonNull;

import dev.lockstep.cleanup.PendingCleanups;
import dev.lockstep.reason.Failures;
import dev.lockstep.history.Divergence;
import dev.lockstep.reason.Code;
import dev.lockstep.reason.Why;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Inspect;
import dev.lockstep.schemas.Inspected;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.TakeBack;
import dev.lockstep.schemas.TakenBack;
import dev.lockstep.schemas.Trace;
import dev.lockstep.schemas.TraceNoted;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.Joins;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.SagaView;
import dev.lockstep.state.Traces;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Rids a node of the change of a trial that was withdrawn. The node runs the undo script, and must
 * then have the schema that it had before, or that a member has. Otherwise it has diverged.
 *
 * <p>A canary that is a member does this while its saga keeps the commit slot. Any other node does
 * it as its first step in joining.
 */
public final class TakeBacks {
  private static final Duration LONGEST_PAUSE = Duration.ofSeconds(30);

  private final Decision decision;
  private final FleetView fleet;

  public TakeBacks(Decision decision) {
    this.decision = decision;
    this.fleet = decision.fleet;
  }

  /**
   * Whether the node may neither catch up nor be compared yet. Catching up is how it keeps a change
   * that the fleet has committed.
   */
  static boolean holdsUp(FleetView fleet, NodeView node) {
    Trace trace = node.trace();
    return trace != null
        && !trace.getForgotten()
        && fleet.sagaOf(trace).filter(SagaView::isCommitted).isEmpty();
  }

  /** Whether a member's trace is that of a saga which it is still in. */
  static boolean fitsMember(FleetView fleet, NodeView node) {
    Trace trace = node.trace();
    return trace == null
        || fleet
            .sagaOf(trace)
            .filter(saga -> !saga.hasEnded())
            .flatMap(saga -> saga.member(node.name()))
            .isPresent();
  }

  /** Returns whether a member has left. */
  public boolean advance() {
    boolean left = false;
    for (NodeView node : fleet.nodes()) {
      if (node.trace() != null
          && node.up()
          && (node.isMember() || node.isJoining())
          && holdsUp(fleet, node)) {
        boolean wasMember = node.isMember();
        advance(node, requireNonNull(node.trace()));
        left |= wasMember && !node.isMember();
      }
    }
    return left;
  }

  public void read(NodeView node, TakenBack taken) {
    if (taken.getLeftovers()) {
      new PendingCleanups(decision).noteLeftovers(node, taken.getSaga());
    }
    Trace trace = node.trace();
    Inspected schema = taken.getInspected();
    if (trace == null || trace.getCall() != schema.getCall() || trace.getAfter() != null) {
      return;
    }
    Failure failure = schema.getFailure();
    if (!node.isMember() && !node.isJoining()) {
      note(node, Traces.idle(trace));
    } else if (failure != null && failure.getCause() == Cause.SCRIPT && !forgets(node)) {
      boolean hasUndo =
          fleet.sagaOf(trace).filter(saga -> !saga.outline().getUndoDigest().isEmpty()).isPresent();
      diverge(
          node,
          hasUndo
              ? Code.UNDO_FAILED.with(
                  idOf(trace), Failures.describe(Failure.newBuilder(failure).setNode(null).build()))
              : Code.NO_UNDO.with(idOf(trace)));
    } else if (failure != null) {
      setBack(node, failure);
    } else if (forgets(node)) {
      note(node, Traces.idle(trace).setFailure(null).setForgotten(true));
    } else if (trace.getBefore() != null && JoinBarrier.matches(schema, trace.getBefore(), true)) {
      decision.record(new TraceNoted(node.name(), null));
    } else {
      compare(node, schema);
    }
  }

  /** A member's answer, which several canaries may await. */
  public void read(NodeView member, Inspected theirs) {
    for (NodeView node : fleet.nodes()) {
      Trace trace = node.trace();
      if (trace != null
          && trace.getCall() == theirs.getCall()
          && trace.getAsked().containsKey(member.name())) {
        judge(node, trace, member, theirs);
      }
    }
  }

  private void judge(NodeView node, Trace trace, NodeView member, Inspected theirs) {
    Inspected own = requireNonNull(trace.getAfter());
    Map<String, Long> rest = new TreeMap<>(trace.getAsked());
    rest.remove(member.name());
    if (!node.isMember() && !node.isJoining()) {
      note(node, Traces.idle(trace));
    } else if (theirs.getFailure() != null) {
      setBack(node, theirs.getFailure());
    } else if (JoinBarrier.matches(own, theirs, true)) {
      decision.record(new TraceNoted(node.name(), null));
    } else if (rest.isEmpty()) {
      diverge(node, Code.UNDONE_DIFFERS.with(idOf(trace)));
    } else {
      note(node, Trace.newBuilder(trace).setAsked(rest));
    }
  }

  private void advance(NodeView node, Trace trace) {
    SagaView saga = fleet.sagaOf(trace).orElse(null);
    if ((saga != null && saga.isUndecided()) || (node.isJoining() && isForAdoptionFirst(node))) {
      return;
    }
    if (Divergence.logIsBehind(fleet).isPresent()) {
      // The ledgers may show that the trial was approved. They are read only once no saga is
      // active.
      if (node.isMember()) {
        new Membership(decision).change(node, Standing.JOINING, null);
      }
    } else if (saga == null && !forgets(node)) {
      diverge(node, Code.TRIAL_UNKNOWN.with(idOf(trace)));
    } else if (saga != null
        && node.isMember()
        && trace.getFailure() != null
        && decision.isDue(saga.giveUpAt())) {
      decision.record(
          Code.UNDO_DELAYED
              .with(node.name())
              .because(Why.of(trace.getFailure()))
              .warning(saga.number()));
      new Membership(decision).change(node, Standing.JOINING, null);
    } else if (!isAwaited(trace) && decision.isDue(trace.getDueAt())) {
      send(node, trace, saga);
    }
  }

  /** The node may be about to announce itself again, or have a ledger that must be read. */
  private boolean isForAdoptionFirst(NodeView node) {
    return Joins.awaitsAnswer(node.join())
        || new Adoption(decision, node).hasSteps()
        || (Divergence.of(fleet, node) != null && !forgets(node));
  }

  private boolean isAwaited(Trace trace) {
    return trace.getCall() != Joins.UNSET
        && trace.getAsked().entrySet().stream()
            .allMatch(
                asked -> {
                  NodeView member = requireNonNull(fleet.node(asked.getKey()));
                  return member.up() && member.epoch() == asked.getValue();
                });
  }

  /**
   * Only for a person who has been told that the change is there. Equal schemas say nothing about
   * its rows.
   */
  private static boolean forgets(NodeView node) {
    return node.isJoining() && node.join().getAdopt() && requireNonNull(node.trace()).getShown();
  }

  private void send(NodeView node, Trace trace, @Nullable SagaView saga) {
    note(node, Traces.idle(trace).setCall(call()));
    TakeBack order =
        new TakeBack(
            saga == null ? Joins.UNSET : saga.number(),
            trace.getTrial().getUid(),
            trace.getVersion(),
            inspection(fleet, call()),
            forgets(node));
    if (saga == null || forgets(node) || saga.outline().getUndoDigest().isEmpty()) {
      decision.send(List.of(node.name()), order);
    } else {
      decision.sendWithWork(List.of(node.name()), List.of(), order, null);
    }
  }

  /**
   * Something other than the trial may have changed all the nodes meanwhile, such as a job that
   * makes partitions. A member of another major version of PostgreSQL could show too little.
   */
  private void compare(NodeView node, Inspected own) {
    Trace trace = requireNonNull(node.trace());
    List<NodeView> level =
        fleet.nodes().stream()
            .filter(
                other ->
                    other.isMember()
                        && other.trace() == null
                        && other.version() == node.version()
                        && other.announced() != null
                        && JoinBarrier.major(other).equals(JoinBarrier.major(node)))
            .toList();
    List<NodeView> asked =
        level.stream().filter(NodeView::up).limit(JoinBarrier.MEMBERS_ASKED).toList();
    if (level.isEmpty() && trace.getBefore() == null && node.isJoining()) {
      // It is from a backup, and can be compared only once it has caught up.
      note(node, Traces.idle(trace).setFailure(null).setForgotten(true));
    } else if (level.isEmpty()) {
      diverge(node, Code.UNDONE_DIFFERS.with(idOf(trace)));
    } else if (asked.isEmpty()) {
      setBack(
          node,
          Code.NODE_DOWN.with(level.get(0).reason()).failure(Cause.TRANSIENT, level.get(0).name()));
    } else {
      note(
          node,
          Traces.idle(trace)
              .setCall(call())
              .setAfter(own)
              .setAsked(asked.stream().collect(Collectors.toMap(NodeView::name, NodeView::epoch))));
      decision.send(asked.stream().map(NodeView::name).toList(), inspection(fleet, call()));
    }
  }

  /** The question whose answers before and after a trial must be equal. */
  public static Inspect inspection(FleetView fleet, long call) {
    return new Inspect(call, List.copyOf(fleet.ignore()), fleet.roles(), fleet.tenancy(), true);
  }

  /**
   * Negative, because an intake may put another question to the same members in the same decision.
   */
  private long call() {
    return Joins.UNSET - 1 - decision.callId();
  }

  private void setBack(NodeView node, Failure failure) {
    Trace trace = requireNonNull(node.trace());
    note(
        node,
        Traces.idle(trace)
            .setFailure(failure)
            .setAttempts(trace.getAttempts() + 1)
            .setDueAt(decision.now + Decision.pause(trace.getAttempts(), LONGEST_PAUSE)));
  }

  private void diverge(NodeView node, Why why) {
    Trace trace = requireNonNull(node.trace());
    note(node, Traces.idle(trace).setFailure(null).setAttempts(0).setShown(true));
    fleet
        .sagaOf(trace)
        .ifPresent(
            saga ->
                decision.record(
                    Code.CANARY_DIVERGED.with(node.name()).because(why).warning(saga.number())));
    new Membership(decision).change(node, Standing.DIVERGED, why);
  }

  private void note(NodeView node, Trace.Builder trace) {
    decision.record(new TraceNoted(node.name(), trace.build()));
  }

  private static String idOf(Trace trace) {
    return trace.getTrial().getId();
  }
}
