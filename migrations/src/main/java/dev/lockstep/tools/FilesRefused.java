package dev.lockstep.tools;

import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Files that cannot run as their tool would run them. Nothing has run. */
public final class FilesRefused extends Problem {
  /** One reason, at its place. */
  public record Fault(Path path, @Nullable Integer line, String message) {
    @Override
    public String toString() {
      return path + (line == null ? "" : ", line " + line) + ": " + message;
    }
  }

  public final transient List<Fault> faults;

  public FilesRefused(List<Fault> faults) {
    super(
        Refusals.text(
            "nothing was run, because of "
                + Texts.count(faults.stream().map(Fault::path).distinct().count(), "file"),
            faults.stream().map(Fault::toString).toList()));
    this.faults = faults;
  }

  public FilesRefused(Path path, @Nullable Integer line, String message) {
    this(List.of(new Fault(path, line, message)));
  }
}
