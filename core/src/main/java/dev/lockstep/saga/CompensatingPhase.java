package dev.lockstep.saga;

import dev.lockstep.cleanup.PendingCleanups;
import dev.lockstep.reason.Code;
import dev.lockstep.schemas.AbortDecided;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.SagaEnded;
import dev.lockstep.schemas.SetbackSuffered;
import dev.lockstep.state.Decision;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaStage;
import dev.lockstep.state.SagaView;
import java.util.List;

/**
 * A saga that will not commit: it waits for its members to drop what they staged, and for its
 * canaries to take the change back.
 */
public final class CompensatingPhase extends PhaseDecider {
  public CompensatingPhase(Decision decision, SagaView saga) {
    super(decision, saga);
  }

  @Override
  public void abort(Failure error) {
    abort(error, false);
  }

  void abort(Failure error, boolean cancelled) {
    boolean started = !saga.is(SagaStage.QUEUED);
    decision.record(new AbortDecided(number, error, cancelled));
    if (started) {
      begin(error);
    } else {
      decision.record(new SagaEnded(number, Phase.ABORTED));
    }
  }

  void endRehearsal() {
    begin(Code.DRY_RUN.with().failure(Cause.SCRIPT, null));
  }

  /**
   * Waits for every reachable member, but for one whose cleanup keeps failing only as long as it
   * retries. A canary is awaited until it is level or no member, because no other saga could run on
   * it.
   */
  void advance() {
    move(
        members(
            part ->
                part.progress() == Progress.CLEANING && fleet.nodeOf(part).debt(number).isEmpty()),
        Progress.CLEAN);
    List<NodeView> members =
        saga.parts().stream().map(fleet::nodeOf).filter(NodeView::isMember).toList();
    if (members.stream().anyMatch(node -> node.hasTrialOf(saga) || isCleaning(node))
        || (members.stream().anyMatch(node -> node.up() && node.debt(number).isPresent())
            && !decision.isDue(saga.giveUpAt()))) {
      return;
    }
    decision.record(new SagaEnded(number, saga.error() == null ? Phase.REHEARSED : Phase.ABORTED));
  }

  /**
   * For a member that has cleaned up. Returns false, and does nothing, unless the saga must still
   * wait for another.
   */
  public boolean noteOneOfMany(String node) {
    boolean waits =
        saga.is(SagaStage.COMPENSATING)
            && !saga.hasCanaries()
            && saga.member(node).filter(part -> part.progress() == Progress.CLEANING).isPresent()
            && saga.hasMember(
                part ->
                    part.progress() == Progress.CLEANING
                        && fleet.nodeOf(part).isMember()
                        && isCleaning(fleet.nodeOf(part)));
    if (waits) {
      move(List.of(node), Progress.CLEAN);
    }
    return waits;
  }

  private void begin(Failure why) {
    decision.record(
        new SetbackSuffered(
            number, why, saga.retryAt(), decision.now + saga.options().getRetryFor()));
    new PendingCleanups(decision).owe(members(Participant::touched), number, 0);
    move(
        saga.parts().stream()
            .filter(part -> part.takesPart() || part.hasFailed())
            .map(Participant::node)
            .toList(),
        Progress.CLEANING);
  }
}
