package dev.lockstep.command.saga;

import dev.lockstep.client.ClientOptions;
import dev.lockstep.document.SagaReport;
import dev.lockstep.follow.Client;
import dev.lockstep.follow.SagaText;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Stop;
import java.time.Duration;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code lockstep cancel}. */
@CommandLine.Command(
    name = "cancel",
    description =
        "Abort a saga that has not been decided yet, interrupting its running statements and taking a trial back; or stop the upkeep of one that has committed.",
    footer = "%nExample:%n  lockstep cancel add-email")
public final class CancelCommand implements Callable<Integer> {
  private static final Duration PATIENCE = Duration.ofSeconds(5);
  private static final Duration WITH_UNDO = Duration.ofMinutes(1);

  @Parameters(paramLabel = "ID", description = "The saga's id.")
  String id;

  @Option(
      names = "--timeout",
      paramLabel = "D",
      description =
          "Wait this long for the saga to end, and then show it as it is (5s, and 1m for a trial).")
  @Nullable Duration timeout;

  @Mixin ClientOptions options;

  /** The cancel races with the last vote, so its acceptance is not yet its success. */
  @Override
  public Integer call() {
    Client client = options.client();
    SagaReport asked = client.cancel(id);
    boolean undoes = asked.wave() != null && !asked.hasEnded();
    if (undoes) {
      options.output().progress("Waiting for the canaries to take it back.");
    }
    Duration patience = timeout != null ? timeout : undoes ? WITH_UNDO : PATIENCE;
    SagaReport saga = client.follow(id, patience, progress -> {});
    if (saga.version() != null && !saga.upkeepCancelled()) {
      throw new Stop(Exit.REFUSED, "too late to cancel: every node had voted", null);
    }
    options.output().result(saga, SagaText::describe);
    return Exit.DONE;
  }
}
