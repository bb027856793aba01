package dev.lockstep.command.saga;

import dev.lockstep.client.ClientOptions;
import dev.lockstep.document.SagaReport;
import dev.lockstep.follow.Client;
import dev.lockstep.follow.SagaText;
import dev.lockstep.output.Exit;
import java.time.Duration;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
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

    @Mixin WaitOptions waiting;

    @Mixin ClientOptions options;

    @Override
    public Integer call() {
      waiting.check();
      Client client = options.client();
      SagaReport saga = client.api().steerBackfill(id, false);
      if (!saga.id().equals(id)) {
        options
            .output()
            .progress("That saga has aborted, so its backfill goes on as " + saga.id() + ".");
      }
      return waiting.finish(client, options.output(), saga, false);
    }
  }
}
