package dev.lockstep.saga;

import dev.lockstep.cleanup.PendingCleanups;
import dev.lockstep.history.LedgerFit;
import dev.lockstep.reason.Code;
import dev.lockstep.schemas.BystandersChosen;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.Release;
import dev.lockstep.schemas.SagaHeld;
import dev.lockstep.schemas.Scope;
import dev.lockstep.schemas.Standing;
import dev.lockstep.scope.Waves;
import dev.lockstep.state.Decision;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.Outstanding;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaStage;
import dev.lockstep.state.SagaView;
import java.util.List;
import java.util.Optional;

/**
 * Takes a saga that has started from one phase to the next, and tells it of changes among its
 * members.
 */
public final class SagaDecider extends PhaseDecider {
  public SagaDecider(Decision decision, SagaView saga) {
    super(decision, saga);
  }

  /** Does whatever has become possible, and asks for a timeout where only time is lacking. */
  public void advance() {
    switch (saga.stage()) {
      case ATTEMPTING -> {
        if (saga.awaitsConsent()) {
          decision.record(new SagaHeld(number));
        } else if (!saga.isPaused()) {
          attempt();
        }
      }
      case TRYING, ON_TRIAL -> new TrialPhase(decision, saga).advance();
      case COMMITTING -> new CommittingPhase(decision, saga).advance();
      case COMPENSATING -> new CompensatingPhase(decision, saga).advance();
      case QUEUED, VOTING, HELD, COMMITTED, ABORTED, REHEARSED -> {}
    }
  }

  /** Tells a node's new worker what is outstanding. */
  public void welcome(NodeView node) {
    Participant part = saga.member(node.name()).orElse(null);
    if (part == null) {
      return;
    }
    if (saga.is(SagaStage.COMMITTING)) {
      new CommittingPhase(decision, saga).welcome(node, part);
    } else if (part.progress() == Progress.TRYING || part.progress() == Progress.TRIAL) {
      new TrialPhase(decision, saga).welcome(node, part);
    } else if (part.progress() == Progress.STAGING) {
      move(part, Progress.WAITING);
    } else if (part.progress() == Progress.RELEASING) {
      decision.send(List.of(node.name()), new Release(round()));
    }
  }

  /** Goes on without a node that is no member any more. No round is open. */
  public void leaveOut(NodeView node) {
    Participant part = saga.part(node.name());
    if (part == null
        || saga.is(SagaStage.COMPENSATING)
        || !(part.takesPart() || (part.hasFailed() && saga.isUndecided()))) {
      return;
    }
    Optional<Failure> absentee =
        saga.options().getRequireAll() ? Members.absentee(fleet) : Optional.empty();
    if (saga.isUndecided() && node.standing() == Standing.DIVERGED) {
      // Nobody asked for this, and the fleet may not be what the submitter took it for.
      abort(
          Code.NODE_DIVERGED
              .with()
              .because(node.whyDiverged())
              .failure(Cause.TRANSIENT, node.name()));
    } else if (saga.isUndecided() && LedgerFit.isAhead(fleet, node)) {
      abort(LedgerFit.logIsBehind(fleet).orElseThrow());
    } else if (saga.isUndecided() && absentee.isPresent()) {
      abort(absentee.get());
    } else if (saga.isUndecided()
        && saga.hasCanaries()
        && !saga.wasTried()
        && Waves.reaches(saga.wave(), node.name())) {
      abort(Members.absentCanary(node).failure(Cause.SCRIPT, node.name()));
    } else if ((part.progress() == Progress.SWEEPING || part.progress() == Progress.CLEANING)
        && node.version() >= saga.version()) {
      new SweepingPhase(decision, saga).leaveOwing(part);
    } else if (part.progress() != Progress.COMMITTED || node.version() < saga.version()) {
      if (part.touched()) {
        new PendingCleanups(decision).owe(List.of(node.name()), number, 0);
      }
      warn(
          node.hasTrialOf(saga) && saga.isUndecided()
              ? Code.CANARY_LEFT.with(node.name())
              : Members.leftOut(node));
      move(part, Progress.LEFT);
      if (saga.isUndecided() && members().isEmpty()) {
        abort(Members.noMember(node));
      }
    }
  }

  /**
   * Stages or opens a round, once it is the saga's turn and every member is up and holds no vote.
   */
  private void attempt() {
    List<NodeView> members =
        saga.parts().stream().filter(Participant::takesPart).map(fleet::nodeOf).toList();
    NodeView down = members.stream().filter(node -> !node.up()).findFirst().orElse(null);
    if (down != null) {
      retries().waitFor(Code.NODE_DOWN.with(down.reason()).failure(Cause.TRANSIENT, down.name()));
      return;
    }
    if (!decision.isDue(saga.retryAt())) {
      return;
    }
    List<String> unconfirmed = members(Progress.RELEASING);
    if (!unconfirmed.isEmpty() && saga.setback() == null) {
      // The round has only shown that it must stage, which is no setback.
      return;
    }
    if (!unconfirmed.isEmpty()) {
      retries()
          .waitFor(Code.RELEASE_UNCONFIRMED.with().failure(Cause.TRANSIENT, unconfirmed.get(0)));
      return;
    }
    if (outline.getScope() != Scope.DATABASE && !chooseBystanders(members)) {
      return;
    }
    retries().noteWork();
    if (Turns.waitingFor(fleet, saga).isPresent() || !new StagingPhase(decision, saga).advance()) {
      return;
    }
    // What an earlier saga has left should be gone before the next one runs, unless that is urgent.
    // Its own cleanup would drop what its vote needs.
    if (members.stream()
        .flatMap(node -> node.debts().stream())
        .anyMatch(
            debt ->
                (!saga.isUrgent() || debt.getSaga() == number) && Outstanding.of(debt).isOut())) {
      return;
    }
    if (saga.options().getHold() && !saga.approved()) {
      move(members(), Progress.READY);
      decision.record(new SagaHeld(number));
    } else if (voters().isEmpty()) {
      new LeavingOut(decision, saga).giveUp(Code.WAVE_EMPTY.with().failure(Cause.SCRIPT, null));
    } else {
      new PreparingPhase(decision, saga).openRound(Math.max(decision.now, fleet.openedAt() + 1));
    }
  }

  /** Returns false if the plan cannot run on these servers, and the saga has aborted. */
  private boolean chooseBystanders(List<NodeView> members) {
    List<String> bystanders = Members.bystanders(members);
    if (outline.getScope() == Scope.MIXED && !bystanders.isEmpty()) {
      Failure failure =
          Code.MIXED_ON_A_SHARED_SERVER.with(bystanders.get(0)).failure(Cause.SCRIPT, null);
      failure.setLine(outline.getMixedAt());
      abort(failure);
      return false;
    }
    if (!bystanders.equals(members(Participant::bystander))) {
      decision.record(new BystandersChosen(number, bystanders));
    }
    return true;
  }
}
