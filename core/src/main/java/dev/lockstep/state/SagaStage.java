package dev.lockstep.state;

/**
 * Where a saga stands. It is derived from the stored phase, the round and the trial, so that a
 * decider can switch on one thing.
 */
public enum SagaStage {
  QUEUED,
  /** Its members stage, or it waits for its next round. */
  ATTEMPTING,
  /** A round is open. Only the log can end it. */
  VOTING,
  /** It waits for an approval, or for a second user's consent. */
  HELD,
  /** Its canaries have been told to commit, and not all have confirmed. */
  TRYING,
  /** Its canaries have the change, and it waits for a person. */
  ON_TRIAL,
  /** It is past its point of no return. */
  COMMITTING,
  /** It has aborted or was a dry run, and its members clean up. */
  COMPENSATING,
  COMMITTED,
  ABORTED,
  REHEARSED;

  /** Whether the saga can still end either way. */
  public boolean isUndecided() {
    return switch (this) {
      case QUEUED, ATTEMPTING, VOTING, HELD, TRYING, ON_TRIAL -> true;
      case COMMITTING, COMPENSATING, COMMITTED, ABORTED, REHEARSED -> false;
    };
  }

  public boolean hasEnded() {
    return switch (this) {
      case QUEUED, ATTEMPTING, VOTING, HELD, TRYING, ON_TRIAL, COMMITTING, COMPENSATING -> false;
      case COMMITTED, ABORTED, REHEARSED -> true;
    };
  }
}
