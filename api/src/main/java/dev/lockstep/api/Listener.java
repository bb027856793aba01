package dev.lockstep.api;

/**
 * Hears of a call's progress, on the thread that has made the call. What it throws is logged, and
 * stops nothing.
 */
public interface Listener {
  /** A file has committed on every node of the run. */
  default void onApplied(String file) {}

  /** A file is taking its time. This comes for each node, a few times a second. */
  default void onProgress(Progress progress) {}

  /** A line that the command would print, such as that it waits for another run. */
  default void onMessage(String message) {}

  /** Something that a person should read, and that has not stopped the call. */
  default void onWarning(String warning) {}
}
