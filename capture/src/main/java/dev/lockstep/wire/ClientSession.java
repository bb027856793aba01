package dev.lockstep.wire;

import static java.util.Objects.requireNonNullElse;

import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * One connection of the command's.
 *
 * @param entrance the name of the port through which it has come
 * @param settings those that it has asked for when it connected
 */
public record ClientSession(
    int number, String entrance, String database, Map<String, String> settings) {
  private static final Pattern OPTION = Pattern.compile("(?:-c\\s*|--)([^=\\s]+)=((?:\\\\.|\\S)*)");

  /** From a start-up message, after its version. */
  static ClientSession read(int number, String entrance, WireMessage start) {
    Map<String, String> settings = new LinkedHashMap<>();
    for (String name = start.string(); !name.isEmpty(); name = start.string()) {
      settings.put(name.toLowerCase(Locale.ROOT), start.string());
    }
    String user = requireNonNullElse(settings.remove("user"), "");
    String database = requireNonNullElse(settings.remove("database"), user);
    OPTION
        .matcher(requireNonNullElse(settings.remove("options"), ""))
        .results()
        .forEach(
            option ->
                settings.put(
                    option.group(1).toLowerCase(Locale.ROOT).replace('-', '_'),
                    option.group(2).replaceAll("\\\\(.)", "$1")));
    settings.keySet().removeIf(name -> name.startsWith("_pq_."));
    return new ClientSession(number, entrance, database, settings);
  }
}
