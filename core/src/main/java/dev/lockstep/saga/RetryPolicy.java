package dev.lockstep.saga;

import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.SetbackSuffered;
import dev.lockstep.schemas.WorkResumed;
import dev.lockstep.state.Decision;
import dev.lockstep.state.SagaView;
import java.util.Objects;

/**
 * Whether and when a saga tries again. {@code --retry-for} is spent on pauses and on waiting for
 * locks and nodes. It is not spent on work, such as an hour's index build between two setbacks.
 */
final class RetryPolicy extends PhaseDecider {
  RetryPolicy(Decision decision, SagaView saga) {
    super(decision, saga);
  }

  void retryOrAbort(Failure failure) {
    long giveUpAt = neverGivesUp(failure) ? 0 : deadlineAfter(failure);
    if (failure.getCause() == Cause.SCRIPT && !saga.isEndingLaterWave()) {
      fail(failure);
    } else if (giveUpAt != 0 && decision.now >= giveUpAt) {
      fail(Setbacks.gaveUp(failure, saga.options()));
    } else {
      // Nodes that fail within one pause share it.
      long pause =
          Math.min(
              Decision.pause(saga.setbacks(), LONGEST_PAUSE),
              saga.isEndingLaterWave() ? Long.MAX_VALUE : Math.max(1000, giveUpAt - decision.now));
      long retryAt = saga.retryAt() > decision.now ? saga.retryAt() : decision.now + pause;
      decision.record(new SetbackSuffered(number, failure, retryAt, giveUpAt));
    }
  }

  /** For an obstacle whose end an input will show. */
  void waitFor(Failure obstacle) {
    Failure last = saga.setback();
    if (neverGivesUp(obstacle)) {
      if (!Objects.equals(obstacle, last) || saga.giveUpAt() != 0) {
        decision.record(new SetbackSuffered(number, obstacle, saga.retryAt(), 0L));
      }
      return;
    }
    if (last == null
        || !last.getReasons().equals(obstacle.getReasons())
        || !Objects.equals(last.getNode(), obstacle.getNode())
        || saga.giveUpAt() == 0
        || saga.workingSince() != 0) {
      decision.record(
          new SetbackSuffered(number, obstacle, saga.retryAt(), deadlineAfter(obstacle)));
    }
    if (decision.isDue(saga.giveUpAt())) {
      fail(Setbacks.gaveUp(obstacle, saga.options()));
    }
  }

  /** Stops the clock of {@code --retry-for}. */
  void noteWork() {
    if (saga.giveUpAt() != 0 && saga.workingSince() == 0) {
      decision.record(new WorkResumed(number));
    }
  }

  /**
   * Other nodes may have committed a later wave, so it cannot fail alone any more. Only a person
   * takes back all waves.
   */
  private boolean neverGivesUp(Failure failure) {
    return saga.isEndingLaterWave() || isOfAnApprovedCanary(failure);
  }

  /**
   * It has the change, and only the rest can fail to get it. Giving up would drop its data, and
   * wait for it just as long.
   */
  private boolean isOfAnApprovedCanary(Failure failure) {
    return saga.approved()
        && failure.getTenant() == null
        && failure.getNode() != null
        && saga.member(failure.getNode())
            .filter(part -> fleet.nodeOf(part).hasTrialOf(saga))
            .isPresent();
  }

  private long deadlineAfter(Failure failure) {
    Options options = saga.options();
    if (saga.giveUpAt() == 0) {
      return decision.now + options.getRetryFor();
    }
    long attempt = saga.workingSince() == 0 ? 0 : decision.now - saga.workingSince();
    long waited =
        failure.getCause() == Cause.BLOCKED
            ? options.getLockTimeout() + options.getLockBudget()
            : 0;
    return saga.giveUpAt() + Math.max(0, attempt - waited);
  }
}
