package dev.lockstep.command.migrate;

import dev.lockstep.client.DirectoryOptions;
import dev.lockstep.flow.Subject;
import dev.lockstep.request.HistoryName;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Which history a command's folders have, and how they are read. */
public final class FolderOptions {
  @Option(
      names = "--history",
      paramLabel = "NAME",
      description =
          "A history of its own in the same fleet, for a folder whose versions are independent of the others'.")
  @Nullable String history;

  @Mixin public DirectoryOptions files;

  public Subject subject(List<Path> roots, boolean shared) {
    return new Subject(roots, files.reading(), HistoryName.of(shared, history));
  }
}
