package dev.lockstep.saga;

import dev.lockstep.cleanup.PendingCleanups;
import dev.lockstep.reason.Code;
import dev.lockstep.schemas.Commit;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.RerunFailed;
import dev.lockstep.schemas.TrialBegan;
import dev.lockstep.schemas.TrialDecided;
import dev.lockstep.schemas.Tried;
import dev.lockstep.state.Decision;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaStage;
import dev.lockstep.state.SagaView;
import java.util.List;

/**
 * From the canaries' verdict until the approval. The fleet's version does not move, and the saga
 * can still abort.
 */
public final class TrialPhase extends PhaseDecider {
  public TrialPhase(Decision decision, SagaView saga) {
    super(decision, saga);
  }

  /** Every canary has voted yes. */
  void begin() {
    List<String> canaries = voters();
    decision.record(new TrialDecided(number));
    decision.send(canaries, new Commit(round(), saga.version()));
  }

  public void read(Participant part, Tried tried) {
    if (part.progress() == Progress.TRYING) {
      warnOf(part, tried.getCommitted());
      move(part, Progress.TRIAL);
      sweep(part);
    }
  }

  public void read(Participant part, RerunFailed failed) {
    if (part.progress() == Progress.TRYING) {
      move(part, Progress.WAITING);
      retries().retryOrAbort(failed.getFailure());
    }
  }

  /** A change that has gone is not put back behind the back of whoever has restored the node. */
  void welcome(NodeView node, Participant part) {
    if (part.progress() == Progress.TRYING) {
      commitAgain(List.of(part.node()));
    } else if (part.progress() == Progress.TRIAL && !node.hasTrialOf(saga)) {
      warn(Code.TRIAL_LOST.with(part.node()));
      move(part, Progress.READY);
    }
  }

  void advance() {
    List<String> failed = members(part -> part.tried() && part.progress() == Progress.WAITING);
    if (!failed.isEmpty() && decision.isDue(saga.retryAt())) {
      commitAgain(failed);
    }
    if (!saga.is(SagaStage.ON_TRIAL)
        && failed.isEmpty()
        && !saga.hasMember(
            part -> part.progress() == Progress.TRYING || isCleaning(fleet.nodeOf(part)))) {
      decision.record(new TrialBegan(number));
    }
  }

  /** The upkeep waits for the approval, because an undo script could not take it back. */
  private void sweep(Participant part) {
    if (outline.getSweeps()) {
      new PendingCleanups(decision).owe(List.of(part.node()), number, 0);
    }
  }

  private void commitAgain(List<String> nodes) {
    move(nodes, Progress.TRYING);
    sendWithWork(nodes, new Commit(round(), saga.version()));
  }
}
