package dev.lockstep.sql;

import java.util.Map;
import java.util.Set;

/** The options of a statement, by their names, in lower case. */
public record Options(Map<String, String> values) {
  private static final Set<String> OFF = Set.of("false", "off", "0");

  public boolean isOn(String option) {
    return values.containsKey(option) && !isOff(option);
  }

  /** Whether the statement turns it off in so many words. */
  public boolean isOff(String option) {
    return OFF.contains(values.getOrDefault(option, ""));
  }
}
