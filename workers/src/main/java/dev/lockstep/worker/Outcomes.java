package dev.lockstep.worker;

import dev.lockstep.events.Codec;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.Problem;
import dev.lockstep.events.Topic;
import dev.lockstep.events.Verdict;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Commit;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Doubt;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.schemas.Withdrew;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** A fleet's {@code outcomes}, as its workers use it. Safe for use by many threads. */
final class Outcomes {

  private static final Duration GATHERING = Duration.ofMillis(50);

  /** A vote with fewer names than this is below the size at which the saga would skip it. */
  private static final int SURELY_READABLE = 1000;

  private record Gathered(Outcome outcome, CompletableFuture<Long> offset) {}

  private final List<Gathered> gathered = new ArrayList<>();
  private final Set<String> busy = ConcurrentHashMap.newKeySet();
  private final Object reading = new Object();
  private final Consumer<Command> deliver;

  /** The round of which this process serves every member, and the offsets of their votes. */
  private volatile @Nullable Poll poll;

  private record Poll(Round round, Map<String, Long> votes) {}

  private final EventLog log;
  private final String fleet;
  private final TopicPartition partition;

  /** {@code deliver} takes the commit of a round whose verdict the votes' own offsets show. */
  Outcomes(EventLog log, String fleet, Consumer<Command> deliver) {
    this.deliver = deliver;
    this.log = log;
    this.fleet = fleet;
    this.partition = log.partition(Topic.OUTCOMES, fleet);
  }

  long end() throws InterruptedException {
    return log.end(partition);
  }

  /** Appends at once, after whatever is being gathered. */
  synchronized CompletableFuture<Long> append(String node, Object event) {
    flush();
    return log.append(fleet, new Outcome(node, event));
  }

  /**
   * Appends soon. The saga cannot act on good news until every node has sent its own, so those of
   * this process travel together: each write costs the broker a sync.
   */
  synchronized CompletableFuture<Long> report(String node, Object event) {
    if (!(event instanceof VotedYes || event instanceof Committed)) {
      return append(node, event);
    }
    CompletableFuture<Long> offset = new CompletableFuture<>();
    Poll current = poll;
    if (event instanceof VotedYes yes
        && current != null
        && current.round().equals(yes.getRound())
        && yes.getReshaped().size() < SURELY_READABLE) {
      yes.setTogether(true);
      var unused = offset.thenAccept(at -> count(current, node, yes, at));
    }
    gathered.add(new Gathered(new Outcome(node, event), offset));
    if (busy.isEmpty()) {
      flush();
    } else if (gathered.size() == 1) {
      CompletableFuture.delayedExecutor(GATHERING.toMillis(), TimeUnit.MILLISECONDS, Runnable::run)
          .execute(this::flush);
    }
    return offset;
  }

  /** Of a command's nodes, those in {@code served} are this process's and will report on it. */
  synchronized void expect(Command command, List<String> served) {
    Poll current = poll;
    if (command.getOrder() instanceof Prepare prepare) {
      poll =
          served.size() == command.getNodes().size()
              ? new Poll(prepare.getRound(), new ConcurrentHashMap<>())
              : null;
      busy.clear();
      busy.addAll(served);
    } else if (command.getOrder() instanceof Commit commit
        && (current == null || !current.round().equals(commit.getRound()))) {
      busy.addAll(served);
    }
  }

  /** Runs on the producer's thread, in the order of the offsets. */
  private void count(Poll counted, String node, VotedYes yes, long offset) {
    counted.votes().put(node, offset);
    if (counted.votes().size() == yes.getMembers()
        && Verdict.isUnopposed(yes, offset)
        && Collections.min(counted.votes().values()) == yes.getRound().getFrom()) {
      busy.addAll(counted.votes().keySet());
      deliver.accept(
          new Command(
              List.copyOf(counted.votes().keySet()),
              List.of(),
              new Commit(yes.getRound(), 0L),
              null));
    }
  }

  synchronized void done(String node) {
    if (busy.remove(node) && busy.isEmpty()) {
      flush();
    }
  }

  private synchronized void flush() {
    for (Gathered each : gathered) {
      var unused =
          log.append(fleet, each.outcome())
              .whenComplete(
                  (offset, error) -> {
                    if (error == null) {
                      each.offset().complete(offset);
                    } else {
                      each.offset().completeExceptionally(error);
                    }
                  });
    }
    gathered.clear();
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
