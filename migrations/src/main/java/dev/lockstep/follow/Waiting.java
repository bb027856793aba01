package dev.lockstep.follow;

import static java.util.Objects.requireNonNull;

import dev.lockstep.document.SagaReport;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Meter;
import dev.lockstep.output.Output;
import dev.lockstep.schemas.Phase;
import java.time.Duration;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Follows a saga to its end: redrawn in place on a terminal, and as plain lines in a pipe. */
public final class Waiting {
  private final Meter meter;

  private Waiting(Output output) {
    meter = new Meter(output);
  }

  /** Prints the result, and returns the exit code. */
  public static int follow(Client client, Output output, String id, @Nullable Duration timeout) {
    return follow(client, output, id, timeout, false, List.of());
  }

  /**
   * With {@code untilTrial}, a trial that has begun counts as success. {@code warnings} are about
   * this request and not the saga, so its status lacks them.
   */
  public static int follow(
      Client client,
      Output output,
      String id,
      @Nullable Duration timeout,
      boolean untilTrial,
      List<String> warnings) {
    warnings.forEach(warning -> output.progress("Warning: " + warning));
    Waiting waiting = new Waiting(output);
    Predicate<SagaReport> farEnough = each -> untilTrial && each.isOnTrial();
    SagaReport saga =
        client.follow(id, timeout, farEnough, waiting.meter.live ? waiting::draw : waiting::tell);
    waiting.meter.erase();
    output.result(saga.warning(warnings.stream()), SagaText::describe);
    if (!saga.hasEnded() && !farEnough.test(saga)) {
      output.progress(
          "lockstep: the wait timed out, and the saga goes on; the id to ask about is " + id);
      return Exit.NO_ANSWER;
    }
    return saga.state() == Phase.ABORTED
            || (saga.isOnTrial() && requireNonNull(saga.wave()).error() != null)
        ? Exit.FAILED
        : Exit.DONE;
  }

  private void tell(SagaReport saga) {
    if (saga.hasEnded()) {
      return;
    }
    meter.tellIfNew("saga", SagaText.headline(saga));
    saga.steps()
        .forEach(
            step -> {
              if (step.state() != Phase.QUEUED) {
                meter.tellIfNew(
                    "step " + step.id(),
                    "  step " + Output.cell(step.id()) + ": " + Output.cell(step.state()));
              }
            });
    NodeProgress.tellStates(meter, saga.nodes());
    NodeProgress.tellBuilds(meter, saga.nodes());
    meter.tellIfNew("trouble", trouble(saga).stripTrailing());
  }

  private void draw(SagaReport saga) {
    meter.draw(
        SagaText.headline(saga)
            + "\n"
            + NodeProgress.table(saga.nodes()).indent(2)
            + trouble(saga));
  }

  public static String trouble(SagaReport saga) {
    boolean waits =
        saga.waitingFor() != null
            || saga.state() == Phase.HELD
            || saga.isOnTrial()
            || saga.backfill() == SagaReport.Backfill.PAUSED
            || (saga.backfill() == SagaReport.Backfill.RUNNING && saga.lastFailure() != null)
            || (saga.state() == Phase.QUEUED && saga.at() != null);
    return (waits ? Output.cell(saga.summary()) + "\n" : "")
        + SagaText.failure("Held up", saga.lastFailure())
        + (saga.state() == Phase.COMMITTING ? SagaText.failure("Error", saga.error()) : "");
  }
}
