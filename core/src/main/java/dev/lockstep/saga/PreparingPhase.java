package dev.lockstep.saga;

import static java.util.Objects.requireNonNull;

import dev.lockstep.reason.Code;
import dev.lockstep.round.Rounds;
import dev.lockstep.schemas.Cancelled;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Commit;
import dev.lockstep.schemas.CommitDecided;
import dev.lockstep.schemas.Doubt;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.Purpose;
import dev.lockstep.schemas.RehearsalNoted;
import dev.lockstep.schemas.RehearsalPassed;
import dev.lockstep.schemas.Rehearsed;
import dev.lockstep.schemas.Release;
import dev.lockstep.schemas.Released;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.RoundOpened;
import dev.lockstep.schemas.RoundReleased;
import dev.lockstep.schemas.SagaPassed;
import dev.lockstep.schemas.StagingNeeded;
import dev.lockstep.schemas.StagingNoted;
import dev.lockstep.schemas.VoteCounted;
import dev.lockstep.schemas.VotedNo;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.schemas.Withdrew;
import dev.lockstep.scope.Faults;
import dev.lockstep.state.Decision;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaStage;
import dev.lockstep.state.SagaView;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** The rounds, in which every member prepares the transaction and votes. */
public final class PreparingPhase extends PhaseDecider {
  private static final int OVERRUNS = 3;

  public PreparingPhase(Decision decision, SagaView saga) {
    super(decision, saga);
  }

  /**
   * A queued round has the time of the one before. Any other must have a later one, since a queued
   * round names the one before by its saga and its time.
   */
  public void openRound(long openedAt) {
    Round last = saga.round();
    List<String> members = voters();
    Round round =
        Rounds.of(
            outline,
            last == null ? 1 : last.getNumber() + 1,
            fleet.outcomesRead(),
            openedAt,
            Rounds.checksum(members));
    round.setTrial(saga.purpose() == Purpose.TRIAL);
    decision.record(new RoundOpened(round));
    sendWithWork(members, new Prepare(round(), saga.version()));
  }

  /** Takes a yes that the tally counts. */
  public void count(String node, VotedYes yes) {
    decision.record(new VoteCounted(node, yes));
    if (yes.getDrewAgain()) {
      warn(Code.SEQUENCE_GAPS.with());
    }
    if (fleet.hasEveryVote(saga) && saga.purpose() == Purpose.TRIAL) {
      new TrialPhase(decision, saga).begin();
    } else if (fleet.hasEveryVote(saga)) {
      decision.record(new CommitDecided(number, saga.version()));
      decision.send(members(), new Commit(round(), saga.version()));
      new TenantReports(decision, saga).commit();
      fleet.activeSagas().stream()
          .filter(SagaView::isUndecided)
          .forEach(passed -> decision.record(new SagaPassed(passed.number(), number)));
    }
  }

  /**
   * Nobody holds a vote, so the round can end without the log. One node's error does not cut the
   * others short.
   */
  public void read(Participant part, Rehearsed rehearsed) {
    if (!saga.roundOpen() || !rehearsed.getRound().equals(round())) {
      return;
    }
    decision.record(new RehearsalNoted(part.node(), rehearsed));
    if (rehearsed.getUndoUnproven() != null) {
      warn(Code.UNDO_UNPROVEN.with(part.node(), rehearsed.getUndoUnproven()));
    }
    if (rehearsed.getDrew()) {
      warn(Code.REHEARSAL_DREW.with());
    }
    if (!saga.hasMember(each -> each.progress() == Progress.PREPARING)) {
      List<Participant> voters = saga.voters();
      decision.record(new RoundReleased(round(), false));
      judgeRehearsal(voters);
    }
  }

  private void judgeRehearsal(List<Participant> voters) {
    LeavingOut leaving = new LeavingOut(decision, saga);
    Faults faults = new Faults();
    List<Failure> errors = new ArrayList<>();
    for (Participant voter : voters) {
      Rehearsed rehearsed = requireNonNull(voter.rehearsal());
      Failure failure = rehearsed.getFailure();
      faults.addAll(rehearsed.getFaults());
      if (failure != null && !outline.getPerTenant() && leaving.canGoPast(failure)) {
        faults.add(failure);
      } else if (failure != null) {
        errors.add(failure);
      }
    }
    if (saga.options().getDryRun() || (saga.hasCanaries() && !saga.wasTried())) {
      new TenantReports(decision, saga).warn();
    }
    if (saga.failsAlone()) {
      // Nobody is going to confirm a release, and the wave may fail without an abort.
      move(voters(), Progress.READY);
    }
    leaving.note(faults.list());
    if (saga.is(SagaStage.ATTEMPTING)) {
      errors.stream()
          .findFirst()
          .or(leaving::objection)
          .or(new TrialPhase(decision, saga)::apportion)
          .ifPresentOrElse(leaving::giveUp, () -> decision.record(new RehearsalPassed(number)));
    }
    if (saga.is(SagaStage.COMPENSATING) && saga.error() == null) {
      new CompensatingPhase(decision, saga).endRehearsal();
    } else if (saga.cancelWanted()) {
      new Cancellation(decision, saga).takeEffect();
    }
  }

  public void read(Participant part, Released released) {
    if (saga.isUndecided()
        && Objects.equals(released.getRound(), saga.round())
        && part.progress() == Progress.RELEASING) {
      move(part, Progress.READY);
    }
  }

  /** The script's own error is not retried, also if something else has ended the round first. */
  public void read(VotedNo no) {
    if (saga.is(SagaStage.ATTEMPTING)
        && !saga.roundOpen()
        && Objects.equals(no.getRound(), saga.round())
        && no.getFailure().getCause() == Cause.SCRIPT
        && !saga.faults().has(no.getFailure())) {
      fail(no.getFailure());
    }
  }

  public void release(Outcome ender) {
    boolean overrun =
        ender.getEvent() instanceof Withdrew withdrew && withdrew.getDoubt() == Doubt.BUDGET;
    Failure failure =
        Setbacks.ofRound(
            ender,
            members(part -> saga.isVoter(part.node()) && part.progress() != Progress.PREPARED),
            saga.options());
    decision.record(new RoundReleased(round(), overrun));
    decision.send(voters(), new Release(round()));
    if (failure.getCause() == Cause.UNSTAGED) {
      decision.record(new StagingNoted(number, ender.getNode(), false, null));
    }
    boolean foundBigTable =
        failure.getCause() == Cause.UNSTAGED && outline.getOnline() && !saga.stagesOnline();
    if (saga.cancelWanted() || ender.getEvent() instanceof Cancelled) {
      new Cancellation(decision, saga).takeEffect();
    } else if (foundBigTable) {
      decision.record(new StagingNeeded(number));
    } else if (saga.overruns() >= OVERRUNS) {
      fail(failure);
    } else {
      retries().retryOrAbort(failure);
    }
  }
}
