package dev.lockstep.saga;

import dev.lockstep.cleanup.PendingCleanups;
import dev.lockstep.events.Failures;
import dev.lockstep.round.Rules;
import dev.lockstep.schemas.BystandersChosen;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Debt;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.Release;
import dev.lockstep.schemas.SagaHeld;
import dev.lockstep.schemas.Scope;
import dev.lockstep.schemas.Standing;
import dev.lockstep.state.Decision;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.Participant;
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
    if (saga.phase() == Phase.COMMITTING) {
      new CommittingPhase(decision, saga).advance();
    } else if (saga.phase() == Phase.COMPENSATING) {
      new CompensatingPhase(decision, saga).advance();
    } else if (!saga.roundOpen() && saga.phase() != Phase.HELD) {
      attempt();
    }
  }

  /** Tells a node's new worker what is outstanding. */
  public void welcome(NodeView node) {
    Participant part = saga.member(node.name()).orElse(null);
    if (part == null) {
      return;
    }
    if (saga.phase() == Phase.COMMITTING) {
      new CommittingPhase(decision, saga).welcome(node, part);
    } else if (part.progress() == Progress.STAGING) {
      move(part, Progress.WAITING);
    } else if (part.progress() == Progress.RELEASING) {
      decision.send(List.of(node.name()), new Release(round()));
    }
  }

  /** Goes on without a node that is no member any more. No round is open. */
  public void leaveOut(NodeView node) {
    Participant part = saga.member(node.name()).orElse(null);
    if (part == null || saga.phase() == Phase.COMPENSATING) {
      return;
    }
    Optional<Failure> absentee =
        saga.options().getRequireAll() ? Members.absentee(fleet) : Optional.empty();
    if (saga.isUndecided() && node.standing() == Standing.DIVERGED) {
      // Nobody asked for this, and the fleet may not be what the submitter took it for.
      abort(
          Failures.of(Cause.TRANSIENT, node.name(), "the node has diverged: " + node.divergence()));
    } else if (saga.isUndecided() && absentee.isPresent()) {
      abort(absentee.get());
    } else if (part.progress() == Progress.SWEEPING && node.version() >= saga.version()) {
      new SweepingPhase(decision, saga).leaveOwing(part);
    } else if (part.progress() != Progress.COMMITTED || node.version() < saga.version()) {
      if (part.touched()) {
        new PendingCleanups(decision).owe(List.of(node.name()), number, 0);
      }
      warn(Members.leftOut(node));
      move(part, Progress.LEFT);
      if (saga.isUndecided() && members().isEmpty()) {
        abort(Members.noMember(node));
      }
    }
  }

  /** Stages or opens a round, once every member is up, holds no vote and is not busy cleaning. */
  private void attempt() {
    List<NodeView> members =
        saga.parts().stream().filter(Participant::takesPart).map(fleet::nodeOf).toList();
    NodeView down =
        members.stream()
            .filter(node -> !node.up() || Rules.predatesEpochs(node.announced()))
            .findFirst()
            .orElse(null);
    if (down != null) {
      retries()
          .waitFor(
              Failures.of(
                  Cause.TRANSIENT,
                  down.name(),
                  down.up()
                      ? "no worker of this release has announced it yet"
                      : "the node is down: " + down.reason()));
      return;
    }
    if (!decision.isDue(saga.retryAt())) {
      return;
    }
    List<String> unconfirmed = members(Progress.RELEASING);
    if (!unconfirmed.isEmpty()) {
      retries()
          .waitFor(
              Failures.of(
                  Cause.TRANSIENT,
                  unconfirmed.get(0),
                  "the node has not confirmed the release of the last round"));
      return;
    }
    if (outline.getScope() != Scope.DATABASE && !chooseBystanders(members)) {
      return;
    }
    retries().noteWork();
    if (!new StagingPhase(decision, saga).advance()
        || members.stream().anyMatch(node -> node.debts().stream().anyMatch(Debt::getSent))) {
      return;
    }
    if (saga.options().getHold() && !saga.approved()) {
      move(members(), Progress.READY);
      decision.record(new SagaHeld(number));
    } else {
      new PreparingPhase(decision, saga).openRound(decision.now);
    }
  }

  /** Returns false if the plan cannot run on these servers, and the saga has aborted. */
  private boolean chooseBystanders(List<NodeView> members) {
    List<String> bystanders = Members.bystanders(members);
    if (outline.getScope() == Scope.MIXED && !bystanders.isEmpty()) {
      Failure failure =
          Failures.of(Cause.SCRIPT, null, Members.mixedOnSharedServer(bystanders.get(0)));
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
