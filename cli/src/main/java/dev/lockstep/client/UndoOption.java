package dev.lockstep.client;

import dev.lockstep.input.Problem;
import dev.lockstep.output.Scripts;
import dev.lockstep.tools.Body;
import dev.lockstep.tools.Choices;
import dev.lockstep.tools.Tools;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** {@code --undo}, the script that takes a trial back. */
public final class UndoOption {

  @Option(
      names = "--undo",
      paramLabel = "FILE",
      description =
          "With --canary or --canary-tenants: the script that takes the change back after a cancel. By default it is the file's own down part.")
  @Nullable String undoFile;

  public boolean isTrial(SagaOptions how) {
    if (!how.given().hasCanaries() && undoFile != null) {
      throw new Problem(
          "--undo goes with --canary; to undo migrations that every node has, use lockstep undo");
    }
    return how.given().hasCanaries();
  }

  /** The script of --undo. */
  public Optional<Body> undo(Choices choices) {
    return Optional.ofNullable(undoFile)
        .map(Path::of)
        .map(
            path ->
                new Body(path, Tools.asUndo(path, Scripts.read(path.toString()), choices), false));
  }
}
