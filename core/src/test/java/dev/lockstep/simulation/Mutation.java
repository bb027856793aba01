package dev.lockstep.simulation;

/**
 * Ways for the simulator to break one of the rules that keep a fleet safe, to show that it notices.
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

  /** Workers count votes and begin queued rounds without a look at the cancels between them. */
  QUEUED_ROUND_WHATEVER_CAME_BETWEEN,

  /** What a saga has staged is kept unchecked when an urgent one has passed it. */
  WHAT_WAS_PASSED_IS_NOT_CHECKED,
  /** A worker obeys a command whichever epoch it names. */
  EVERY_WORKER_OBEYS,
  /** A second database's worker is taken for the first one's successor. */
  ANY_ANNOUNCEMENT_TAKES_THE_SEAT,
  /** A worker in doubt takes any announcement for the end of its round. */
  AN_ANNOUNCEMENT_ENDS_A_ROUND,
  /** A worker follows a log that never opened its round. */
  ANY_LOG_GIVES_A_VERDICT,
  /** The ledger is adopted without the migrations that it records. */
  ADOPTION_FORGETS_THE_MIGRATIONS,
  /** A worker does not say that its node has a trial's change. */
  AN_ANNOUNCEMENT_HIDES_THE_TRIAL,
  /** A catch-up goes on although a dump has been loaded. */
  CATCH_UP_OVER_A_DUMP,
  /** A tenant becomes active between a vote and its verdict. */
  A_NEW_TENANT_PASSES_A_VOTE,
  /** The last round runs the script in the tenants that are ahead, too. */
  AN_APPROVAL_RUNS_IN_THE_CANARIES_AGAIN,
  /** A node that has lost its vote for a wave takes the row of an earlier wave for this one's. */
  A_LATER_WAVE_TRUSTS_THE_FIRST,
  /** Without a server, a commit does not keep its job for a node that has lost its vote. */
  A_COMMIT_KEEPS_NO_JOB,
  /** After a killed run, a ledger says that it lacks a saga which it has. */
  A_LEDGER_DENIES_ITS_COMMIT
}
