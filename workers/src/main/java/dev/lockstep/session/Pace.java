package dev.lockstep.session;

import dev.lockstep.schemas.IndexBuild;
import org.jspecify.annotations.Nullable;

/**
 * Estimates the rate of a phase and the time that is left of it, from how fast it has gone since it
 * was first seen.
 */
public final class Pace {
  private String phase = "";
  private long since;
  private double from;
  private @Nullable Long rowsFrom;

  /** {@code fraction} is negative where nobody can tell. */
  public synchronized IndexBuild report(String current, double fraction, @Nullable Long rows) {
    long now = System.nanoTime();
    if (!current.equals(phase) || fraction < from || from < 0) {
      phase = current;
      since = now;
      from = fraction;
      rowsFrom = rows;
    }
    Long left =
        fraction <= from
            ? null
            : Long.valueOf(
                (long) Math.ceil((now - since) / 1e9 * (1 - fraction) / (fraction - from)));
    return IndexBuild.newBuilder()
        .setPhase(current)
        .setPercent(fraction < 0 ? null : Integer.valueOf((int) (100 * fraction)))
        .setRows(rows)
        .setSecondsLeft(left)
        .setRowsPerSecond(
            rows == null || rowsFrom == null || rows <= rowsFrom || now == since
                ? null
                : Long.valueOf(Math.round((rows - rowsFrom) * 1e9 / (now - since))))
        .build();
  }
}
