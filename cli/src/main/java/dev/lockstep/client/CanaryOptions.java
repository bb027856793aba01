package dev.lockstep.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.hazard.Losses;
import dev.lockstep.sql.Lexer;
import dev.lockstep.sql.Query;
import dev.lockstep.terminal.Scripts;
import dev.lockstep.tools.Body;
import dev.lockstep.tools.Choices;
import dev.lockstep.tools.Tools;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that make a saga a trial. */
public final class CanaryOptions {
  @Option(
      names = "--canary",
      paramLabel = "NODE",
      split = ",",
      description =
          "Rehearse on every member, commit on these nodes alone, and wait for lockstep approve or cancel.")
  List<String> nodes = new ArrayList<>();

  @Option(
      names = "--undo",
      paramLabel = "FILE",
      description =
          "With --canary: the script that takes the change back after a cancel. By default it is the file's own down part.")
  @Nullable String undoFile;

  public boolean isTrial() {
    if (nodes.isEmpty() && undoFile != null) {
      throw new Problem(
          "--undo goes with --canary; to undo migrations that every node has, use lockstep undo");
    }
    return !nodes.isEmpty();
  }

  public void addTo(ObjectNode body) {
    nodes.stream().map(String::strip).forEach(body.putArray("canary")::add);
  }

  public boolean are(JsonNode names) {
    return names
        .valueStream()
        .map(JsonNode::asText)
        .collect(Collectors.toSet())
        .equals(nodes.stream().map(String::strip).collect(Collectors.toSet()));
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
