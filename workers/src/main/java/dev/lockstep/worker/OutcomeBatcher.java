package dev.lockstep.worker;

import dev.lockstep.log.Log;
import dev.lockstep.schemas.Outcome;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/**
 * Lets the good news of a process's nodes travel together. The saga cannot act on it until every
 * node has sent its own, and each write costs the broker a sync. Safe for use by many threads.
 */
final class OutcomeBatcher {
  private static final Duration PATIENCE = Duration.ofMillis(50);

  private record Gathered(Outcome outcome, CompletableFuture<Long> offset) {}

  private final Log log;
  private final ScheduledExecutorService timers;
  private final List<Gathered> gathered = new ArrayList<>();
  private final Set<String> busy = ConcurrentHashMap.newKeySet();

  OutcomeBatcher(Log log, ScheduledExecutorService timers) {
    this.timers = timers;
    this.log = log;
  }

  /** These nodes will report next. It does not wait for an append that is under way. */
  void expect(List<String> nodes) {
    busy.clear();
    busy.addAll(nodes);
  }

  /** The node has nothing more to report for now. */
  synchronized void done(String node) {
    if (busy.remove(node) && busy.isEmpty()) {
      flush();
    }
  }

  /** Appends at once, after whatever is being gathered. */
  synchronized CompletableFuture<Long> append(Outcome outcome) {
    flush();
    return log.append(outcome);
  }

  /** Appends once the other nodes are done, or shortly. */
  synchronized CompletableFuture<Long> appendSoon(Outcome outcome) {
    Gathered next = new Gathered(outcome, new CompletableFuture<>());
    gathered.add(next);
    if (busy.isEmpty()) {
      flush();
    } else if (gathered.size() == 1) {
      var unused =
          timers.schedule(() -> flushIfWaiting(next), PATIENCE.toMillis(), TimeUnit.MILLISECONDS);
    }
    return next.offset();
  }

  private synchronized void flushIfWaiting(Gathered first) {
    if (gathered.contains(first)) {
      flush();
    }
  }

  private void flush() {
    if (gathered.isEmpty()) {
      return;
    }
    Iterator<CompletableFuture<Long>> offsets =
        log.appendAll(gathered.stream().map(Gathered::outcome).toList()).iterator();
    for (Gathered each : gathered) {
      var unused =
          offsets
              .next()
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
}
