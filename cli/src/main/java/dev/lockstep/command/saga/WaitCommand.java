package dev.lockstep.command.saga;

import dev.lockstep.client.ClientOptions;
import dev.lockstep.follow.Waiting;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code lockstep wait}. */
@CommandLine.Command(
    name = "wait",
    description = "Follow a saga to its end. Exits 0 if it committed, 1 if it aborted.",
    footer = "%nExample:%n  lockstep wait add-email --timeout 10m")
public final class WaitCommand implements Callable<Integer> {
  @Parameters(paramLabel = "ID", description = "The saga's id.")
  String id;

  @Option(
      names = "--timeout",
      paramLabel = "D",
      description = "Stop waiting after this long. The saga goes on.")
  @Nullable Duration timeout;

  @Option(names = "--trial", description = "Also exit 0 as soon as the saga is on trial.")
  boolean trial;

  @Mixin ClientOptions options;

  @Override
  public Integer call() {
    return Waiting.follow(options.client(), options.output(), id, timeout, trial, List.of());
  }
}
