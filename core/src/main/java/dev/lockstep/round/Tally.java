package dev.lockstep.round;

import dev.lockstep.schemas.Cancelled;
import dev.lockstep.schemas.Committed;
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
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Counts one round, from the order of {@code outcomes} since the round's {@code from}. The verdict
 * is commit if every member's yes comes before anything that can end the round. The saga, every
 * worker process and a worker in doubt all count with this.
 */
public final class Tally {
  /** What an outcome is to the round. */
  public enum Bearing {
    VOTE,
    CONFIRMATION,
    /** It releases the round. */
    END,
    /**
     * It leaves the verdict alone, but like an end it voids the rounds that are queued behind this
     * one.
     */
    OTHER
  }

  private final Round round;
  private final Map<String, Long> epochs;
  private final Set<String> voted = new HashSet<>();
  private final Set<String> confirmed = new HashSet<>();
  private boolean released;
  private boolean disturbed;

  /** The lists are those of the round's prepare. */
  public Tally(Round round, List<String> members, List<Long> epochs) {
    this.round = round;
    this.epochs = new HashMap<>();
    for (int i = 0; i < members.size(); i++) {
      this.epochs.put(members.get(i), epochs.get(i));
    }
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
    Map<String, Long> members = new LinkedHashMap<>();
    int expected = 1;
    for (Outcome outcome : outcomes) {
      if (outcome.getEvent() instanceof VotedYes yes && yes.getRound().equals(round)) {
        members.putIfAbsent(outcome.getNode(), outcome.getEpoch());
        expected = yes.getMembers();
      }
    }
    if (members.size() < expected) {
      return Verdict.RELEASE;
    }
    Tally tally = new Tally(round, List.copyOf(members.keySet()), List.copyOf(members.values()));
    outcomes.forEach(tally::take);
    return tally.verdict();
  }

  public static boolean isYes(Round round, Outcome outcome) {
    return outcome.getEvent() instanceof VotedYes yes && yes.getRound().equals(round);
  }

  public Round round() {
    return round;
  }

  public Verdict verdict() {
    return released
        ? Verdict.RELEASE
        : voted.size() == epochs.size() ? Verdict.COMMIT : Verdict.OPEN;
  }

  /**
   * Whether every member has voted and confirmed, with nothing else between. The round that is
   * queued behind it then begins.
   */
  public boolean isComplete() {
    return !disturbed && confirmed.size() == epochs.size();
  }

  /** Judges the next outcome, and counts it. */
  public void take(Outcome outcome) {
    Bearing bearing = judge(outcome);
    if (bearing == Bearing.VOTE) {
      countVote(outcome.getNode());
    } else if (bearing == Bearing.CONFIRMATION) {
      countConfirmation(outcome.getNode());
    } else {
      disturbed = true;
      released |= bearing == Bearing.END;
    }
  }

  /** For the saga, which counts by applying facts. */
  public void countVote(String member) {
    voted.add(member);
  }

  public void countConfirmation(String member) {
    confirmed.add(member);
  }

  /** Changes nothing. */
  public Bearing judge(Outcome outcome) {
    Object event = outcome.getEvent();
    Long epoch = epochs.get(outcome.getNode());
    if (event instanceof Cancelled cancelled) {
      return cancelled.getSaga() == round.getSaga() && verdict() == Verdict.OPEN
          ? Bearing.END
          : Bearing.OTHER;
    }
    if (epoch == null) {
      return Bearing.OTHER;
    }
    boolean counts = outcome.getEpoch() == epoch;
    return switch (verdict()) {
      case OPEN ->
          counts && isYes(round, outcome) && !voted.contains(outcome.getNode())
              ? Bearing.VOTE
              : ends(event, epoch, counts) ? Bearing.END : Bearing.OTHER;
      case COMMIT ->
          counts
                  && event instanceof Committed committed
                  && committed.getSaga() == round.getSaga()
                  && !confirmed.contains(outcome.getNode())
              ? Bearing.CONFIRMATION
              : Bearing.OTHER;
      case RELEASE -> Bearing.OTHER;
    };
  }

  /**
   * A withdrawal needs no epoch: a successor makes one before it has any, and only a worker that
   * has found the round's own prepared transaction can name the round.
   */
  private boolean ends(Object event, long epoch, boolean counts) {

    return event instanceof Dismissed
        || (event instanceof Withdrew withdrew && withdrew.getRound().equals(round))
        || (event instanceof Unseated unseated && unseated.getEpoch() == epoch)
        || (event instanceof WentDown down && down.getAnnouncedAt() == epoch)
        || (event instanceof VotedNo no && no.getRound().equals(round) && counts);
  }
}
