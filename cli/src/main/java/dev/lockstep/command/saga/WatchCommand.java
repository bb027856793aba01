package dev.lockstep.command.saga;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.client.Client;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.client.SagaText;
import dev.lockstep.terminal.Exit;
import dev.lockstep.terminal.Output;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code lockstep watch}. */
@CommandLine.Command(
    name = "watch",
    description =
        "Print each version once every member has committed it. With --json, one JSON object to a line.",
    footer = "%nExample:%n  lockstep watch --json --from 1 --until 40")
public final class WatchCommand implements Callable<Integer> {
  private static final int RECENT = 10;

  @Option(
      names = "--from",
      paramLabel = "VERSION",
      description = "The first version to print. Without it, the last ten come first.")
  @Nullable Long from;

  @Option(names = "--until", paramLabel = "VERSION", description = "Exit after this version.")
  long until = Long.MAX_VALUE;

  @Mixin ClientOptions options;

  @Override
  public Integer call() throws InterruptedException {
    Client client = options.client();
    Output output = options.output();
    long now = client.get("/version").path("version").asLong();
    long seen = Math.max(0, from == null ? Math.min(now, until) - RECENT : from - 1);
    if (seen >= now && seen < until) {
      output.progress(
          "Fleet " + options.fleet.name() + " is at version " + now + "; waiting for changes.");
    }
    while (seen < until && !output.isClosed()) {
      for (JsonNode change :
          client
              .poll("/changes?wait=20s&after=" + seen + "&limit=" + Math.min(1000, until - seen))
              .path("changes")) {
        output.line(
            options.json
                ? change.toString()
                : "version "
                    + change.path("version")
                    + "  "
                    + SagaText.field(change, "id")
                    + (change.path("reshaped").isEmpty()
                        ? ""
                        : "  reshaped: " + SagaText.join(change.path("reshaped"))));
        seen = change.path("version").asLong();
      }
    }
    return Exit.DONE;
  }
}
