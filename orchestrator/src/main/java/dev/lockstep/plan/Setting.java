package dev.lockstep.plan;

import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** A statement that only changes a setting: SET, RESET, or the set_config that pg_dump writes. */
public record Setting(String name, String value, boolean local) {
  public static Optional<Setting> of(Sql sql) {
    if (sql.is(0, "reset")) {
      return Optional.of(new Setting(sql.value(1), "default", false));
    }
    if (sql.is(0, "set") && !sql.isAny(1, "constraints", "transaction")) {
      int name = sql.isAny(1, "session", "local") ? 2 : 1;
      int value = name + (sql.isAny(name + 1, "to", "=") ? 2 : 1);
      return Optional.of(folded(sql.value(name), sql.value(value), sql.is(1, "local")));
    }
    int call = sql.is(1, "pg_catalog", ".") ? 3 : 1;
    if (sql.is(0, "select")
        && sql.is(call, "set_config", "(")
        && sql.size() == call + 8
        && sql.has(call + 2, Token.Type.STRING)
        && sql.has(call + 4, Token.Type.STRING)) {
      return Optional.of(
          folded(sql.value(call + 2), sql.value(call + 4), sql.is(call + 6, "true")));
    }
    if (sql.is(0, "select")
        && sql.is(call, "set_config", "(", "'search_path'", ",")
        && sql.has(call + 4, Token.Type.STRING)
        && sql.is(
            call + 5,
            "|",
            "|",
            "pg_catalog",
            ".",
            "current_setting",
            "(",
            "'search_path'",
            ")",
            ",",
            "false",
            ")")
        && sql.size() == call + 16) {
      // As migrate --schema puts its schema before the node's own.
      return Optional.of(folded("search_path", sql.value(call + 4), false));
    }
    return Optional.empty();
  }

  private static Setting folded(String name, String value, boolean local) {
    return new Setting(name.toLowerCase(Locale.ROOT), value.toLowerCase(Locale.ROOT), local);
  }

  /** Refuses the settings under which the text would mean something else than it was lexed to. */
  void check(Sql sql) {
    if (value.equals("default")) {
      return;
    }
    if (name.equals("standard_conforming_strings")
        && !Set.of("on", "true", "yes", "1").contains(value)) {
      throw sql.refused(
          "standard_conforming_strings must stay on; write E'...' for a string with backslash escapes");
    }
    if (Set.of("client_encoding", "names").contains(name)
        && !Set.of("utf8", "utf-8", "unicode").contains(value)) {
      throw sql.refused(
          "client_encoding must stay UTF8; save the script as UTF-8 and remove this line");
    }
    if (name.equals("datestyle")
        && Stream.of("german", "sql", "postgres").anyMatch(value::contains)) {
      throw sql.refused(
          "DateStyle must keep the ISO output format; the order may change, as in 'ISO, DMY'");
    }
  }

  /** Whether its lasting past the script's own COMMIT could change what later statements make. */
  boolean mustEndWithTransaction() {
    return local && !name.endsWith("_timeout") && !name.endsWith("_mem");
  }
}
