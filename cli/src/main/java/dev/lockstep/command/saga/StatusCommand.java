package dev.lockstep.command.saga;

import dev.lockstep.client.ClientOptions;
import dev.lockstep.follow.SagaText;
import dev.lockstep.output.Exit;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code lockstep status}. */
@CommandLine.Command(
    name = "status",
    description = "Show one saga.",
    footer = "%nExample:%n  lockstep status add-email --json")
public final class StatusCommand implements Callable<Integer> {
  @Parameters(paramLabel = "ID", description = "The saga's id.")
  String id;

  @Mixin ClientOptions options;

  @Override
  public Integer call() {
    options.output().result(options.client().status(id), SagaText::describe);
    return Exit.DONE;
  }
}
