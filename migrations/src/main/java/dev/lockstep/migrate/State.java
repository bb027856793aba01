package dev.lockstep.migrate;

import java.util.EnumSet;
import java.util.Locale;

/** Where a migration stands, as {@code migrate --list} shows it. */
public enum State {
  APPLIED,
  IMPORTED,
  BASELINE,
  MARKED,
  QUEUED,
  PENDING,
  FAILED,
  /** It did not run, because one before it in its chain failed. */
  BEHIND,
  /** A repeatable one that differs from what was applied. */
  CHANGED,
  /** It runs in every run. */
  ALWAYS,
  /** New, and below the highest applied. */
  LATE,
  EDITED,
  /** Its tool would pass over it. */
  SKIPPED,
  ABOVE_TARGET,
  /** A baseline file, or covered by one. */
  NOT_NEEDED,
  /** Applied, and gone from the folder. */
  MISSING;

  public String word() {
    return name().toLowerCase(Locale.ROOT).replace('_', ' ');
  }

  /** Whether it is still to be submitted, or awaited. */
  boolean isOpen() {
    return EnumSet.of(PENDING, QUEUED, FAILED, BEHIND, CHANGED, ALWAYS, LATE).contains(this);
  }
}
