package dev.lockstep.tools;

import dev.lockstep.tools.Folder.Entry;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;

/**
 * sql-migrate: every {@code .sql} file, with {@code -- +migrate} annotations. A file's name is its
 * identity.
 */
final class SqlMigrate extends Tool {
  static final Markers MARKERS =
      Markers.of(
          "\\+[ \\t]*migrate[ \\t]+",
          ".*?",
          "(up|down)\\b.*|statement(begin|end)",
          "-- +migrate Up");

  SqlMigrate(Folder folder, Choices choices) {
    super("sql-migrate", folder, choices);
  }

  @Override
  Optional<Sign> sign(Entry entry) {
    return when(entry.depth() == 1 && folder.hasComment(entry, MARKERS.line()), Sign.OWN);
  }

  @Override
  boolean take(Entry entry) {
    return entry.depth() == 1 && entry.isSql() && add(entry, entry.name(), entry.name());
  }

  /** By number and then by name; names without a number come last. */
  @Override
  public String rank(String name) {
    return TEXT_RANK + number(name).map(Tool::numberRank).orElse("z") + name;
  }

  @Override
  Body read(Path path, String text) {
    return Markers.join(path, MARKERS.cut(path, text, "up"), "up.*notransaction.*");
  }

  @Override
  Optional<Body> readDown(Path path, String text) {
    return Optional.of(
        Markers.join(path, MARKERS.cut(path, text, "down"), "down.*notransaction.*"));
  }

  @Override
  public boolean owns(HistoryTable table) {
    return table.columns().equals(Set.of("id", "applied_at"));
  }

  @Override
  public Applied applied(HistoryTable table) {
    return listed(table, "id", "applied_at");
  }
}
