package dev.lockstep.saga;

import dev.lockstep.cleanup.PendingCleanups;
import dev.lockstep.reason.Code;
import dev.lockstep.schemas.BackfillBegan;
import dev.lockstep.schemas.BackfillCount;
import dev.lockstep.schemas.BackfillCounted;
import dev.lockstep.schemas.BackfillSteered;
import dev.lockstep.schemas.BackfillStopped;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Progress;
import dev.lockstep.state.Decision;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaView;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A backfill's members stage twice: first all rehearse a batch, and then each runs its batches. One
 * that fails stops alone, because what the others have done stays anyway.
 */
public final class BackfillPhase extends PhaseDecider {
  public BackfillPhase(Decision decision, SagaView saga) {
    super(decision, saga);
  }

  /** A cleanup ends a member's staging, and leaves its cursor. */
  public void steer(boolean pause) {
    decision.record(new BackfillSteered(number, pause));
    if (pause) {
      new PendingCleanups(decision).owe(members(Progress.STAGING), number, 0);
    }
  }

  public void count(Participant part, @Nullable BackfillCount count) {
    if (count == null) {
      return;
    }
    if (!Objects.equals(part.rows(), count.getRows())) {
      decision.record(new BackfillCounted(number, part.node(), count.getRows()));
    }
    if (count.getContinued()) {
      warn(Code.BACKFILL_CONTINUED.with());
    }
  }

  /** The worker has already waited out {@code --retry-for} for a lock. */
  void fail(Participant part, Failure failure) {
    if (failure.getCause() != Cause.SCRIPT && failure.getCause() != Cause.BLOCKED) {
      retries().retryOrAbort(failure);
      return;
    }
    Failure last =
        failure.getCause() == Cause.BLOCKED ? Setbacks.gaveUp(failure, saga.options()) : failure;
    if (saga.rehearsesBackfill() || new LeavingOut(decision, saga).canGoPast(last)) {
      fail(last);
    } else {
      decision.record(new BackfillStopped(number, part.node(), last));
    }
  }

  /** No member is staging. Returns whether the saga may go on to its hold or its round. */
  boolean conclude() {
    Optional<Failure> stop =
        saga.firstStop()
            .or(
                () ->
                    saga.options().getDryRun()
                        ? Optional.empty()
                        : new LeavingOut(decision, saga).objection());
    stop.ifPresent(this::abort);
    if (stop.isEmpty()
        && saga.rehearsesBackfill()
        && !saga.options().getDryRun()
        && !saga.awaitsApproval()) {
      decision.record(new BackfillBegan(number));
      return new StagingPhase(decision, saga).advance();
    }
    return stop.isEmpty();
  }
}
