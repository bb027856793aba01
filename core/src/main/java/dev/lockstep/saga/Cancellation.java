package dev.lockstep.saga;

import dev.lockstep.reason.Code;
import dev.lockstep.schemas.CancelRequested;
import dev.lockstep.schemas.UpkeepCancelled;
import dev.lockstep.state.Decision;
import dev.lockstep.state.SagaView;

/** A request to stop a saga. */
public final class Cancellation extends PhaseDecider {
  public Cancellation(Decision decision, SagaView saga) {
    super(decision, saga);
  }

  /** An open or queued round ends only through the log, where the workers can see it too. */
  public void request() {
    if (saga.roundOpen() || fleet.queuedRounds().contains(number)) {
      decision.record(new CancelRequested(number));
    } else if (saga.hasUpkeepLeft() && !saga.upkeepCancelled()) {
      decision.record(new UpkeepCancelled(number));
      warn(Code.UPKEEP_CANCELLED.with());
    } else {
      takeEffect();
    }
  }

  /** No round of the saga is open. */
  public void takeEffect() {
    if (saga.isUndecided()) {
      new CompensatingPhase(decision, saga).abort(Setbacks.cancelled(), true);
    }
  }
}
