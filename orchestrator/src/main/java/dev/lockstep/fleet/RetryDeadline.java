package dev.lockstep.fleet;

import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.SagaState;

/**
 * When a saga stops retrying. {@code --retry-for} is spent on pauses and on waiting for locks and
 * nodes. It is not spent on work, such as an hour's index build between two setbacks.
 */
final class RetryDeadline {
  private RetryDeadline() {}

  /** The deadline, now that this has gone wrong. */
  static long after(Failure failure, SagaState saga, long now) {
    Options options = saga.getOutline().getOptions();
    if (saga.getGiveUpAt() == 0) {
      return now + options.getRetryFor();
    }
    long attempt = saga.getWorkingSince() == 0 ? 0 : now - saga.getWorkingSince();
    long waited =
        failure.getCause() == Cause.BLOCKED
            ? options.getLockTimeout() + options.getLockBudget()
            : 0;
    return saga.getGiveUpAt() + Math.max(0, attempt - waited);
  }
}
