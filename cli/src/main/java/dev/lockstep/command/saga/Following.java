package dev.lockstep.command.saga;

import dev.lockstep.client.Client;
import dev.lockstep.client.SagaText;
import dev.lockstep.client.Waiting;
import dev.lockstep.document.SagaReport;
import dev.lockstep.input.Problem;
import dev.lockstep.terminal.Exit;
import dev.lockstep.terminal.Output;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags of a command that lets a saga go on, and may follow it. */
final class Following {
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

  /** Prints the saga, at its end if that is asked for, and returns the exit code. */
  int finish(Client client, Output output, SagaReport saga) {
    if (wait) {
      return Waiting.follow(client, output, saga.id(), timeout);
    }
    output.result(saga, SagaText::describe);
    return Exit.DONE;
  }
}
