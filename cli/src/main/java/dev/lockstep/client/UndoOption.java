package dev.lockstep.client;

import dev.lockstep.hazard.Losses;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.sql.Lexer;
import dev.lockstep.sql.Query;
import dev.lockstep.terminal.Scripts;
import dev.lockstep.tools.Body;
import dev.lockstep.tools.Choices;
import dev.lockstep.tools.Tools;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** {@code --undo}, the script that takes a trial back. */
public final class UndoOption {

  @Option(
      names = "--undo",
      paramLabel = "FILE",
      description =
          "With --canary: the script that takes the change back after a cancel. By default it is the file's own down part.")
  @Nullable String undoFile;

  public boolean isTrial(SagaOptions how) {
    if (how.canaries().isEmpty() && undoFile != null) {
      throw new Problem(
          "--undo goes with --canary; to undo migrations that every node has, use lockstep undo");
    }
    return !how.canaries().isEmpty();
  }

  /**
   * What a cancel would do to the canaries' rows, which nothing compares. The undo script must be
   * readable.
   */
  public static Optional<String> warningAbout(String undo) {
    List<String> drops = Losses.of(undo);
    if (!drops.isEmpty()) {
      return Optional.of(
          "a cancel loses data on the canaries: the undo script " + Texts.names(drops));
    }
    return Lexer.statements(undo)
            .allMatch(
                sql ->
                    sql.command() instanceof Query query
                        && query.writes().isEmpty()
                        && query.calls().isEmpty())
        ? Optional.of(
            "the undo script changes nothing, so the canaries keep the script's rows after a cancel")
        : Optional.empty();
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
