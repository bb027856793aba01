package dev.lockstep.round;

import static java.util.Objects.requireNonNull;

import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Cancelled;
import dev.lockstep.schemas.Dismissed;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Unseated;
import dev.lockstep.schemas.VotedNo;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.schemas.WentDown;
import dev.lockstep.schemas.Withdrew;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * How a round ends: one pure function of the order of {@code outcomes}, from the round's {@code
 * from}. It is commit if every member's yes comes before anything that can end the round.
 */
public enum Verdict {
  OPEN,
  COMMIT,
  RELEASE;

  /** An open round, as far as it has been read. */
  public interface Tally {
    boolean isMember(String node);

    /** The epoch that the round's prepare named for this member. */
    long epochOf(String node);

    /** Whether every member other than this one has voted yes. */
    boolean lacksOnly(String node);
  }

  /** The verdict on an open round after one more outcome. */
  public static Verdict after(Round round, Tally tally, Outcome outcome) {
    Object event = outcome.getEvent();
    if (event instanceof Cancelled cancelled) {
      return cancelled.getSaga() == round.getSaga() ? RELEASE : OPEN;
    }
    if (!tally.isMember(outcome.getNode())) {
      return OPEN;
    }
    if (isVote(round, tally, outcome)) {
      return tally.lacksOnly(outcome.getNode()) ? COMMIT : OPEN;
    }
    long epoch = tally.epochOf(outcome.getNode());
    boolean anyEpoch = Rules.predatesEpochs(round);
    // A withdrawal needs no epoch: a successor makes one before it has any, and only a worker that
    // has found the round's own prepared transaction can name the round.
    boolean ends =
        event instanceof Dismissed
            || (event instanceof Withdrew withdrew && withdrew.getRound().equals(round))
            || (event instanceof Unseated unseated && unseated.getEpoch() == epoch)
            || (event instanceof WentDown down && (anyEpoch || down.getAnnouncedAt() == epoch))
            || (event instanceof Announced && anyEpoch)
            || (event instanceof VotedNo no
                && no.getRound().equals(round)
                && (anyEpoch || outcome.getEpoch() == epoch));
    return ends ? RELEASE : OPEN;
  }

  /** Whether it is a yes that counts. */
  public static boolean isVote(Round round, Tally tally, Outcome outcome) {
    return isYes(round, outcome)
        && tally.isMember(outcome.getNode())
        && (Rules.predatesEpochs(round) || outcome.getEpoch() == tally.epochOf(outcome.getNode()));
  }

  /**
   * The verdict for a worker in doubt, from the outcomes between {@code from} and its own
   * withdrawal.
   *
   * <p>It need not know the members. If fewer said yes than a yes says there are, the withdrawal
   * has ended the round. Otherwise those who said yes are the members, in the epochs that they said
   * it in, because no other epoch obeys a prepare.
   */
  public static Verdict upToWithdrawal(Round round, List<Outcome> outcomes) {
    Map<String, Long> members = new HashMap<>();
    int expected = 1;
    for (Outcome outcome : outcomes) {
      if (isYes(round, outcome)) {
        members.putIfAbsent(outcome.getNode(), outcome.getEpoch());
        expected = ((VotedYes) outcome.getEvent()).getMembers();
      }
    }
    if (members.size() < expected) {
      return RELEASE;
    }
    Set<String> lacking = new HashSet<>(members.keySet());
    Tally tally =
        new Tally() {
          @Override
          public boolean isMember(String node) {
            return members.containsKey(node);
          }

          @Override
          public long epochOf(String node) {
            return requireNonNull(members.get(node));
          }

          @Override
          public boolean lacksOnly(String node) {
            return lacking.size() == 1 && lacking.contains(node);
          }
        };
    for (Outcome outcome : outcomes) {
      Verdict verdict = after(round, tally, outcome);
      if (verdict != OPEN) {
        return verdict;
      }
      if (isVote(round, tally, outcome)) {
        lacking.remove(outcome.getNode());
      }
    }
    throw new IllegalStateException("every member voted, yet the round is open");
  }

  /**
   * Whether the members' yes votes, the last of them at this offset, fill the log from the round's
   * beginning. Then nothing can have come before them, and the verdict is commit without reading.
   */
  public static boolean isUnopposed(VotedYes last, long offset) {
    return offset == last.getRound().getFrom() + last.getMembers() - 1;
  }

  public static boolean isYes(Round round, Outcome outcome) {
    return outcome.getEvent() instanceof VotedYes yes && yes.getRound().equals(round);
  }
}
