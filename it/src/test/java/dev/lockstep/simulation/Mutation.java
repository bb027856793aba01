package dev.lockstep.simulation;

/**
 * Ways for the simulator to break one of the rules that keep a round safe, to show that it notices.
 */
enum Mutation {
  NONE,
  /** A worker reads the log from where it began to vote, not from the round's {@code from}. */
  VERDICT_FROM_OWN_OFFSET,
  /** A yes does not name its round, so the saga takes it for the open one. */
  VOTES_NAME_NO_ROUND,
  /** A release rolls back whatever vote the node holds. */
  RELEASE_TOUCHES_ANY_ROUND,
  /** A successor rolls back what it finds, without a verdict. */
  SUCCESSOR_ROLLS_BACK,

  /** Workers act on a promise without looking at the offsets of their confirmations. */
  PROMISE_WHATEVER_CAME_BETWEEN
}
