package dev.lockstep.client;

import dev.lockstep.migrate.Convention;
import dev.lockstep.migrate.Directory;
import dev.lockstep.migrate.Placeholders;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** How a migration directory is read. */
final class DirectoryOptions {
  @Option(
      names = "--format",
      paramLabel = "TOOL",
      description =
          "flyway, golang-migrate, sqlx, prisma, diesel, goose or dbmate. Without it, the files tell.")
  @Nullable String format;

  @Option(
      names = "--skip",
      paramLabel = "GLOB",
      description = "Files or folders that are no migrations.")
  List<String> skip = new ArrayList<>();

  @Option(
      names = "--placeholder",
      paramLabel = "NAME[=VALUE]",
      description =
          "Replace $${NAME} by the value, or by the variable of that name. With none, nothing is replaced.")
  List<String> values = new ArrayList<>();

  Directory read(List<Path> roots) {
    return new Directory(roots, format == null ? null : Convention.named(format), skip);
  }

  Placeholders placeholders() {
    return new Placeholders(values);
  }
}
