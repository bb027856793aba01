package dev.lockstep.round;

import dev.lockstep.input.Digests;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.QueuedRound;
import dev.lockstep.schemas.Round;
import java.util.Collection;
import java.util.Optional;
import java.util.function.Supplier;

/** What a round says about itself, so that a prepared transaction's name can say it too. */
public final class Rounds {
  private Rounds() {}

  /** A sum, so that the order does not matter and a name can be taken out again. */
  public static int checksum(Collection<String> members) {
    return members.stream()
        .mapToInt(name -> Integer.parseUnsignedInt(Digests.of(name, 8), 16))
        .sum();
  }

  /** With an {@code openedAt} of 0 it is a round that was queued in format 1. */
  public static Round of(Outline saga, int number, long from, long openedAt, int memberChecksum) {
    return openedAt == 0
        ? FormatOne.round(saga.getNumber(), number, from)
        : new Round(saga.getNumber(), number, from, openedAt, saga.getUid(), memberChecksum, false);
  }

  /**
   * Whether the command made workers vote in the round. A queued round did only if the round before
   * was confirmed just where this one begins; {@code preceding} gives the outcome at that offset.
   */
  public static boolean begins(
      Command command, Round round, Supplier<Optional<Outcome>> preceding) {
    if (FormatOne.translate(command.getOrder()) instanceof QueuedRound queued) {
      return at(round.getFrom(), queued.getPrepare().getRound()).equals(round)
          && confirms(preceding.get(), queued.getBefore());
    }

    return command.getOrder() instanceof Prepare prepare && prepare.getRound().equals(round);
  }

  /** A queued round, once its beginning is known. */
  public static Round at(long from, Round queued) {
    return new Round(
        queued.getSaga(),
        queued.getNumber(),
        from,
        queued.getOpenedAt(),
        queued.getUid(),
        queued.getMembers(),
        false);
  }

  private static boolean confirms(Optional<Outcome> outcome, Round round) {
    return outcome
        .filter(
            each ->
                each.getEvent() instanceof Committed committed
                    && committed.getSaga() == round.getSaga())
        .isPresent();
  }
}
