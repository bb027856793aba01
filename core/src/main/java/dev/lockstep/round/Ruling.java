package dev.lockstep.round;

import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Released;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.VotedNo;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.schemas.Withdrew;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;

/**
 * What a worker in doubt does with its vote, having appended its withdrawal.
 *
 * <p>A commit in the log is always true. A release is only the absence of some yes, and a log that
 * was restored from a copy lacks votes that were cast. So a release is followed only if nothing
 * shows that the log is behind the nodes.
 */
public enum Ruling {
  COMMIT,
  RELEASE,
  /** The other members have not been heard from yet; read on. */
  WAIT,
  /** This log cannot tell. The vote is held until an adoption has asked the other ledgers. */
  STRANDED;

  /** How long a successor waits to hear from the other members, before it takes the log's word. */
  public static final Duration PATIENCE = Duration.ofSeconds(3);

  /**
   * For the worker that cast the vote, and so has appended its yes. {@code outcomes} begin at the
   * round's {@code from}.
   */
  public static Ruling forVoter(Round round, String node, List<Outcome> outcomes) {
    if (commits(round, outcomes)) {
      return COMMIT;
    }
    return outcomes.stream()
            .anyMatch(outcome -> outcome.getNode().equals(node) && Tally.isYes(round, outcome))
        ? RELEASE
        : STRANDED;
  }

  /**
   * For a worker that has found a predecessor's vote, and cannot know whether its yes was ever
   * appended. {@code opened} says whether this log's saga opened the round.
   */
  public static Ruling forSuccessor(
      Round round, List<Outcome> outcomes, BooleanSupplier opened, boolean patient) {
    if (commits(round, outcomes)) {
      return COMMIT;
    }

    if (outcomes.stream().noneMatch(outcome -> answersPrepare(round, outcome))
        && !opened.getAsBoolean()) {
      return STRANDED;
    }
    if (FormatOne.opened(round)) {
      // Its name says too little for anything further.
      return RELEASE;
    }
    // The log may still be a copy that was taken during the round.
    Set<String> uncommitted = new HashSet<>();
    for (Outcome outcome : outcomes) {
      Object event = outcome.getEvent();
      if (showsCommit(round, event)) {
        return STRANDED;
      }
      if (showsFailure(round, outcome)
          || (event instanceof VotedYes yes && yes.getRound().getFrom() > round.getFrom())) {
        return RELEASE;
      }
      if (event instanceof Announced
          || (event instanceof Withdrew withdrew && withdrew.getRound().equals(round))) {
        uncommitted.add(outcome.getNode());
      }
    }
    return patient && Rounds.checksum(uncommitted) != round.getMembers() ? WAIT : RELEASE;
  }

  /**
   * Whether the outcome answers this round's prepare. If so, this log opened the round; or else the
   * record never reached the log that did, and nobody can have committed.
   */
  private static boolean answersPrepare(Round round, Outcome outcome) {
    return Tally.isYes(round, outcome) || showsFailure(round, outcome);
  }

  private static boolean commits(Round round, List<Outcome> outcomes) {
    return Tally.upToWithdrawal(
            round,
            outcomes.stream()
                .map(outcome -> FormatOne.translate(round, outcome, Epochs.NONE))
                .toList())
        == Verdict.COMMIT;
  }

  private static boolean showsCommit(Round round, Object event) {
    return (event instanceof Committed committed && committed.getSaga() == round.getSaga())
        || (event instanceof Announced announced
            && !round.getUid().isEmpty()
            && announced.getLastUid().equals(round.getUid()));
  }

  /** A worker that lived through the round has seen it fail. */
  private static boolean showsFailure(Round round, Outcome outcome) {
    Object event = outcome.getEvent();
    return (event instanceof VotedNo no && no.getRound().equals(round))
        || (event instanceof Released released
            && released.getRound().equals(round)
            && outcome.getEpoch() < round.getFrom());
  }
}
