package dev.lockstep.command.saga;

import dev.lockstep.client.Client;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.client.SagaText;
import dev.lockstep.client.Waiting;
import dev.lockstep.document.SagaReport;
import dev.lockstep.input.Problem;
import dev.lockstep.terminal.Exit;
import java.time.Duration;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code lockstep backfill}. */
@CommandLine.Command(
    name = "backfill",
    description = "Pause a backfill, or let it go on.",
    synopsisSubcommandLabel = "COMMAND",
    subcommands = {BackfillCommand.Pause.class, BackfillCommand.Resume.class},
    footer =
        "%nExamples:%n  lockstep backfill pause regions%n  lockstep backfill resume regions --wait")
public final class BackfillCommand {
  @CommandLine.Command(
      name = "pause",
      description =
          "Stop after the present batch. The rows that it has changed stay changed, and later sagas go on waiting.")
  static final class Pause implements Callable<Integer> {
    private static final Duration PATIENCE = Duration.ofSeconds(10);

    @Parameters(paramLabel = "ID", description = "The saga's id.")
    String id;

    @Mixin ClientOptions options;

    @Override
    public Integer call() {
      Client client = options.client();
      client.api().steerBackfill(id, true);
      options
          .output()
          .result(
              client.follow(
                  id,
                  PATIENCE,
                  saga -> saga.backfill() != SagaReport.Backfill.PAUSING,
                  progress -> {}),
              SagaText::describe);
      return Exit.DONE;
    }
  }

  @CommandLine.Command(
      name = "resume",
      description =
          "Go on after a pause, or after a faulty row has been mended. If the saga has aborted, a new one goes on from where it stopped.")
  static final class Resume implements Callable<Integer> {
    @Parameters(paramLabel = "ID", description = "The saga's id.")
    String id;

    @Option(names = "--wait", description = "Follow the saga to its end.")
    boolean wait;

    @Option(
        names = "--timeout",
        paramLabel = "D",
        description = "Stop waiting after this long. The saga goes on.")
    @Nullable Duration timeout;

    @Mixin ClientOptions options;

    @Override
    public Integer call() {
      if (timeout != null && !wait) {
        throw new Problem("--timeout goes with --wait");
      }
      Client client = options.client();
      SagaReport saga = client.api().steerBackfill(id, false);
      if (!saga.id().equals(id)) {
        options
            .output()
            .progress("That saga has aborted, so its backfill goes on as " + saga.id() + ".");
      }
      if (wait) {
        return Waiting.follow(client, options.output(), saga.id(), timeout);
      }
      options.output().result(saga, SagaText::describe);
      return Exit.DONE;
    }
  }
}
