package dev.lockstep.command.saga;

import dev.lockstep.client.ClientOptions;
import dev.lockstep.document.SagaReport;
import dev.lockstep.follow.Client;
import dev.lockstep.input.Problem;
import dev.lockstep.request.Approval;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code lockstep approve}. */
@CommandLine.Command(
    name = "approve",
    description =
        "Let a held saga go on, or give a change that is on trial to the remaining nodes.",
    footer =
        "%nExamples:%n  lockstep approve add-email --to 25%% --wait%n  lockstep approve add-email --wait")
public final class ApproveCommand implements Callable<Integer> {
  @Parameters(paramLabel = "ID", description = "The saga's id.")
  String id;

  @Option(
      names = "--if-state",
      paramLabel = "STATE",
      description = "Approve only if the saga is in this state: held or trial.")
  @Nullable String ifState;

  @Option(
      names = "--to",
      paramLabel = "NAME",
      split = "\\s*,\\s*",
      splitSynopsisLabel = ",",
      description =
          "Give a trial's change only to these further targets, or to a share of all, such as 25%%. The saga stays on trial.")
  @Nullable List<String> to;

  @Mixin WaitOptions waiting;

  @Mixin ClientOptions options;

  @Override
  public Integer call() {
    waiting.check();
    String state = ifState == null ? null : ifState.toLowerCase(Locale.ROOT);
    if (state != null && !Set.of("held", "trial").contains(state)) {
      throw new Problem("--if-state is held or trial");
    }
    Client client = options.client();
    SagaReport saga = client.approve(id, new Approval(state, to));
    return waiting.finish(client, options.output(), saga, to != null || !saga.awaitsApproval());
  }
}
