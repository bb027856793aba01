package dev.lockstep.connection;

import dev.lockstep.input.Problem;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;

/** The parameters that migration tools add to a URL, which neither libpq nor the driver knows. */
final class ToolParameters {
  private static final String TABLE = "x-migrations-table";
  private static final String QUOTED = "x-migrations-table-quoted";

  /** About the tool's own pool, or how it sends statements. */
  private static final Set<String> IGNORED =
      Set.of(
          "connection_limit",
          "pool_timeout",
          "socket_timeout",
          "statement_cache_size",
          "statement-cache-capacity",
          "x-multi-statement",
          "x-multi-statement-max-size");

  private static final Map<String, String> REFUSED =
      Map.of(
          "x-statement-timeout", "leave it out, and give submit or migrate --statement-timeout",
          "pgbouncer",
              "Lockstep needs a connection of its own, so give the database's address and not the pooler's");

  private ToolParameters() {}

  /** Returns false if the parameter is none of them. */
  static boolean read(String name, String value, Properties properties) {
    if (REFUSED.containsKey(name) && !value.equals("false")) {
      throw new Problem("the URL has the parameter " + name + "; " + REFUSED.get(name));
    }
    switch (name) {
      case "schema" -> properties.put("currentSchema", Db.name(value));
      case "search_path" -> properties.put("currentSchema", value);
      case TABLE, QUOTED -> properties.put(name, value);
      default -> {
        return IGNORED.contains(name) || REFUSED.containsKey(name);
      }
    }
    return true;
  }

  /** golang-migrate's history table, as SQL spells it. */
  static Optional<String> historyTable(Properties properties) {
    boolean quoted = properties.getProperty(QUOTED, "").matches("(?i)1|t|true");
    return Optional.ofNullable(properties.getProperty(TABLE))
        .map(table -> quoted ? table : Db.name(table));
  }
}
