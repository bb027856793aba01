package dev.lockstep.fleet;

import dev.lockstep.schemas.Debt;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Part;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.SagaEnded;
import dev.lockstep.schemas.SagaState;
import dev.lockstep.schemas.SetbackSuffered;

/** A saga that will not commit: it waits for its members to drop what they staged. */
final class Compensating extends SagaBasics {
  Compensating(Decision decision, SagaState saga) {
    super(decision, saga);
  }

  void begin(Failure why) {
    decision.record(
        new SetbackSuffered(
            number, why, saga.getRetryAt(), decision.now + outline.getOptions().getRetryFor()));
    new Debts(decision).owe(nodes(Part::getTouched), number, 0);
    move(nodes(part -> true), Progress.CLEANING);
  }

  /**
   * Waits for every reachable member, but for one whose cleanup keeps failing only as long as it
   * retries.
   */
  void advance() {
    move(
        nodes(
            part ->
                part.getProgress() == Progress.CLEANING && Debts.of(node(part), number) == null),
        Progress.CLEAN);
    for (Part part : saga.getParts()) {
      Debt debt = Debts.of(node(part), number);
      if (debt != null
          && node(part).getUp()
          && Membership.isMember(node(part))
          && (debt.getAttempts() == 0 || !decision.isDue(saga.getGiveUpAt()))) {
        return;
      }
    }
    decision.record(
        new SagaEnded(number, saga.getError() == null ? Phase.REHEARSED : Phase.ABORTED));
  }
}
