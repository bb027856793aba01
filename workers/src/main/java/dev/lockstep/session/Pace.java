package dev.lockstep.session;

import dev.lockstep.schemas.IndexBuild;
import java.time.Duration;
import java.util.Objects;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Estimates the rate of a phase and the time that is left of it, from how fast it has gone since it
 * was first seen or last stood still.
 */
public final class Pace {
  /** A standstill is longer than this, and ten times as long as the steps before it. */
  private static final long SHORTEST_STANDSTILL = Duration.ofSeconds(2).toNanos();

  private final LongSupplier clock;
  private String phase = "";
  private long since;
  private double from;
  private @Nullable Long rowsFrom;
  private double reached;
  private long reachedAt;
  private int steps;

  public Pace() {
    this(System::nanoTime);
  }

  Pace(LongSupplier clock) {
    this.clock = clock;
  }

  /** {@code fraction} is negative where nobody can tell. */
  public synchronized IndexBuild report(String current, double fraction, @Nullable Long rows) {
    long now = clock.getAsLong();
    boolean stoodStill =
        steps > 0
            && now - reachedAt > Math.max(SHORTEST_STANDSTILL, 10 * (reachedAt - since) / steps);
    if (!current.equals(phase)
        || fraction < reached
        || from < 0
        || stoodStill
        || (steps == 0 && fraction == reached && Objects.equals(rows, rowsFrom))) {
      phase = current;
      since = now;
      from = fraction;
      rowsFrom = rows;
      steps = 0;
    } else if (fraction > reached) {
      steps++;
    }
    reachedAt = steps == 0 || fraction > reached ? now : reachedAt;
    reached = fraction;
    return IndexBuild.newBuilder()
        .setPhase(current)
        .setPercent(fraction < 0 ? null : Integer.valueOf((int) (100 * fraction)))
        .setRows(rows)
        .setSecondsLeft(
            steps == 0
                ? null
                : Long.valueOf(
                    (long)
                        Math.ceil((reachedAt - since) / 1e9 * (1 - fraction) / (fraction - from))))
        .setRowsPerSecond(
            rows == null || rowsFrom == null || rows <= rowsFrom || now == since
                ? null
                : Long.valueOf(Math.round((rows - rowsFrom) * 1e9 / (now - since))))
        .build();
  }
}
