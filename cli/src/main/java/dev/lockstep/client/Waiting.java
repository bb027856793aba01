package dev.lockstep.client;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.cli.Exit;
import dev.lockstep.cli.Output;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Follows a saga to its end: redrawn in place on a terminal, and as plain lines in a pipe. */
final class Waiting {
  private final Output output;
  private final boolean live = Boolean.getBoolean("lockstep.terminal");
  private final Map<String, String> told = new HashMap<>();
  private long linesDrawn;

  private Waiting(Output output) {
    this.output = output;
  }

  /** Prints the result, and returns the exit code. */
  static int follow(Client client, Output output, String id, @Nullable Duration timeout)
      throws InterruptedException {
    Waiting waiting = new Waiting(output);
    JsonNode saga = client.follow(id, timeout, waiting.live ? waiting::draw : waiting::tell);
    waiting.erase();
    output.result(saga, SagaText::describe);
    if (!Client.hasEnded(saga)) {
      output.progress(
          "lockstep: the wait timed out, and the saga goes on; the id to ask about is " + id);
      return Exit.NO_ANSWER;
    }
    return SagaText.field(saga, "state").equals("committed") ? Exit.DONE : Exit.FAILED;
  }

  private void tell(JsonNode saga) {
    if (Client.hasEnded(saga)) {
      return;
    }
    tellIfNew("saga", SagaText.headline(saga));
    saga.path("steps")
        .forEach(
            step -> {
              if (!SagaText.field(step, "state").equals("queued")) {
                tellIfNew(
                    "step " + step.path("id"),
                    "  step " + SagaText.field(step, "id") + ": " + SagaText.field(step, "state"));
              }
            });
    saga.path("nodes")
        .forEach(
            node ->
                tellIfNew(
                    "node " + node.path("name"),
                    "  node "
                        + SagaText.field(node, "name")
                        + ": "
                        + SagaText.field(node, "state")));
    tellIfNew("trouble", trouble(saga).stripTrailing());
  }

  private void tellIfNew(String subject, String line) {
    if (!line.isEmpty() && !line.equals(told.put(subject, line))) {
      output.progress(line);
    }
  }

  private void draw(JsonNode saga) {
    String picture =
        Output.plain(
            SagaText.headline(saga) + "\n" + SagaText.nodes(saga).indent(2) + trouble(saga));
    erase();
    // Wrapping is off while drawing, so that the number of lines to erase is known.
    output.rawProgress().append("\033[?7l").append(picture).append("\033[?7h").flush();
    linesDrawn = picture.lines().count();
  }

  private void erase() {
    if (linesDrawn > 0) {
      output.rawProgress().append("\033[" + linesDrawn + "F\033[J").flush();
    }
  }

  private static String trouble(JsonNode saga) {
    return SagaText.failure("Held up", saga.path("lastFailure"))
        + (SagaText.field(saga, "state").equals("committing")
            ? SagaText.failure("Error", saga.path("error"))
            : "");
  }
}
