package dev.lockstep.worker;

import dev.lockstep.events.Codec;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.Topic;
import dev.lockstep.round.Epochs;
import dev.lockstep.round.Ruling;
import dev.lockstep.schemas.Doubt;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Withdrew;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.avro.specific.SpecificRecord;
import org.apache.kafka.common.TopicPartition;

/** A fleet's {@code outcomes}, as its workers use it. Safe for use by many threads. */
final class Outcomes {

  private static final long LISTENING = 100;

  private final Object reading = new Object();
  private final EventLog log;
  private final String fleet;
  private final OutcomeBatcher batcher;
  private final TopicPartition partition;
  private final OpenedRounds openedRounds;

  Outcomes(EventLog log, String fleet, OutcomeBatcher batcher) {
    this.log = log;
    this.fleet = fleet;
    this.batcher = batcher;
    this.partition = log.partition(Topic.OUTCOMES, fleet);
    this.openedRounds = new OpenedRounds(log, fleet);
  }

  long end() throws InterruptedException {
    return log.end(partition);
  }

  /** For what a worker says without an epoch, or about one. */
  CompletableFuture<Long> append(String node, SpecificRecord event) {
    return batcher.append(new Outcome(node, event, Epochs.NONE));
  }

  long appendAndWait(String node, SpecificRecord event) throws InterruptedException {
    return log.await(append(node, event));
  }

  /**
   * Appends a withdrawal, which ends the round if nothing has yet, and computes the saga's own
   * verdict.
   */
  Ruling withdraw(String node, Round round, Doubt doubt) throws InterruptedException {
    long last = appendAndWait(node, new Withdrew(round, doubt));
    if (last < round.getFrom()) {
      return Ruling.STRANDED;
    }
    List<Outcome> outcomes = read(round.getFrom(), last);
    if (doubt != Doubt.SUCCESSION) {
      return Ruling.forVoter(round, node, outcomes);
    }
    long deadline = System.nanoTime() + Ruling.PATIENCE.toNanos();
    while (true) {
      Ruling ruling =
          Ruling.forSuccessor(
              round,
              outcomes,
              () ->
                  openedRounds.has(
                      round,
                      () -> read(round.getFrom() - 1, round.getFrom() - 1).stream().findFirst()),
              System.nanoTime() < deadline);
      if (ruling != Ruling.WAIT) {
        return ruling;
      }
      Thread.sleep(LISTENING);
      long newest = end() - 1;
      outcomes.addAll(newest > last ? read(last + 1, newest) : List.of());
      last = newest;
    }
  }

  /** One at a time, so that a hundred nodes in doubt do not open a hundred consumers. */
  private List<Outcome> read(long first, long last) {
    List<Outcome> outcomes = new ArrayList<>();
    synchronized (reading) {
      log.read(
          partition,
          first,
          last + 1,
          record -> {
            if (log.belongs(record, fleet)) {
              Codec.readOutcome(record.value()).ifPresent(outcomes::add);
            }
          });
    }
    return outcomes;
  }
}
