package dev.lockstep.membership;

import static java.util.Objects.requireNonNull;

import dev.lockstep.cleanup.PendingCleanups;
import dev.lockstep.history.Comparison;
import dev.lockstep.history.LedgerFit;
import dev.lockstep.input.Texts;
import dev.lockstep.reason.Code;
import dev.lockstep.reason.Failures;
import dev.lockstep.reason.Why;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Inspected;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.TakeBack;
import dev.lockstep.schemas.TakenBack;
import dev.lockstep.schemas.Trace;
import dev.lockstep.schemas.TraceNoted;
import dev.lockstep.scope.Faults;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.Outstanding;
import dev.lockstep.state.SagaView;
import dev.lockstep.state.TrialMarkers;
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
    Trace marker = node.trialMarker();
    return marker != null
        && !marker.getForgotten()
        && fleet.sagaOf(marker).filter(SagaView::isCommitted).isEmpty();
  }

  /** Whether a member's marker is that of a saga which it is still in. */
  static boolean fitsMember(FleetView fleet, NodeView node) {
    Trace marker = node.trialMarker();
    return marker == null
        || fleet
            .sagaOf(marker)
            .filter(saga -> !saga.hasEnded())
            .flatMap(saga -> saga.member(node.name()))
            .isPresent();
  }

  /** Returns whether a member has left. */
  public boolean advance() {
    boolean left = false;
    for (NodeView node : fleet.nodes()) {
      if (node.trialMarker() != null
          && node.up()
          && (node.isMember() || node.isJoining())
          && holdsUp(fleet, node)) {
        boolean wasMember = node.isMember();
        advance(node, requireNonNull(node.trialMarker()));
        left |= wasMember && !node.isMember();
      }
    }
    return left;
  }

  public void read(NodeView node, TakenBack taken) {
    if (taken.getLeftovers()) {
      new PendingCleanups(decision).noteLeftovers(node, taken.getSaga());
    }
    Trace marker = node.trialMarker();
    Inspected schema = taken.getInspected();
    if (marker == null
        || !Outstanding.of(marker).isAnsweredBy(schema.getCall())
        || marker.getAfter() != null) {
      return;
    }
    Failure failure = schema.getFailure();
    if (!node.isMember() && !node.isJoining()) {
      note(node, TrialMarkers.idle(marker));
    } else if (failure != null && failure.getCause() == Cause.SCRIPT && !forgets(node)) {
      boolean hasUndo =
          fleet
              .sagaOf(marker)
              .filter(saga -> !saga.outline().getUndoDigest().isEmpty())
              .isPresent();
      diverge(
          node,
          hasUndo
              ? Code.UNDO_FAILED.with(
                  idOf(marker),
                  Failures.describe(Failure.newBuilder(failure).setNode(null).build()))
              : Code.NO_UNDO.with(idOf(marker)));
    } else if (failure != null) {
      setBack(node, failure);
    } else if (forgets(node)) {
      note(node, TrialMarkers.idle(marker).setFailure(null).setForgotten(true));
    } else if (marker.getTrial().getByTenant()) {
      Faults faults = new Faults(taken.getFaults());
      fleet
          .sagaOf(marker)
          .ifPresent(
              saga ->
                  faults
                      .first()
                      .ifPresent(
                          first ->
                              decision.record(
                                  Code.TENANTS_NOT_LEVEL
                                      .with(node.name(), Texts.count(faults.count(), "tenant"))
                                      .because(Why.of(first))
                                      .warning(saga.number()))));
      decision.record(new TraceNoted(node.name(), null));
    } else if (marker.getBefore() != null
        && Comparison.areAlike(schema, marker.getBefore(), true)) {
      decision.record(new TraceNoted(node.name(), null));
    } else {
      compare(node, schema);
    }
  }

  /** A member's answer, which several canaries may await. */
  public void read(NodeView member, Inspected theirs) {
    for (NodeView node : fleet.nodes()) {
      Trace marker = node.trialMarker();
      if (marker != null
          && Outstanding.of(marker).isAnsweredBy(theirs.getCall())
          && marker.getAsked().containsKey(member.name())) {
        judge(node, marker, member, theirs);
      }
    }
  }

  private void judge(NodeView node, Trace marker, NodeView member, Inspected theirs) {
    Inspected own = requireNonNull(marker.getAfter());
    Map<String, Long> rest = new TreeMap<>(marker.getAsked());
    rest.remove(member.name());
    if (!node.isMember() && !node.isJoining()) {
      note(node, TrialMarkers.idle(marker));
    } else if (theirs.getFailure() != null) {
      setBack(node, theirs.getFailure());
    } else if (Comparison.areAlike(own, theirs, true)) {
      decision.record(new TraceNoted(node.name(), null));
    } else if (rest.isEmpty()) {
      diverge(node, Code.UNDONE_DIFFERS.with(idOf(marker)));
    } else {
      note(node, Trace.newBuilder(marker).setAsked(rest));
    }
  }

  private void advance(NodeView node, Trace marker) {
    SagaView saga = fleet.sagaOf(marker).orElse(null);
    if ((saga != null && saga.isUndecided()) || (node.isJoining() && isForAdoptionFirst(node))) {
      return;
    }
    if (LedgerFit.logIsBehind(fleet).isPresent()) {
      // The ledgers may show that the trial was approved. They are read only once no saga is
      // active.
      if (node.isMember()) {
        new Membership(decision).change(node, Standing.JOINING, null);
      }
    } else if (saga == null && !forgets(node)) {
      diverge(node, Code.TRIAL_UNKNOWN.with(idOf(marker)));
    } else if (saga != null
        && node.isMember()
        && marker.getFailure() != null
        && decision.isDue(saga.giveUpAt())) {
      decision.record(
          Code.UNDO_DELAYED
              .with(node.name())
              .because(Why.of(marker.getFailure()))
              .warning(saga.number()));
      new Membership(decision).change(node, Standing.JOINING, null);
    } else if (!isAwaited(marker) && decision.isDue(Outstanding.of(marker).dueAt())) {
      send(node, marker, saga);
    }
  }

  /** The node may be about to announce itself again, or have a ledger that must be read. */
  private boolean isForAdoptionFirst(NodeView node) {
    return node.joinOrder().isOut()
        || new Adoption(decision, node).hasSteps()
        || (LedgerFit.objection(fleet, node) != null && !forgets(node));
  }

  private boolean isAwaited(Trace marker) {
    return Outstanding.of(marker).isOut()
        && marker.getAsked().entrySet().stream()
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
    return node.isJoining()
        && node.join().getAdopt()
        && requireNonNull(node.trialMarker()).getShown();
  }

  private void send(NodeView node, Trace marker, @Nullable SagaView saga) {
    note(node, Outstanding.of(marker).withdrawn().sent(call()).in(marker));
    TakeBack order =
        new TakeBack(
            saga == null ? Outstanding.UNSET : saga.number(),
            marker.getTrial().getUid(),
            marker.getVersion(),
            Comparison.question(fleet, call(), List.of(), true),
            forgets(node),
            marker.getTrial().getByTenant());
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
    Trace marker = requireNonNull(node.trialMarker());
    List<NodeView> level =
        fleet.nodes().stream()
            .filter(
                other ->
                    other.isMember()
                        && other.trialMarker() == null
                        && other.version() == node.version()
                        && other.announced() != null
                        && Comparison.haveOneMajor(node, other))
            .toList();
    List<NodeView> asked = Comparison.witnesses(level, node);
    if (level.isEmpty() && marker.getBefore() == null && node.isJoining()) {
      // It is from a backup, and can be compared only once it has caught up.
      note(node, TrialMarkers.idle(marker).setFailure(null).setForgotten(true));
    } else if (level.isEmpty()) {
      diverge(node, Code.UNDONE_DIFFERS.with(idOf(marker)));
    } else if (asked.isEmpty()) {
      setBack(
          node,
          Code.NODE_DOWN.with(level.get(0).reason()).failure(Cause.TRANSIENT, level.get(0).name()));
    } else {
      note(
          node,
          Outstanding.of(marker)
              .withdrawn()
              .sent(call())
              .in(marker)
              .setAfter(own)
              .setAsked(asked.stream().collect(Collectors.toMap(NodeView::name, NodeView::epoch))));
      decision.send(
          asked.stream().map(NodeView::name).toList(),
          Comparison.question(fleet, call(), List.of(), true));
    }
  }

  /**
   * Negative, because a join window may put another question to the same members in the same
   * decision.
   */
  private long call() {
    return Outstanding.UNSET - 1 - decision.callId();
  }

  private void setBack(NodeView node, Failure failure) {
    Trace marker = requireNonNull(node.trialMarker());
    note(node, Outstanding.of(marker).failed(failure, decision.now, LONGEST_PAUSE).in(marker));
  }

  private void diverge(NodeView node, Why why) {
    Trace marker = requireNonNull(node.trialMarker());
    note(node, Outstanding.NONE.in(marker).setShown(true));
    fleet
        .sagaOf(marker)
        .ifPresent(
            saga ->
                decision.record(
                    Code.CANARY_DIVERGED.with(node.name()).because(why).warning(saga.number())));
    new Membership(decision).change(node, Standing.DIVERGED, why);
  }

  private void note(NodeView node, Trace.Builder marker) {
    decision.record(new TraceNoted(node.name(), marker.build()));
  }

  private static String idOf(Trace marker) {
    return marker.getTrial().getId();
  }
}
