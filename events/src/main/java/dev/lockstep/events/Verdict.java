package dev.lockstep.events;

import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Cancelled;
import dev.lockstep.schemas.Dismissed;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.VotedNo;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.schemas.WentDown;
import dev.lockstep.schemas.Withdrew;
import java.util.HashSet;
import java.util.List;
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
    if (isYes(round, outcome)) {
      return tally.lacksOnly(outcome.getNode()) ? COMMIT : OPEN;
    }
    boolean ends =
        event instanceof Announced
            || event instanceof Dismissed
            || event instanceof WentDown
            || (event instanceof VotedNo no && no.getRound().equals(round))
            || (event instanceof Withdrew withdrew && withdrew.getRound().equals(round));
    return ends ? RELEASE : OPEN;
  }

  /**
   * The verdict for a worker in doubt, from the outcomes between {@code from} and its own
   * withdrawal.
   *
   * <p>It need not know the members. If fewer said yes than a yes says there are, the withdrawal
   * has ended the round. Otherwise those who said yes are the members.
   */
  public static Verdict upToWithdrawal(Round round, List<Outcome> outcomes) {
    Set<String> members = new HashSet<>();
    int expected = 1;
    for (Outcome outcome : outcomes) {
      if (isYes(round, outcome)) {
        members.add(outcome.getNode());
        expected = ((VotedYes) outcome.getEvent()).getMembers();
      }
    }
    if (members.size() < expected) {
      return RELEASE;
    }
    Set<String> lacking = new HashSet<>(members);
    Tally tally =
        new Tally() {
          @Override
          public boolean isMember(String node) {
            return members.contains(node);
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
      if (isYes(round, outcome)) {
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
