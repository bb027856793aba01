package dev.lockstep.tasks;

import dev.lockstep.input.Limits;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * How long each of a node's latest sagas may have kept the application waiting. Safe for use by
 * several threads.
 */
public final class LockTimes {
  /** More than can be under way at once. */
  private static final int KEPT = 2 * Limits.URGENT;

  private final Map<Long, Duration> bySaga = new LinkedHashMap<>();

  synchronized void add(long saga, Duration time) {
    if (!time.isZero()) {
      bySaga.merge(saga, time, Duration::plus);
    }
    if (bySaga.size() > KEPT) {
      bySaga.remove(bySaga.keySet().iterator().next());
    }
  }

  /** Rounded up. */
  public synchronized long millis(long saga) {
    return bySaga.getOrDefault(saga, Duration.ZERO).plusNanos(999_999).toMillis();
  }
}
