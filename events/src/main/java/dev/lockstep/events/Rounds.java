package dev.lockstep.events;

import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.Promise;
import dev.lockstep.schemas.Round;
import java.util.Collection;

/** What a round says about itself, so that a prepared transaction's name can say it too. */
public final class Rounds {
  private Rounds() {}

  /** A sum, so that the order does not matter and a name can be taken out again. */
  public static int checksum(Collection<String> members) {
    return members.stream()
        .mapToInt(name -> Integer.parseUnsignedInt(Digests.of(name, 8), 16))
        .sum();
  }

  /** With an {@code openedAt} of 0 it is a round that was promised under rules version 1. */
  public static Round of(Outline saga, int number, long from, long openedAt, int members) {
    return openedAt == 0
        ? new Round(saga.getNumber(), number, from, 0L, "", 0)
        : new Round(saga.getNumber(), number, from, openedAt, saga.getUid(), members);
  }

  /** Whether the command makes workers vote in the round. */
  public static boolean begins(Command command, Round round) {
    Object order =
        command.getOrder() instanceof Promise promise ? promise.getPrepare() : command.getOrder();
    return order instanceof Prepare prepare && prepare.getRound().equals(round);
  }
}
