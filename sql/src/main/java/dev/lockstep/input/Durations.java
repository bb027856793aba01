package dev.lockstep.input;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Durations as users write them: {@code 500ms}, {@code 5s}, {@code 10m}, {@code 2h}, {@code 1d}.
 */
public final class Durations {
  private static final Pattern FORM =
      Pattern.compile("(\\d{1,10}(?:\\.\\d{1,3})?) ?(ms|s|m|min|h|d)");
  private static final Map<String, Long> MILLIS =
      Map.of("ms", 1L, "s", 1000L, "m", 60_000L, "min", 60_000L, "h", 3_600_000L, "d", 86_400_000L);

  private Durations() {}

  public static Duration parse(String text) {
    if (text.equals("0")) {
      return Duration.ZERO;
    }
    Matcher form = FORM.matcher(text.strip().toLowerCase(Locale.ROOT));
    if (!form.matches()) {
      throw new Problem("'" + text + "' is not a duration; write it like 500ms, 5s or 10m");
    }
    Duration duration =
        Duration.ofMillis(
            Math.round(
                Double.parseDouble(form.group(1)) * requireNonNull(MILLIS.get(form.group(2)))));
    if (duration.compareTo(Limits.DURATION) > 0) {
      throw new Problem("'" + text + "' is longer than the limit of " + format(Limits.DURATION));
    }
    return duration;
  }

  public static String format(Duration duration) {
    long millis = duration.toMillis();
    for (String unit : List.of("d", "h", "m", "s")) {
      long size = requireNonNull(MILLIS.get(unit));
      if (millis > 0 && millis % size == 0) {
        return millis / size + unit;
      }
    }
    return millis + "ms";
  }

  /** {@code what} names it in the refusal. */
  public static Duration parse(String what, String text) {
    try {
      return parse(text);
    } catch (Problem e) {
      throw Refused.invalid(what + ": " + e.getMessage());
    }
  }
}
