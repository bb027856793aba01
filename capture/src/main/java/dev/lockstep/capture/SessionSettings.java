package dev.lockstep.capture;

import dev.lockstep.framework.Observed;
import dev.lockstep.input.Quoting;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.wire.ClientSession;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Follows each session's settings. A file is a session of its own, so it must make those that its
 * statements ran under.
 */
final class SessionSettings {
  /** They change only how the client is spoken to, or how a transaction begins. */
  private static final Pattern OF_THE_CLIENT =
      Pattern.compile(
          "application_name|client_.*|standard_conforming_strings|jit|extra_float_digits|session|default_transaction_.*|idle_.*|replication");

  private static final Pattern ZONE_IN_WORDS =
      Pattern.compile("(?i)local|interval\\s*'[^']*'[\\w\\s]*");

  private final Map<Integer, Map<String, String>> lasting = new HashMap<>();
  private final Map<Integer, Map<String, String>> ofTransactions = new HashMap<>();
  private final List<String> ownPath;

  /** {@code ownPath} is the scratch database's search path. */
  SessionSettings(List<String> ownPath) {
    this.ownPath = ownPath;
  }

  void note(Observed statement) {
    Command command = statement.sql().command();
    Map<String, String> ofSession = ofSession(statement.sent().session);
    if (command instanceof SessionCommand.DiscardAll
        || (command instanceof SessionCommand.Setting all && all.name().equals("all"))) {
      lasting.remove(statement.sent().session.number());
    } else if (command instanceof SessionCommand.Setting setting) {
      Map<String, String> local =
          ofTransactions.computeIfAbsent(
              statement.sent().transaction(), none -> new LinkedHashMap<>());
      local.remove(setting.name());
      put(setting.local() ? local : ofSession, setting.name(), setting.values());
    }
  }

  /** Each setting's value, as SQL. */
  Map<String, String> of(Observed statement) {
    Map<String, String> settings = new LinkedHashMap<>(ofSession(statement.sent().session));
    settings.putAll(ofTransactions.getOrDefault(statement.sent().transaction(), Map.of()));
    settings.values().removeIf(String::isEmpty);
    return settings;
  }

  private Map<String, String> ofSession(ClientSession session) {
    return lasting.computeIfAbsent(
        session.number(),
        number -> {
          Map<String, String> settings = new LinkedHashMap<>();
          session.settings().forEach((name, value) -> put(settings, name, List.of(value)));
          return settings;
        });
  }

  /** An empty value stands for the target's own. */
  private void put(Map<String, String> settings, String name, List<String> given) {
    List<String> values =
        switch (name) {
          case "search_path" -> schemas(given);
          case "datestyle" -> dateOrder(given);
          default -> given;
        };
    boolean isOwn =
        OF_THE_CLIENT.matcher(name).matches() || (name.equals("search_path") && isOwnPath(values));
    settings.put(
        name,
        isOwn
            ? ""
            : values.stream()
                .map(
                    value ->
                        name.equals("timezone") && ZONE_IN_WORDS.matcher(value).matches()
                            ? value
                            : Quoting.literal(value))
                .collect(Collectors.joining(", ")));
  }

  /**
   * The order says how a date is read. The style only says how it is printed, and a script must
   * leave that.
   */
  private static List<String> dateOrder(List<String> given) {
    String style =
        String.join(",", given)
            .toUpperCase(Locale.ROOT)
            .replaceAll("NONEURO\\w*|US", "MDY")
            .replaceAll("EURO\\w*", "DMY");
    return Stream.of("DMY", "YMD", "MDY", "GERMAN")
        .filter(style::contains)
        .limit(1)
        .map(order -> "ISO, " + order.replace("GERMAN", "DMY"))
        .toList();
  }

  /** A function or a start-up message gives the whole list as one text. */
  private static List<String> schemas(List<String> values) {
    return values.stream()
        .flatMap(list -> Stream.of(list.split(",", -1)))
        .map(name -> name.strip().replaceAll("^\"|\"$", ""))
        .toList();
  }

  private boolean isOwnPath(List<String> schemas) {
    List<String> named =
        schemas.stream()
            .filter(schema -> !schema.equals("$user") && !schema.equals("pg_catalog"))
            .toList();
    return !named.isEmpty()
        && named.size() <= ownPath.size()
        && named.equals(ownPath.subList(0, named.size()));
  }

  /** The statements that lead from some settings to others. */
  static List<String> changes(Map<String, String> from, Map<String, String> to) {
    return Stream.concat(
            from.keySet().stream()
                .filter(name -> !to.containsKey(name))
                .map(name -> "RESET " + spelled(name) + ";"),
            to.entrySet().stream()
                .filter(each -> !each.getValue().equals(from.get(each.getKey())))
                .map(
                    each ->
                        each.getKey().equals("timezone")
                            ? "SET TIME ZONE " + each.getValue() + ";"
                            : "SET " + spelled(each.getKey()) + " TO " + each.getValue() + ";"))
        .toList();
  }

  private static String spelled(String name) {
    return Name.of(name.split("\\.", -1)).quoted();
  }
}
