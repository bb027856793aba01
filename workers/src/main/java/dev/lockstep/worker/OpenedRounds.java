package dev.lockstep.worker;

import dev.lockstep.events.Codec;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.Limits;
import dev.lockstep.events.Problem;
import dev.lockstep.events.Topic;
import dev.lockstep.round.Rounds;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Round;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Looks in {@code commands} for the prepare, or the promise, that began a round. */
final class OpenedRounds {
  private final EventLog log;
  private final String fleet;
  private final TopicPartition partition;

  /** The nodes of one process mostly ask about the same round. */
  private @Nullable Round asked;

  private boolean found;

  OpenedRounds(EventLog log, String fleet) {
    this.log = log;
    this.fleet = fleet;
    this.partition = log.partition(Topic.COMMANDS, fleet);
  }

  /** The round's time only shortens the search, as another server's clock may have given it. */
  synchronized boolean has(Round round, Supplier<Optional<Outcome>> preceding) {
    Predicate<Command> begins = command -> Rounds.begins(command, round, preceding);
    if (!Objects.equals(round, asked)) {
      try {
        long likely = log.offsetAt(partition, round.getOpenedAt());
        found =
            has(begins, likely, log.end(partition))
                || has(begins, log.offsetAt(partition, 0), likely);
        asked = round;
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new Problem("the worker is stopping", e);
      }
    }
    return found;
  }

  private boolean has(Predicate<Command> begins, long from, long end) {
    AtomicBoolean seen = new AtomicBoolean();
    log.read(
        partition,
        from,
        end,
        record -> {
          if (!seen.get() && log.belongs(record, fleet)) {
            seen.set(
                Codec.COMMAND.read(record.value(), Limits.RECORD_BYTES).filter(begins).isPresent());
          }
        });
    return seen.get();
  }
}
