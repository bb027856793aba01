package dev.lockstep.fleet;

import dev.lockstep.cleanup.PendingCleanups;
import dev.lockstep.history.LedgerFit;
import dev.lockstep.history.Migrations;
import dev.lockstep.membership.JoinWindow;
import dev.lockstep.membership.Joining;
import dev.lockstep.membership.NodeRequests;
import dev.lockstep.membership.Seats;
import dev.lockstep.membership.TakeBacks;
import dev.lockstep.reason.Code;
import dev.lockstep.saga.Cancellation;
import dev.lockstep.saga.CompensatingPhase;
import dev.lockstep.saga.Members;
import dev.lockstep.saga.PreparingPhase;
import dev.lockstep.saga.SagaDecider;
import dev.lockstep.saga.Turns;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.FaultsNoted;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.SagaDequeued;
import dev.lockstep.schemas.SagaMadeUrgent;
import dev.lockstep.schemas.SagaQueued;
import dev.lockstep.schemas.SagaStarted;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.WaveFailed;
import dev.lockstep.schemas.WaveNoted;
import dev.lockstep.scope.Share;
import dev.lockstep.scope.Waves;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.SagaStage;
import dev.lockstep.state.SagaView;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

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
    boolean memberLeft;
    do {
      if (fleet.queuedRounds().isEmpty()) {
        fleet.urgentWanted().forEach(saga -> decision.record(new SagaMadeUrgent(saga)));
      }
      new Seats(decision).seatSuccessors();
      new NodeRequests(decision).letLeave();
      new PendingCleanups(decision).collect();
      memberLeft = new TakeBacks(decision).advance();
      new Joining(decision).advance();
    } while (memberLeft || advanceActive() || startNext());
  }

  /**
   * Returns true as soon as one has ended, has given up on some targets, or has made debts that are
   * yet to be collected.
   */
  private boolean advanceActive() {
    for (SagaView saga : fleet.activeSagas()) {
      boolean wasCleaning = isCleaning(saga);
      int before = decision.facts().size();
      new SagaDecider(decision, saga).advance();
      if (saga.hasEnded()
          || (!wasCleaning && isCleaning(saga))
          || decision.facts().stream()
              .skip(before)
              .anyMatch(fact -> fact instanceof FaultsNoted || fact instanceof WaveFailed)) {
        return true;
      }
    }
    return false;
  }

  private static boolean isCleaning(SagaView saga) {
    return saga.is(SagaStage.COMPENSATING)
        || (saga.upkeepCancelled()
            && !saga.hasMember(part -> part.progress() == Progress.SWEEPING));
  }

  /** Returns whether it has taken a saga from a queue. */
  private boolean startNext() {
    if (!fleet.queuedRounds().isEmpty()) {
      if (!fleet.activeSagas().isEmpty()) {
        return false;
      }
      openQueuedRound(fleet.firstQueued().orElseThrow());
      return true;
    }
    Optional<SagaView> next = fleet.urgentQueue().stream().filter(this::hasItsTurn).findFirst();
    if (next.isPresent()) {
      new JoinWindow(decision).close();
    } else if (!fleet.activeSagas().isEmpty() || !new JoinWindow(decision).holdQueue()) {
      next = fleet.firstQueued().filter(saga -> saga.hasEnded() || hasItsTurn(saga));
    }
    next.ifPresent(this::start);
    return next.isPresent();
  }

  private boolean hasItsTurn(SagaView saga) {
    return Turns.waitingFor(fleet, saga).isEmpty();
  }

  /**
   * The workers may have begun already, so nothing is asked, and nothing comes before the round.
   */
  private void openQueuedRound(SagaView saga) {
    decision.record(new SagaDequeued(saga.number()));
    begin(saga);
    new PreparingPhase(decision, saga).openRound(fleet.openedAt());
  }

  /** One that was cancelled in the plain queue has kept its place until now. */
  private void start(SagaView saga) {
    decision.record(new SagaDequeued(saga.number()));
    if (saga.hasEnded()) {
      return;
    }
    if (saga.cancelWanted()) {
      new Cancellation(decision, saga).request();
    } else {
      obstacle(saga.outline())
          .ifPresentOrElse(new CompensatingPhase(decision, saga)::abort, () -> begin(saga));
    }
  }

  private Optional<Failure> obstacle(Outline outline) {
    for (String after :
        Stream.concat(Stream.ofNullable(outline.getAfter()), outline.getAlsoAfter().stream())
            .toList()) {
      SagaView predecessor = fleet.saga(after);
      if (predecessor == null || !predecessor.is(SagaStage.COMMITTED)) {
        return Optional.of(
            (predecessor == null ? Code.AFTER_UNKNOWN : Code.AFTER_UNCOMMITTED)
                .with(after)
                .failure(Cause.SCRIPT, null));
      }
    }
    return LedgerFit.logIsBehind(fleet)
        .or(() -> outline.getOptions().getRequireAll() ? Members.absentee(fleet) : Optional.empty())
        .or(
            () ->
                Members.unfitCanaries(fleet, outline.getOptions())
                    .map(why -> why.failure(Cause.SCRIPT, null)))
        .or(
            () ->
                new Migrations(decision)
                    .lateness(outline)
                    .map(late -> late.failure(Cause.SCRIPT, null)))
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
    if (saga.options().getCanary().stream().anyMatch(Share::isMeant)) {
      decision.record(new WaveNoted(saga.number(), Waves.first(saga.options(), members)));
    }
    fleet.nodes().stream()
        .filter(node -> !node.isMember() && node.standing() != Standing.REMOVED)
        .forEach(node -> decision.record(Members.leftOut(node).warning(saga.number())));
  }
}
