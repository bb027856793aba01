package dev.lockstep.worker;

import dev.lockstep.log.Log;
import dev.lockstep.round.Rounds;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Round;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Looks among the commands for the one that began a round. */
final class OpenedRounds {
  private final Log log;

  /** The nodes of one process mostly ask about the same round. */
  private @Nullable Round asked;

  private boolean found;

  OpenedRounds(Log log) {
    this.log = log;
  }

  /** The round's time only shortens the search, as another server's clock may have given it. */
  synchronized boolean has(Round round, Supplier<Optional<Outcome>> preceding) {
    Predicate<Command> begins = command -> Rounds.begins(command, round, preceding);
    if (!Objects.equals(round, asked)) {
      long likely = log.offsetAt(Command.class, round.getOpenedAt());
      found =
          has(begins, likely, log.end(Command.class))
              || has(begins, log.offsetAt(Command.class, 0), likely);
      asked = round;
    }
    return found;
  }

  private boolean has(Predicate<Command> begins, long from, long end) {
    AtomicBoolean seen = new AtomicBoolean();
    log.read(
        Command.class, from, end, stored -> seen.set(seen.get() || begins.test(stored.record())));
    return seen.get();
  }
}
