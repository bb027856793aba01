package dev.lockstep.saga;

import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Founders;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.Stage;
import dev.lockstep.schemas.Staged;
import dev.lockstep.schemas.StagingNoted;
import dev.lockstep.state.Decision;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaView;
import java.util.List;
import java.util.Optional;

/** The members do under temporary names what cannot run in a transaction. */
public final class StagingPhase extends PhaseDecider {
  public StagingPhase(Decision decision, SagaView saga) {
    super(decision, saga);
  }

  public void read(Participant part, Staged staged) {
    if (part.progress() != Progress.STAGING || !saga.isUndecided()) {
      return;
    }
    Failure failure = staged.getFailure();
    // An answer for a version that another saga has taken meanwhile is about an older schema.
    boolean current =
        (staged.getVersion() == saga.version()
                || staged.getVersion() == 0
                || (saga.stagesForGood() && !staged.getSkipped()))
            && staged.getRehearsal() == saga.rehearsesBackfill();
    boolean done = current && failure == null;
    move(part, done ? Progress.READY : Progress.WAITING);
    if (done) {
      Founders founders = staged.getFounders();
      Optional<Failure> uneven =
          founders == null
              ? Optional.empty()
              : new TenantReports(decision, saga).compare(part.node(), founders);
      decision.record(new StagingNoted(number, part.node(), true, founders));
      uneven.ifPresentOrElse(
          this::abort, () -> new LeavingOut(decision, saga).note(staged.getFaults()));
    } else if (current && failure != null && saga.isBackfill()) {
      new BackfillPhase(decision, saga).fail(part, failure);
    } else if (current && failure != null) {
      retries().retryOrAbort(failure);
    }
  }

  /** A cleanup ends the node's staging without a report, so it is ordered again. */
  public void read(Participant part, Cleaned cleaned) {
    if (part.progress() == Progress.STAGING && saga.isUndecided()) {
      move(part, Progress.WAITING);
    }
  }

  /** Orders what is lacking, and returns whether every member is done. */
  boolean advance() {
    List<String> unstaged =
        members(
            part ->
                (outline.getStages() || fleet.foundsTenants(saga))
                    && !part.bystander()
                    && !part.staged()
                    && part.stopped() == null
                    && part.progress() != Progress.STAGING);
    if (!unstaged.isEmpty()) {
      move(unstaged, Progress.STAGING);
      sendWithWork(unstaged, new Stage(number, saga.version()));
    }
    return !saga.hasMember(part -> part.progress() == Progress.STAGING)
        && (!saga.isBackfill() || new BackfillPhase(decision, saga).conclude());
  }
}
