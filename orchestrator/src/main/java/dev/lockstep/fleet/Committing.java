package dev.lockstep.fleet;

import dev.lockstep.events.Failures;
import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.Commit;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.Part;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.RerunFailed;
import dev.lockstep.schemas.SagaEnded;
import dev.lockstep.schemas.SagaState;
import dev.lockstep.schemas.SetbackSuffered;
import dev.lockstep.schemas.WarningRaised;
import java.util.List;

/**
 * A saga past its point of no return: it can only wait, and ask again, until every member has
 * committed and swept.
 */
final class Committing extends SagaBasics {
  Committing(Decision decision, SagaState saga) {
    super(decision, saga);
  }

  void welcome(NodeState node, Part part) {
    if (part.getProgress() != Progress.COMMITTED || node.getVersion() < saga.getVersion()) {
      commitAgain(List.of(part.getNode()));
    }
  }

  void read(Part part, Object event) {
    List<String> just = List.of(part.getNode());
    boolean unconfirmed =
        part.getProgress() == Progress.COMMITTING || part.getProgress() == Progress.STUCK;
    if (event instanceof Committed committed && committed.getSaga() == number && unconfirmed) {
      if (committed.getRerun()) {
        decision.record(
            new WarningRaised(
                number, "node " + part.getNode() + " lost its vote and ran the script again"));
      }
      committed
          .getLaggards()
          .forEach(
              laggard ->
                  decision.record(
                      new WarningRaised(number, "node " + part.getNode() + ": " + laggard)));
      move(just, outline.getSweeps() ? Progress.SWEEPING : Progress.COMMITTED);
    } else if (event instanceof RerunFailed failed
        && failed.getSaga() == number
        && part.getProgress() == Progress.COMMITTING) {
      move(just, Progress.STUCK);
      decision.record(
          new SetbackSuffered(
              number,
              failed.getFailure(),
              decision.now + Decision.pause(saga.getSetbacks(), LONGEST_PAUSE),
              0L));
    } else if (event instanceof Cleaned cleaned
        && cleaned.getSaga() == number
        && part.getProgress() == Progress.SWEEPING) {
      cleaned
          .getUpkeep()
          .forEach(
              failure ->
                  decision.record(
                      new WarningRaised(number, "upkeep failed: " + Failures.describe(failure))));
      if (cleaned.getFailure() != null) {
        new Debts(decision).owe(just, number, outline.getReindexes() ? saga.getVersion() : 0);
      }
      move(just, Progress.COMMITTED);
    }
  }

  void advance() {
    List<String> stuck = nodes(part -> part.getProgress() == Progress.STUCK);
    if (!stuck.isEmpty() && decision.isDue(saga.getRetryAt())) {
      commitAgain(stuck);
    }
    if (nodes(part -> part.getProgress() != Progress.COMMITTED).isEmpty()) {
      decision.record(new SagaEnded(number, Phase.COMMITTED));
    }
  }

  private void commitAgain(List<String> nodes) {
    move(nodes, Progress.COMMITTING);
    send(nodes, new Commit(round(), saga.getVersion()), true);
  }
}
