package dev.lockstep.api;

import java.time.Instant;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * A folder held against the fleet's history.
 *
 * @param version the fleet's version, which counts its sagas and is no file's version
 */
public record Info(long version, List<Migration> migrations) {
  /** Where a file stands. */
  public enum State {
    /** Lockstep has run it. */
    APPLIED,
    /** Another tool has run it. */
    IMPORTED,
    /** It is at or below the baseline. */
    BASELINE,
    /** It was recorded as applied by hand. */
    MARKED,
    /** A server is about to run it. */
    QUEUED,
    /** It is still to run. */
    PENDING,
    /** Only its first steps have committed. The next migrate goes on from there. */
    FAILED,
    /** It did not run, because one before it failed. */
    BEHIND,
    /** It is repeatable, and differs from what was applied. */
    CHANGED,
    /** It runs in every migrate. */
    ALWAYS,
    /** It is new, and older than one that is applied. */
    LATE,
    /** It has changed since it was applied. */
    EDITED,
    /** Its tool would pass over it. */
    SKIPPED,
    /** It comes after the target. */
    ABOVE_TARGET,
    /** It is a baseline file, or is covered by one. */
    NOT_NEEDED,
    /** It is applied, and gone from the folder. */
    MISSING
  }

  /**
   * One file.
   *
   * @param version as its tool spells it; null if the file is missing
   * @param since when it came into its state, where that is known
   */
  public record Migration(
      String name, @Nullable String version, State state, @Nullable Instant since) {}

  /** The names of the files that are still to run. */
  public List<String> pending() {
    return migrations.stream()
        .filter(
            file ->
                EnumSet.of(
                        State.PENDING,
                        State.FAILED,
                        State.BEHIND,
                        State.CHANGED,
                        State.ALWAYS,
                        State.LATE)
                    .contains(file.state()))
        .map(Migration::name)
        .toList();
  }

  static Migration of(dev.lockstep.flow.MigrateResult.Listed file) {
    return new Migration(
        file.name(),
        file.version(),
        State.valueOf(file.state().replace(' ', '_').toUpperCase(Locale.ROOT)),
        file.time());
  }
}
