package dev.lockstep.fleet;

import dev.lockstep.cleanup.PendingCleanups;
import dev.lockstep.log.Cases;
import dev.lockstep.membership.Adoption;
import dev.lockstep.membership.JoinWindow;
import dev.lockstep.membership.Joining;
import dev.lockstep.membership.Membership;
import dev.lockstep.membership.Seats;
import dev.lockstep.membership.StrandedVotes;
import dev.lockstep.membership.TakeBacks;
import dev.lockstep.membership.TenantRequests;
import dev.lockstep.round.Tally;
import dev.lockstep.saga.BackfillPhase;
import dev.lockstep.saga.Cancellation;
import dev.lockstep.saga.CommittingPhase;
import dev.lockstep.saga.PreparingPhase;
import dev.lockstep.saga.StagingPhase;
import dev.lockstep.saga.SweepingPhase;
import dev.lockstep.saga.TrialPhase;
import dev.lockstep.schemas.Advanced;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.CameBack;
import dev.lockstep.schemas.Cancelled;
import dev.lockstep.schemas.Claim;
import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Consulted;
import dev.lockstep.schemas.Dismissed;
import dev.lockstep.schemas.Inspected;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Overtaken;
import dev.lockstep.schemas.Recited;
import dev.lockstep.schemas.Rehearsed;
import dev.lockstep.schemas.Released;
import dev.lockstep.schemas.RerunFailed;
import dev.lockstep.schemas.RivalConfirmed;
import dev.lockstep.schemas.Staged;
import dev.lockstep.schemas.TakenBack;
import dev.lockstep.schemas.TenantChanged;
import dev.lockstep.schemas.Timeout;
import dev.lockstep.schemas.Tried;
import dev.lockstep.schemas.Unseated;
import dev.lockstep.schemas.VotedNo;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.schemas.WentDown;
import dev.lockstep.schemas.Withdrew;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaView;
import java.util.Optional;
import java.util.function.BiConsumer;

/**
 * Hands one outcome to whatever it concerns. A worker's report counts only if it comes from its
 * node's seat.
 */
final class OutcomeRouter {
  private final Decision decision;
  private final FleetView fleet;
  private final Outcome outcome;
  private final long offset;

  OutcomeRouter(Decision decision, Outcome outcome, long offset) {
    this.decision = decision;
    this.fleet = decision.fleet;
    this.outcome = outcome;
    this.offset = offset;
  }

  void route() {
    if (fleet.awaitsVotes()) {
      tally(fleet.slotHolder().orElseThrow());
    }
    Cases.dispatch(outcome.getEvent(), this);
  }

  void on(Announced event) {
    node().ifPresent(node -> new Seats(decision).claim(node, new Claim(offset, event)));
  }

  void on(WentDown event) {
    node().ifPresent(node -> new Membership(decision).lose(node, event));
  }

  void on(CameBack event) {
    node().ifPresent(node -> new Membership(decision).regain(node, event));
  }

  void on(RivalConfirmed event) {
    node().ifPresent(node -> new Seats(decision).confirm(node, event.getEpoch()));
  }

  void on(Recited event) {
    seated().ifPresent(node -> new Adoption(decision, node).read(event));
  }

  void on(Consulted event) {
    seated().ifPresent(node -> new StrandedVotes(decision).read(node.name(), event));
  }

  void on(Advanced event) {
    seated().ifPresent(node -> new Joining(decision).read(node, event));
  }

  void on(Inspected event) {
    seated().ifPresent(node -> new JoinWindow(decision).read(node, event));
    seated().ifPresent(node -> new TakeBacks(decision).read(node, event));
  }

  void on(TenantChanged event) {
    seated().ifPresent(node -> new TenantRequests(decision).read(node, event));
  }

  void on(Staged event) {
    toSaga(event.getSaga(), (saga, part) -> new StagingPhase(decision, saga).read(part, event));
    toSaga(
        event.getSaga(),
        (saga, part) -> new BackfillPhase(decision, saga).count(part, event.getBackfill()));
    seated().ifPresent(node -> new PendingCleanups(decision).noteStaged(node, event.getSaga()));
  }

  void on(VotedNo event) {
    toSaga(
        event.getRound().getSaga(), (saga, part) -> new PreparingPhase(decision, saga).read(event));
  }

  void on(Rehearsed event) {
    toSaga(
        event.getRound().getSaga(),
        (saga, part) -> new PreparingPhase(decision, saga).read(part, event));
  }

  void on(Released event) {
    toSaga(
        event.getRound().getSaga(),
        (saga, part) -> new PreparingPhase(decision, saga).read(part, event));
  }

  void on(Committed event) {
    toSaga(event.getSaga(), (saga, part) -> new CommittingPhase(decision, saga).read(part, event));
  }

  void on(RerunFailed event) {
    toSaga(event.getSaga(), (saga, part) -> new CommittingPhase(decision, saga).read(part, event));
    toSaga(event.getSaga(), (saga, part) -> new TrialPhase(decision, saga).read(part, event));
  }

  void on(Tried event) {
    toSaga(
        event.getCommitted().getSaga(),
        (saga, part) -> new TrialPhase(decision, saga).read(part, event));
  }

  void on(TakenBack event) {
    seated().ifPresent(node -> new TakeBacks(decision).read(node, event));
  }

  void on(Cleaned event) {
    toSaga(
        event.getSaga(),
        (saga, part) -> new BackfillPhase(decision, saga).count(part, event.getBackfill()));
    toSaga(event.getSaga(), (saga, part) -> new StagingPhase(decision, saga).read(part, event));
    toSaga(event.getSaga(), (saga, part) -> new SweepingPhase(decision, saga).read(part, event));
    seated().ifPresent(node -> new PendingCleanups(decision).read(node, event));
  }

  void on(Cancelled event) {
    fleet.active(event.getSaga()).ifPresent(saga -> new Cancellation(decision, saga).takeEffect());
  }

  /** It only wakes the decider. */
  void on(Timeout event) {}

  /** This and the rest matter only to the tally. */
  void on(VotedYes event) {}

  void on(Withdrew event) {}

  void on(Dismissed event) {}

  void on(Unseated event) {}

  void on(Overtaken event) {}

  private void tally(SagaView holder) {
    Tally.Bearing bearing = fleet.judge(holder, outcome);
    if (bearing == Tally.Bearing.VOTE) {
      new PreparingPhase(decision, holder).count(outcome.getNode(), (VotedYes) outcome.getEvent());
      if (holder.isCommitted()) {
        new Membership(decision).setBehind(holder);
        new QueuedRounds(decision).extend(holder);
      }
    } else if (bearing != Tally.Bearing.CONFIRMATION) {
      if (bearing == Tally.Bearing.END) {
        new PreparingPhase(decision, holder).release(outcome);
      }
      new QueuedRounds(decision).disturb();
    }
  }

  private Optional<NodeView> node() {
    return Optional.ofNullable(fleet.node(outcome.getNode()));
  }

  private Optional<NodeView> seated() {
    return node().filter(node -> node.isFromSeat(outcome));
  }

  private void toSaga(long number, BiConsumer<SagaView, Participant> reader) {
    fleet
        .active(number)
        .ifPresent(
            saga ->
                seated()
                    .flatMap(node -> saga.member(node.name()))
                    .ifPresent(part -> reader.accept(saga, part)));
  }
}
