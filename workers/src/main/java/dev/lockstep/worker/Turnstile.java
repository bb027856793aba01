package dev.lockstep.worker;

import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * Lets only so many nodes do their work at once. Safe for use by many threads.
 *
 * <p>Nodes that hang must not keep the others waiting, so their turns are given away once nothing
 * has begun or ended for a while. A limit on each turn's own time would not do: on a busy machine
 * every turn is slow, and letting more in makes it slower.
 */
final class Turnstile {
  private final Semaphore free;
  private final Set<Object> taken = ConcurrentHashMap.newKeySet();
  private final long patience;
  private final LongSupplier clock;
  private volatile long movedAt;

  /** The clock gives nanoseconds. */
  Turnstile(int atOnce, Duration patience, LongSupplier clock) {
    free = new Semaphore(atOnce, true);
    this.patience = patience.toNanos();
    this.clock = clock;
    movedAt = clock.getAsLong();
  }

  <T> T pass(Pacing.Work<T> work) throws SQLException, InterruptedException {
    while (!free.tryAcquire(patienceLeft(), TimeUnit.NANOSECONDS)) {
      giveAwayIfStuck();
    }
    Object turn = new Object();
    movedAt = clock.getAsLong();
    taken.add(turn);
    try {
      return work.run();
    } finally {
      end(turn);
    }
  }

  private long patienceLeft() {
    return movedAt + patience - clock.getAsLong();
  }

  private synchronized void giveAwayIfStuck() {
    if (patienceLeft() <= 0) {
      List.copyOf(taken).forEach(this::end);
    }
  }

  private void end(Object turn) {
    movedAt = clock.getAsLong();
    if (taken.remove(turn)) {
      free.release();
    }
  }
}
