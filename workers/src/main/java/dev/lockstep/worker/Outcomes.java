package dev.lockstep.worker;

import dev.lockstep.input.Limits;
import dev.lockstep.log.Log;
import dev.lockstep.round.Epochs;
import dev.lockstep.round.Ruling;
import dev.lockstep.schemas.Doubt;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Withdrew;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.apache.avro.specific.SpecificRecord;

/** A fleet's {@code outcomes}, as its workers use it. Safe for use by many threads. */
final class Outcomes {

  private static final long LISTENING = 100;

  private final Log log;
  private final OutcomeBatcher batcher;
  private final OpenedRounds openedRounds;
  private final SharedReading<Class<Outcome>, Long> ends;
  private final SharedReading<Round, NavigableMap<Long, Outcome>> rounds;

  Outcomes(Log log, OutcomeBatcher batcher) {
    this.log = log;
    this.batcher = batcher;
    this.openedRounds = new OpenedRounds(log);
    ends = new SharedReading<>(log::end);
    rounds = new SharedReading<>(round -> read(round.getFrom(), log.end(Outcome.class)));
  }

  /** The journal repeats a report, with the facts that it has caused. */
  int largestScript() {
    return log.recordBytes() - Limits.LEDGER_PAGE_BYTES;
  }

  long end() throws InterruptedException {
    return ends.get(Outcome.class);
  }

  /** For what a worker says without an epoch, or about one. */
  CompletableFuture<Long> append(String node, SpecificRecord event) {
    return batcher.append(new Outcome(node, event, Epochs.NONE, -1L));
  }

  long appendAndWait(String node, SpecificRecord event) {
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
    NavigableMap<Long, Outcome> read = rounds.get(round);
    if (!read.containsKey(last)) {
      // The end that a reader may see can lag an append, as behind another producer's transaction.
      read = read(round.getFrom(), last + 1);
    }
    List<Outcome> outcomes = List.copyOf(read.headMap(last, true).values());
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
                      () ->
                          read(round.getFrom() - 1, round.getFrom()).values().stream().findFirst()),
              System.nanoTime() < deadline);
      if (ruling != Ruling.WAIT) {
        return ruling;
      }
      Thread.sleep(LISTENING);
      List<Outcome> further = List.copyOf(rounds.get(round).values());
      outcomes = further.size() > outcomes.size() ? further : outcomes;
    }
  }

  private NavigableMap<Long, Outcome> read(long first, long end) {
    NavigableMap<Long, Outcome> outcomes = new TreeMap<>();
    log.read(Outcome.class, first, end, stored -> outcomes.put(stored.offset(), stored.record()));
    return outcomes;
  }
}
