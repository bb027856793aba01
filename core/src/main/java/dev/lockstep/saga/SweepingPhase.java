package dev.lockstep.saga;

import dev.lockstep.cleanup.PendingCleanups;
import dev.lockstep.reason.Code;
import dev.lockstep.reason.Why;
import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.Progress;
import dev.lockstep.state.Decision;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaView;
import java.util.List;

/** After its commit a member drops the tombstones and runs the upkeep. That needs no slot. */
public final class SweepingPhase extends PhaseDecider {
  public SweepingPhase(Decision decision, SagaView saga) {
    super(decision, saga);
  }

  public void read(Participant part, Cleaned cleaned) {
    if (part.progress() != Progress.SWEEPING) {
      return;
    }
    cleaned
        .getUpkeep()
        .forEach(failure -> warn(Code.UPKEEP_FAILED.with().because(Why.of(failure))));
    if (cleaned.getFailure() == null) {
      move(part, Progress.COMMITTED);
    } else {
      leaveOwing(part);
    }
  }

  /** The saga does not wait for this member's sweep. */
  void leaveOwing(Participant part) {
    owe(List.of(part.node()));

    move(part, Progress.COMMITTED);
  }

  /**
   * Cancelled upkeep becomes cleanup that the members owe. The saga waits for one attempt at it.
   */
  void advance() {
    if (saga.upkeepCancelled()) {
      owe(members(Progress.SWEEPING));
      move(members(Progress.SWEEPING), Progress.CLEANING);
      move(
          members(part -> part.progress() == Progress.CLEANING && !isCleaning(fleet.nodeOf(part))),
          Progress.COMMITTED);
    }
  }

  private void owe(List<String> nodes) {
    new PendingCleanups(decision).owe(nodes, number, outline.getReindexes() ? saga.version() : 0);
  }
}
