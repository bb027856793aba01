package dev.lockstep.shadow;

import dev.lockstep.connection.Db;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;

/** The settings under which a definition is printed whole, and means the same when it is read. */
final class Pinned {
  private static final Map<String, String> SETTINGS =
      Map.of(
          "search_path", "",
          "extra_float_digits", "3",
          "default_tablespace", "",
          "quote_all_identifiers", "off",
          "transform_null_equals", "off",
          "array_nulls", "on",
          "jit", "off",
          "plan_cache_mode", "force_generic_plan");

  interface Work<T> {
    T run() throws SQLException;
  }

  private Pinned() {}

  /** In a transaction. An error leaves the settings to its rollback. */
  static <T> T get(Db db, Work<T> work) throws SQLException {
    List<String> names = List.copyOf(SETTINGS.keySet());
    List<String> before = exchange(db, names, names.stream().map(SETTINGS::get).toList());
    T result = work.run();
    var unused = exchange(db, names, before);
    return result;
  }

  /** Sends statements that were printed under these settings. */
  static void send(Db db, List<String> statements) throws SQLException {
    var unused =
        get(
            db,
            () -> {
              db.sendAll(statements);
              return true;
            });
  }

  private static List<String> exchange(Db db, List<String> names, List<String> values)
      throws SQLException {
    return db.texts(
        "SELECT pg_catalog.current_setting(name), pg_catalog.set_config(name, value, true) FROM ROWS FROM (pg_catalog.unnest(?::text[]), pg_catalog.unnest(?::text[])) given (name, value)",
        names.toArray(String[]::new),
        values.toArray(String[]::new));
  }
}
