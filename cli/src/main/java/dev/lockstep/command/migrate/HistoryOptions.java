package dev.lockstep.command.migrate;

import dev.lockstep.flow.Past;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** What {@code migrate} records as applied before it runs anything. */
final class HistoryOptions {
  @Option(
      names = "--baseline",
      paramLabel = "VERSION",
      description =
          "First record the files up to this version as applied, without running them. With none, no file has run, whatever history tables the nodes have.")
  @Nullable String baseline;

  @Option(
      names = "--import",
      description =
          "First take over the old tool's history table, which must agree across the nodes.")
  boolean importing;

  @Option(
      names = "--history-table",
      paramLabel = "NAME",
      description = "That table, if the nodes have several.")
  @Nullable String table;

  @Option(
      names = "--mark-applied",
      paramLabel = "VERSION",
      description =
          "First record this version or file as applied, as it is now, without running it.")
  List<String> marked = new ArrayList<>();

  @Option(
      names = "--keep-history-table",
      negatable = true,
      description =
          "Also write the old tool's history table, in each file's transaction. The history remembers it.")
  @Nullable Boolean keepsTable;

  Past past() {
    return new Past(baseline, importing, table, marked, keepsTable);
  }
}
