package dev.lockstep.worker;

import dev.lockstep.events.Codec;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.Problem;
import dev.lockstep.events.Topic;
import dev.lockstep.events.Verdict;
import dev.lockstep.schemas.Doubt;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Withdrew;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.TopicPartition;

/** A fleet's {@code outcomes}, as its workers use it. Safe for use by many threads. */
final class Outcomes {

  private final Object reading = new Object();
  private final EventLog log;
  private final String fleet;
  private final Gathering gathering;
  private final TopicPartition partition;

  Outcomes(EventLog log, String fleet, Gathering gathering) {
    this.log = log;
    this.fleet = fleet;
    this.gathering = gathering;
    this.partition = log.partition(Topic.OUTCOMES, fleet);
  }

  long end() throws InterruptedException {
    return log.end(partition);
  }

  CompletableFuture<Long> append(String node, Object event) {
    return gathering.append(new Outcome(node, event));
  }

  long appendAndWait(String node, Object event) throws InterruptedException {
    return log.await(append(node, event));
  }

  /**
   * Appends a withdrawal, which ends the round if nothing has yet, and computes the saga's own
   * verdict.
   */
  Verdict withdraw(String node, Round round, Doubt doubt) throws InterruptedException {
    long last = appendAndWait(node, new Withdrew(round, doubt));
    if (last < round.getFrom()) {
      throw new Problem(
          "the outcomes topic ends before offset " + round.getFrom() + ", where the round begins");
    }
    return Verdict.upToWithdrawal(round, read(round.getFrom(), last));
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
