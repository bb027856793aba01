package dev.lockstep.fleet;

import dev.lockstep.cleanup.PendingCleanups;
import dev.lockstep.events.Failures;
import dev.lockstep.history.Divergence;
import dev.lockstep.history.Migrations;
import dev.lockstep.membership.JoinBarrier;
import dev.lockstep.membership.Joining;
import dev.lockstep.membership.NodeRequests;
import dev.lockstep.membership.Seats;
import dev.lockstep.saga.Cancellation;
import dev.lockstep.saga.CompensatingPhase;
import dev.lockstep.saga.Members;
import dev.lockstep.saga.PreparingPhase;
import dev.lockstep.saga.SagaDecider;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.SagaDequeued;
import dev.lockstep.schemas.SagaQueued;
import dev.lockstep.schemas.SagaStarted;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.WarningRaised;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.SagaView;
import java.util.List;
import java.util.Optional;

/** Starts each saga in its turn, and lets the nodes' affairs go on between them. */
final class SagaQueue {
  private final Decision decision;
  private final FleetView fleet;

  SagaQueue(Decision decision) {
    this.decision = decision;
    this.fleet = decision.fleet;
  }

  void advance() {
    while (!fleet.schedule().isEmpty() && decision.isDue(fleet.schedule().get(0).getAt())) {
      decision.record(new SagaQueued(fleet.schedule().get(0).getSaga()));
    }
    do {
      new Seats(decision).seatSuccessors();
      new NodeRequests(decision).letLeave();
      new PendingCleanups(decision).collect();
      new Joining(decision).advance();
    } while (advanceActive() || startNext());
  }

  /** Returns true as soon as one has ended, or has made debts by aborting. */
  private boolean advanceActive() {
    for (SagaView saga : fleet.activeSagas()) {
      boolean wasCompensating = saga.phase() == Phase.COMPENSATING;
      new SagaDecider(decision, saga).advance();
      if (saga.hasEnded() || (!wasCompensating && saga.phase() == Phase.COMPENSATING)) {
        return true;
      }
    }
    return false;
  }

  /** Returns whether it has taken a saga from the queue. */
  private boolean startNext() {
    if (!fleet.activeSagas().isEmpty()) {
      return false;
    }
    boolean promised = !fleet.promised().isEmpty();
    if ((!promised && new JoinBarrier(decision).holdQueue()) || fleet.firstQueued().isEmpty()) {
      return false;
    }
    SagaView saga = fleet.firstQueued().orElseThrow();
    decision.record(new SagaDequeued(saga.number()));
    if (promised) {
      // The workers may have begun already, so nothing is asked, and nothing comes before the
      // round.
      begin(saga);
      new PreparingPhase(decision, saga).openRound(fleet.openedAt());
      return false;
    }
    if (saga.phase() == Phase.QUEUED) {
      start(saga);
    }
    return true;
  }

  private void start(SagaView saga) {
    if (saga.cancelWanted()) {
      new Cancellation(decision, saga).request();
    } else {
      obstacle(saga.outline())
          .ifPresentOrElse(new CompensatingPhase(decision, saga)::abort, () -> begin(saga));
    }
  }

  private Optional<Failure> obstacle(Outline outline) {
    String after = outline.getAfter();
    SagaView predecessor = after == null ? null : fleet.saga(after);
    if (after != null && (predecessor == null || predecessor.phase() != Phase.COMMITTED)) {
      String why = predecessor == null ? "is unknown" : "did not commit";
      return Optional.of(
          Failures.of(Cause.SCRIPT, null, "it comes after " + after + ", which " + why));
    }
    return Divergence.logIsBehind(fleet)
        .or(() -> outline.getOptions().getRequireAll() ? Members.absentee(fleet) : Optional.empty())
        .or(
            () ->
                Optional.ofNullable(new Migrations(decision).lateness(outline))
                    .map(late -> Failures.of(Cause.SCRIPT, null, late)))
        .or(
            () ->
                fleet.nodes().stream().anyMatch(NodeView::isMember)
                    ? Optional.empty()
                    : Optional.of(Members.noMember(fleet.nodes().get(0))));
  }

  private void begin(SagaView saga) {
    List<String> members =
        fleet.nodes().stream().filter(NodeView::isMember).map(NodeView::name).toList();
    decision.record(new SagaStarted(saga.number(), fleet.version() + 1, members));
    fleet.nodes().stream()
        .filter(node -> !node.isMember() && node.standing() != Standing.REMOVED)
        .forEach(node -> decision.record(new WarningRaised(saga.number(), Members.leftOut(node))));
  }
}
