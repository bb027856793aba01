package dev.lockstep.command.saga;

import dev.lockstep.client.ClientOptions;
import dev.lockstep.document.FailureReport;
import dev.lockstep.document.SagaReport;
import dev.lockstep.input.Texts;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Output;
import dev.lockstep.request.SagaQuery;
import dev.lockstep.schemas.Phase;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code lockstep list}. */
@CommandLine.Command(
    name = "list",
    description = "List sagas, newest first.",
    footer = "%nExample:%n  lockstep list --state aborted")
public final class ListCommand implements Callable<Integer> {
  @Option(names = "--state", paramLabel = "STATE", description = "Only sagas in this state.")
  @Nullable String state;

  @Option(
      names = "--limit",
      paramLabel = "N",
      defaultValue = "50",
      description = "At most this many (${DEFAULT-VALUE}).")
  int limit;

  @Option(names = "--offset", paramLabel = "N", description = "Skip this many.")
  long offset;

  @Option(
      names = "--search",
      paramLabel = "TEXT",
      description = "Only sagas with this in their id or script, in any letter case.")
  @Nullable String search;

  @Option(
      names = "--fold",
      description = "Leave out the sagas that aborted only because one before them did.")
  boolean fold;

  @Mixin ClientOptions options;

  @Override
  public Integer call() {
    Phase phase =
        state == null || state.isEmpty()
            ? null
            : Texts.constant(List.of(Phase.values()), "state", state);
    options
        .output()
        .result(
            options.server().sagas(new SagaQuery(phase, search, fold, null, offset, limit)),
            ListCommand::describe);
    return Exit.DONE;
  }

  private static String describe(SagaReport.Page page) {
    long count = page.count();
    if (count == 0) {
      return "No sagas.";
    }
    List<List<String>> rows = new ArrayList<>();
    rows.add(List.of("ID", "STATE", "VERSION", "SUBMITTED", "NOTE"));
    for (SagaReport saga : page.sagas()) {
      rows.add(Output.row(saga.id(), saga.state(), saga.version(), saga.submittedAt(), note(saga)));
    }
    int shown = page.sagas().size();
    return Output.table(rows)
        + (shown < count ? shown + " of " + count + " shown; see --limit and --offset." : "");
  }

  private static String note(SagaReport saga) {
    if (saga.at() != null && saga.state() == Phase.QUEUED) {
      return "scheduled for " + saga.at();
    }
    if (saga.backfill() == SagaReport.Backfill.PAUSED) {
      return "its backfill is paused";
    }
    FailureReport failure = saga.error() != null ? saga.error() : saga.lastFailure();
    return saga.waitingFor() != null
        ? "waits for " + saga.waitingFor()
        : (failure == null ? "" : failure.message())
            + (failure == null || failure.blocker() == null
                ? ""
                : "; blocked by " + failure.blocker())
            + (saga.followers() > 0 ? " (and " + saga.followers() + " behind it)" : "");
  }
}
