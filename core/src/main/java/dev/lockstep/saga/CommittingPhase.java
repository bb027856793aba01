package dev.lockstep.saga;

import dev.lockstep.schemas.Commit;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.RerunFailed;
import dev.lockstep.schemas.SagaEnded;
import dev.lockstep.schemas.SetbackSuffered;
import dev.lockstep.schemas.Sweep;
import dev.lockstep.state.Decision;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaView;
import java.util.List;

/**
 * A saga past its point of no return: it can only wait, and ask again, until every member has
 * committed.
 */
public final class CommittingPhase extends PhaseDecider {
  public CommittingPhase(Decision decision, SagaView saga) {
    super(decision, saga);
  }

  public void read(Participant part, Committed committed) {
    if (!part.isUnconfirmed()) {
      return;
    }
    warnOf(part, committed);
    new TenantReports(decision, saga).read(part, committed);
    move(part, outline.getSweeps() ? Progress.SWEEPING : Progress.COMMITTED);
  }

  public void read(Participant part, RerunFailed failed) {
    if (part.progress() == Progress.COMMITTING) {
      move(part, Progress.STUCK);
      decision.record(
          new SetbackSuffered(
              number,
              failed.getFailure(),
              decision.now + Decision.pause(saga.setbacks(), LONGEST_PAUSE),
              0L));
    }
  }

  void welcome(NodeView node, Participant part) {
    // Once the slot is free, a node that lacks the version is no member any more, and is not
    // welcomed.
    if (part.isUnconfirmed() || node.version() < saga.version()) {
      commitAgain(List.of(part.node()));
    } else if (part.progress() == Progress.SWEEPING) {
      sendWithWork(List.of(part.node()), new Sweep(number, saga.version()));
    }
  }

  void advance() {
    List<String> stuck = members(Progress.STUCK);
    if (!stuck.isEmpty() && decision.isDue(saga.retryAt())) {
      commitAgain(stuck);
    }
    new SweepingPhase(decision, saga).advance();
    if (!saga.hasMember(part -> part.progress() != Progress.COMMITTED)) {
      decision.record(new SagaEnded(number, Phase.COMMITTED));
    }
  }

  private void commitAgain(List<String> nodes) {
    move(nodes, Progress.COMMITTING);
    sendWithWork(nodes, new Commit(round(), saga.version()));
  }
}
