package dev.lockstep.tools;

import dev.lockstep.schemas.HistoryTool;
import java.util.Optional;
import java.util.function.Function;

/**
 * How a tool records the files that it has applied.
 *
 * @param table the name of its history table, unless it is told another
 * @param entries empty for a file of which only the tool could write the row
 */
public record Keeping(
    HistoryTool tool, String table, Function<MigrationFile, Optional<Entry>> entries) {
  /** As in a {@link dev.lockstep.schemas.ToolRow}. */
  public record Entry(String version, String description, String script, String checksum) {}

  /** For a tool that records only the number. */
  static Keeping ofNumbers(HistoryTool tool, String table) {
    return new Keeping(
        tool, table, file -> Optional.of(new Entry(file.version(), "", file.name(), "")));
  }
}
