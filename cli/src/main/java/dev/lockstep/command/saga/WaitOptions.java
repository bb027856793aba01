package dev.lockstep.command.saga;

import dev.lockstep.document.SagaReport;
import dev.lockstep.follow.Client;
import dev.lockstep.follow.SagaText;
import dev.lockstep.follow.Waiting;
import dev.lockstep.input.Problem;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Output;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags of a command that lets a saga go on, and may follow it. */
final class WaitOptions {
  @Option(names = "--wait", description = "Follow the saga to its end.")
  boolean wait;

  @Option(
      names = "--timeout",
      paramLabel = "D",
      description = "Stop waiting after this long. The saga goes on.")
  @Nullable Duration timeout;

  void check() {
    if (timeout != null && !wait) {
      throw new Problem("--timeout goes with --wait");
    }
  }

  /** Prints the saga, at its end or on trial if that is asked for, and returns the exit code. */
  int finish(Client client, Output output, SagaReport saga, boolean untilTrial) {
    if (wait) {
      return Waiting.follow(client, output, saga.id(), timeout, untilTrial, List.of());
    }
    output.result(saga, SagaText::describe);
    return Exit.DONE;
  }
}
