package dev.lockstep.tools;

import dev.lockstep.tools.Folder.Entry;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;

/** dbmate: {@code N_x.sql} with {@code -- migrate:up} parts, in the order of the files' names. */
final class Dbmate extends NumberedTool {
  static final Markers MARKERS =
      Markers.of("migrate[ \\t]*:[ \\t]*", "(?:up|down)\\b.*?", ".*", "-- migrate:up");

  Dbmate(Folder folder, Choices choices) {
    super("dbmate", folder, choices);
  }

  @Override
  Optional<Sign> sign(Entry entry) {
    return when(isNumbered(entry) && folder.hasComment(entry, MARKERS.line()), Sign.OWN);
  }

  @Override
  Body read(Path path, String text) {
    return Markers.join(path, MARKERS.cut(path, text, "up"), "up.*transaction:false.*");
  }

  /** As dbmate does, it runs several down parts in the file's order. */
  @Override
  Optional<Body> readDown(Path path, String text) {
    return Optional.of(
        Markers.join(path, MARKERS.cut(path, text, "down"), "down.*transaction:false.*"));
  }

  @Override
  public Optional<String> normal(String version) {
    return Optional.of(version);
  }

  /** In a file's name an underscore follows the number. */
  @Override
  public String rank(String version) {
    return version + "_";
  }

  @Override
  public boolean owns(HistoryTable table) {
    return table.columns().equals(Set.of("version"))
        && !table.schema().equals(Supabase.SCHEMA)
        && !table.name().equals(Diesel.TABLE);
  }

  @Override
  public Applied applied(HistoryTable table) {
    return listed(table, "version");
  }
}
