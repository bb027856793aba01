package dev.lockstep.batch;

import java.time.Duration;

/**
 * Makes each batch take about as long as it should. A batch may have a cost that its size does not
 * change, such as the hashing of a joined table. Most of its time must then still go into its rows.
 */
public final class BatchSize {
  private static final int MOST_GROWTH = 8;
  private static final int FLOORS_IN_A_BATCH = 3;

  private final long target;
  private final int most;
  private int next = 1;

  /** The least that a batch has taken since the last of size 1. */
  private long floor;

  public BatchSize(Duration target, int most) {
    this.target = target.toNanos();
    this.most = most;
  }

  public int next() {
    return next;
  }

  /** A batch of this size has taken so long. */
  public void took(int size, long nanos) {
    floor = size == 1 ? nanos : Math.min(floor, nanos);
    double speed = (double) Math.max(target, FLOORS_IN_A_BATCH * floor) / Math.max(1, nanos);
    next = (int) Math.max(1, Math.min(most, size * Math.min(speed, MOST_GROWTH)));
  }
}
