package dev.lockstep.round;

import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Dismissed;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Promise;
import dev.lockstep.schemas.QueuedRound;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.WentDown;
import org.jspecify.annotations.Nullable;

/**
 * What a server of format 1 can leave under way when it is upgraded. Its workers had no epochs, and
 * its rounds no time. They may have acted on a verdict already, so such a round must end as they
 * would have ended it.
 */
public final class FormatOne {
  private FormatOne() {}

  public static boolean opened(Round round) {
    return round.getOpenedAt() == 0;
  }

  /** Its worker's reports name no epoch. */
  public static boolean wrote(@Nullable Announced announced) {
    return announced != null && announced.getSite() == null;
  }

  /**
   * The outcome that means to a {@link Tally} what this one meant to the round. Any report was a
   * member's, and any news of its worker ended the round.
   */
  public static Outcome translate(Round round, Outcome outcome, long epoch) {
    boolean ends =
        outcome.getEvent() instanceof Announced || outcome.getEvent() instanceof WentDown;
    return !opened(round)
        ? outcome
        : new Outcome(
            outcome.getNode(),
            ends ? new Dismissed() : outcome.getEvent(),
            epoch,
            outcome.getLockedMillis());
  }

  /** It called a queued round a promise. */
  static Object translate(Object order) {
    return order instanceof Promise promise
        ? new QueuedRound(promise.getBefore(), promise.getPrepare())
        : order;
  }

  /** A round that it had promised, as its workers name it. */
  static Round round(long saga, int number, long from) {
    return new Round(saga, number, from, 0L, "", 0, false);
  }
}
