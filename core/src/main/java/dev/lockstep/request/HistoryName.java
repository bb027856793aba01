package dev.lockstep.request;

import dev.lockstep.input.Names;
import dev.lockstep.input.Refused;
import org.jspecify.annotations.Nullable;

/**
 * One of a fleet's histories. In a fleet with tenants it is theirs, unless it is the {@code shared}
 * one of its name.
 *
 * @param name empty for the default history
 */
public record HistoryName(boolean shared, String name) {
  /** What users call the one without a name. */
  public static final String DEFAULT = "default";

  public static HistoryName of(boolean shared, @Nullable String given) {
    return new HistoryName(
        shared,
        given == null || given.equals(DEFAULT)
            ? ""
            : Refused.unlessValid(() -> Names.require("history", given)));
  }

  /** As a request has it. */
  public @Nullable String given() {
    return name.isEmpty() ? null : name;
  }
}
