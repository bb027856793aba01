package dev.lockstep.migrate;

import dev.lockstep.events.Problem;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Values for {@code ${name}}. With none given, such text stays as it is, since function bodies may
 * hold it.
 */
public final class Placeholders {
  private static final Pattern USE = Pattern.compile("\\$\\{([\\w.:-]+)}");

  private final Map<String, String> values = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

  /** Each is {@code NAME=VALUE}, or the name of an environment variable. */
  public Placeholders(List<String> arguments) {
    for (String argument : arguments) {
      String[] pair = argument.split("=", 2);
      String value = pair.length == 2 ? pair[1] : System.getenv(argument);
      if (value == null || !USE.matcher("${" + pair[0] + "}").matches()) {
        throw new Problem("--placeholder takes NAME=VALUE, or the name of a variable that is set");
      }
      values.put(pair[0], value);
    }
  }

  boolean isOff() {
    return values.isEmpty();
  }

  String fill(String text) {
    USE.matcher(isOff() ? "" : text)
        .results()
        .filter(use -> !values.containsKey(use.group(1)))
        .findFirst()
        .ifPresent(
            use -> {
              throw new Problem(
                  use.group()
                      + " at line "
                      + text.substring(0, use.end()).lines().count()
                      + " has no value; give it one with --placeholder");
            });
    return fillKnown(text);
  }

  String fillKnown(String text) {
    return USE.matcher(text)
        .replaceAll(
            use -> Matcher.quoteReplacement(values.getOrDefault(use.group(1), use.group())));
  }
}
