package dev.lockstep.saga;

import dev.lockstep.cleanup.PendingCleanups;
import dev.lockstep.events.Failures;
import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.Progress;
import dev.lockstep.state.Decision;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaView;
import java.util.List;

/** After its commit a member drops the tombstones and runs the upkeep. */
public final class SweepingPhase extends PhaseDecider {
  public SweepingPhase(Decision decision, SagaView saga) {
    super(decision, saga);
  }

  public void read(Participant part, Cleaned cleaned) {
    if (part.progress() != Progress.SWEEPING) {
      return;
    }
    cleaned.getUpkeep().forEach(failure -> warn("upkeep failed: " + Failures.describe(failure)));
    if (cleaned.getFailure() == null) {
      move(part, Progress.COMMITTED);
    } else {
      leaveOwing(part);
    }
  }

  /** The saga does not wait for this member's sweep. */
  void leaveOwing(Participant part) {
    new PendingCleanups(decision)
        .owe(List.of(part.node()), number, outline.getReindexes() ? saga.version() : 0);
    move(part, Progress.COMMITTED);
  }
}
