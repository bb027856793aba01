package dev.lockstep.round;

/** How a round ends. Only a {@link Tally} gives one. */
public enum Verdict {
  OPEN,
  COMMIT,
  RELEASE
}
