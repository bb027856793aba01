package dev.lockstep.migrate;

import dev.lockstep.input.Problem;
import dev.lockstep.tools.Choices;
import dev.lockstep.tools.Folder;
import dev.lockstep.tools.MigrationFile;
import dev.lockstep.tools.MigrationFile.Role;
import dev.lockstep.tools.Refusals;
import dev.lockstep.tools.Tool;
import dev.lockstep.tools.Tools;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The migrations of one or more folders, as their tool sees them, in its order. */
public final class Directory {
  public final Tool tool;
  public final List<MigrationFile> files;

  private final Folder folder;
  private final Choices choices;

  /** {@code format} names the tool; without it the files tell. */
  public Directory(Folder folder, Choices choices, @Nullable String format) {
    this.folder = folder;
    this.choices = choices;
    tool = Tools.choose(folder, choices, format);
    files = tool.files();
  }

  /** The same folders as each other tool would see them. */
  List<Tool> otherTools() {
    return Tools.all(folder, choices).stream()
        .filter(other -> !other.name().equals(tool.name()))
        .toList();
  }

  /** What a user can mean by a version or a name: the last such file, or all of its change sets. */
  public List<MigrationFile> find(String text) {
    List<MigrationFile> called =
        files.stream()
            .filter(file -> file.role() != Role.CALLBACK && tool.isCalled(file, text))
            .toList();
    List<MigrationFile> preferred =
        called.stream().allMatch(file -> file.role() == Role.BASELINE)
            ? called
            : called.stream().filter(file -> file.role() != Role.BASELINE).toList();
    if (text.contains(":") && preferred.size() > 1) {
      throw Refusals.of(
          text + " can mean several change sets; give one's whole name",
          preferred.stream().map(MigrationFile::name).toList());
    }
    return preferred.stream()
        .filter(file -> file.path().equals(preferred.get(preferred.size() - 1).path()))
        .toList();
  }

  public List<MigrationFile> require(String flag, String text) {
    List<MigrationFile> found = find(text);
    if (found.isEmpty()) {
      throw new Problem(flag + ": no migration has the version or name " + text);
    }
    return found;
  }

  /**
   * The position of the last migration that a flag's value includes. A baseline file goes with its
   * version.
   */
  public int lastUpTo(String flag, String text) {
    List<MigrationFile> found = require(flag, text);
    MigrationFile last = found.get(found.size() - 1);
    return IntStream.range(0, files.size())
        .filter(i -> files.get(i).version().equals(last.version()))
        .max()
        .orElseThrow();
  }
}
