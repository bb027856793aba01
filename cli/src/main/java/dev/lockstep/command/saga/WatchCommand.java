package dev.lockstep.command.saga;

import dev.lockstep.client.ClientOptions;
import dev.lockstep.document.FleetReport;
import dev.lockstep.document.Json;
import dev.lockstep.follow.Client;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Output;
import dev.lockstep.terminal.Terminal;
import java.time.Duration;
import java.time.Instant;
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
  public Integer call() {
    Client client = options.client();
    Terminal output = options.output();
    long now = client.api().version(0, null, 0, Duration.ZERO).version();
    long seen = Math.max(0, from == null ? Math.min(now, until) - RECENT : from - 1);
    if (seen >= now && seen < until) {
      output.progress(
          "Fleet " + options.fleet.name() + " is at version " + now + "; waiting for changes.");
    }
    while (seen < until && !output.isClosed()) {
      long after = seen;
      for (FleetReport.Change change :
          client
              .poll(
                  api ->
                      api.changes(
                          after,
                          (int) Math.min(1000, until - after),
                          Client.pollUntil(Instant.MAX)))
              .changes()) {
        output.line(
            options.json
                ? Json.tree(change).toString()
                : "version "
                    + change.version()
                    + "  "
                    + Output.cell(change.id())
                    + (change.reshaped().isEmpty()
                        ? ""
                        : "  reshaped: " + String.join(", ", change.reshaped())));
        seen = change.version();
      }
    }
    return Exit.DONE;
  }
}
