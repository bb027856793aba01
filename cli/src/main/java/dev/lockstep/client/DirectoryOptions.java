package dev.lockstep.client;

import dev.lockstep.migrate.Reading;
import dev.lockstep.tools.Placeholders;
import dev.lockstep.tools.Tools;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** How a migration directory is read. */
public final class DirectoryOptions {
  @Option(
      names = "--format",
      paramLabel = "TOOL",
      description = Tools.NAMES + ". Without it, the files tell.")
  @Nullable String format;

  @Option(
      names = "--skip",
      paramLabel = "GLOB",
      description = "Files or folders that are no migrations.")
  List<String> skip = new ArrayList<>();

  @Option(
      names = "--schema",
      paramLabel = "NAME",
      split = ",",
      description =
          "Create this schema, and put it first in each file's search path. The fleet remembers it.")
  List<String> schemas = new ArrayList<>();

  @Option(
      names = "--placeholder",
      paramLabel = "NAME[=VALUE]",
      description = "Replace $${NAME} by the value, or by the variable of that name.")
  List<String> values = new ArrayList<>();

  @Option(
      names = "--no-placeholders",
      description = "Keep $${NAME} as it is, as Flyway does with placeholderReplacement=false.")
  boolean noPlaceholders;

  @Option(
      names = "--context",
      paramLabel = "NAME",
      split = ",",
      description = "Liquibase's contexts to run; * is all.")
  List<String> contexts = new ArrayList<>();

  @Option(
      names = "--label-filter",
      paramLabel = "EXPRESSION",
      description = "Liquibase's labels to run.")
  String labels = "";

  public Reading reading() {
    return new Reading(
        format, skip, schemas, new Placeholders(values, noPlaceholders), contexts, labels);
  }
}
