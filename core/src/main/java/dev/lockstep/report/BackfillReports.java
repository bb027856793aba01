package dev.lockstep.report;

import dev.lockstep.document.Commands;
import dev.lockstep.document.SagaReport;
import dev.lockstep.schemas.Progress;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaStage;
import dev.lockstep.state.SagaView;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What the report of a saga says of its backfill. */
final class BackfillReports {
  private BackfillReports() {}

  /** Of the first backfill of a chain that has not committed, or else of its last. */
  static SagaReport.@Nullable Backfill state(List<SagaView> chain) {
    List<SagaView> backfills = chain.stream().filter(SagaView::isBackfill).toList();
    return backfills.isEmpty()
        ? null
        : backfills.stream()
            .filter(step -> !step.isCommitted())
            .findFirst()
            .map(BackfillReports::state)
            .orElse(SagaReport.Backfill.DONE);
  }

  private static SagaReport.Backfill state(SagaView saga) {
    if (!saga.isUndecided()) {
      return SagaReport.Backfill.STOPPED;
    }
    if (saga.isPaused()) {
      return saga.hasMember(part -> part.progress() == Progress.STAGING)
          ? SagaReport.Backfill.PAUSING
          : SagaReport.Backfill.PAUSED;
    }
    return saga.hasBegunBackfill()
        ? SagaReport.Backfill.RUNNING
        : saga.is(SagaStage.QUEUED) || saga.waitsForPerson()
            ? SagaReport.Backfill.WAITING
            : SagaReport.Backfill.REHEARSING;
  }

  /** The word for a member that waits for a person. */
  static Optional<String> state(SagaView saga, Participant part) {
    return !saga.isUndecided() || part.progress() != Progress.WAITING
        ? Optional.empty()
        : part.stopped() != null
            ? Optional.of("stopped")
            : saga.isPaused() ? Optional.of("paused") : Optional.empty();
  }

  /** Empty where the words for any saga will do. {@code chain} is the id to give to a command. */
  static Optional<String> summary(SagaView saga, String chain) {
    if (saga.isPaused()) {
      return Optional.of(
          (state(saga) == SagaReport.Backfill.PAUSING
                  ? "The backfill is being paused."
                  : "The backfill is paused, and holds no lock.")
              + (saga.hasBegunBackfill()
                  ? " The rows that it has changed stay changed."
                  : " It has changed no row yet.")
              + " Later sagas wait. To go on: lockstep backfill resume "
              + Commands.quote(chain));
    }
    if (saga.is(SagaStage.HELD) && saga.isBackfill() && !saga.awaitsConsent()) {
      return Optional.of(
          "The backfill has passed its rehearsal, and has changed no row. It begins once it is approved.");
    }
    if (!saga.hasBegunBackfill() || saga.isCommitted()) {
      return Optional.empty();
    }
    if (!saga.isUndecided()) {
      return Optional.of(
          "The backfill has stopped, and is not rolled back: each node keeps the rows that it has changed, so their rows may differ. The next run finds its place.");
    }
    String stopped = Summaries.names(saga, part -> part.takesPart() && part.stopped() != null);
    return Optional.of(
        "A backfill is running, which is not atomic: each batch commits, and a cancel leaves the rows that it has changed."
            + (stopped.isEmpty()
                ? ""
                : " It has stopped on " + stopped + ", and aborts once the others are done."));
  }
}
