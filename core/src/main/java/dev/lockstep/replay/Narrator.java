package dev.lockstep.replay;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.input.Texts;
import dev.lockstep.membership.Seats;
import dev.lockstep.reason.Failures;
import dev.lockstep.saga.Turns;
import dev.lockstep.schemas.AbortDecided;
import dev.lockstep.schemas.BackfillBegan;
import dev.lockstep.schemas.BackfillSteered;
import dev.lockstep.schemas.BackfillStopped;
import dev.lockstep.schemas.CancelRequested;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Cleanup;
import dev.lockstep.schemas.CommandSent;
import dev.lockstep.schemas.Commit;
import dev.lockstep.schemas.CommitDecided;
import dev.lockstep.schemas.ConsentGiven;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.FaultsNoted;
import dev.lockstep.schemas.NodeMoved;
import dev.lockstep.schemas.NotSeated;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.RehearsalPassed;
import dev.lockstep.schemas.RoundOpened;
import dev.lockstep.schemas.RoundReleased;
import dev.lockstep.schemas.SagaApproved;
import dev.lockstep.schemas.SagaEnded;
import dev.lockstep.schemas.SagaHeld;
import dev.lockstep.schemas.SagaMadeUrgent;
import dev.lockstep.schemas.SagaPassed;
import dev.lockstep.schemas.SagaQueued;
import dev.lockstep.schemas.SagaRecovered;
import dev.lockstep.schemas.SagaScheduled;
import dev.lockstep.schemas.SagaStarted;
import dev.lockstep.schemas.SetbackSuffered;
import dev.lockstep.schemas.Stage;
import dev.lockstep.schemas.StagingNeeded;
import dev.lockstep.schemas.StandingChanged;
import dev.lockstep.schemas.SuccessorNoted;
import dev.lockstep.schemas.TakeBack;
import dev.lockstep.schemas.TraceNoted;
import dev.lockstep.schemas.TrialBegan;
import dev.lockstep.schemas.TrialDecided;
import dev.lockstep.schemas.UpkeepCancelled;
import dev.lockstep.schemas.WarningRaised;
import dev.lockstep.schemas.WaveApproved;
import dev.lockstep.schemas.WaveFailed;
import dev.lockstep.scope.Faults;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaView;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Puts an entry into words: the input, the decisions that it caused, and why. */
final class Narrator {
  private final FleetView fleet;
  private final List<Long> own;
  private final List<String> decisions = new ArrayList<>();
  private final Set<String> reasons = new LinkedHashSet<>();

  /** Decisions about other sagas than {@code own} are left out. */
  Narrator(FleetView fleet, List<Long> own) {
    this.fleet = fleet;
    this.own = own;
  }

  /** The fleet is as the entry left it. */
  ReplayReport.Step step(int number, Entry entry) {
    entry.getFacts().forEach(this::tell);
    SagaView running =
        fleet.activeSagas().stream().filter(saga -> isOwn(saga.number())).findFirst().orElse(null);
    if (decisions.isEmpty() && running != null) {
      List<String> awaited =
          running.parts().stream()
              .filter(
                  part ->
                      Set.of(
                              Progress.STAGING,
                              Progress.PREPARING,
                              Progress.RELEASING,
                              Progress.COMMITTING,
                              Progress.TRYING,
                              Progress.STUCK,
                              Progress.SWEEPING,
                              Progress.CLEANING)
                          .contains(part.progress()))
              .map(Participant::node)
              .toList();
      decide(
          "wait",
          !awaited.isEmpty()
              ? "for " + Texts.names(awaited)
              : running.waitsForPerson()
                  ? "for approval"
                  : running.retryAt() > entry.getTime()
                      ? "for the pause to end"
                      : Turns.waitingFor(fleet, running)
                          .map(other -> "for saga " + other.id())
                          .orElse("for every member to be ready"));
    }
    return new ReplayReport.Step(
        number,
        InputWords.of(entry, fleet, own),
        decisions.isEmpty() ? "nothing for this saga" : String.join(", ", decisions),
        String.join("; ", reasons));
  }

  private void tell(Object fact) {
    if (fact instanceof SagaScheduled f && isOwn(f.getSaga())) {
      decide("schedule", "--at " + Instant.ofEpochMilli(f.getAt()));
    } else if (fact instanceof SagaQueued f && isOwn(f.getSaga()) && !decisions.contains("queue")) {
      decide("queue", "");
    } else if (fact instanceof SagaStarted f && isOwn(f.getSaga())) {
      decide(
          "start" + (own.size() > 1 ? " step " + (own.indexOf(f.getSaga()) + 1) : ""),
          fleet.saga(f.getSaga()).isUrgent() ? "it is urgent" : "it is first in the queue");
    } else if (fact instanceof CommandSent f
        && f.getCommand().getOrder() instanceof Stage stage
        && isOwn(stage.getSaga())) {
      boolean again = fleet.saga(stage.getSaga()).passedAt() != 0;
      decide(
          (again ? "stage again on " : "stage on ") + Texts.names(f.getCommand().getNodes()),
          again
              ? "another saga has changed the schema meanwhile"
              : fleet.saga(stage.getSaga()).isBackfill()
                  ? "it is a backfill"
                  : fleet.saga(stage.getSaga()).stagesOnline()
                      ? "its online statements need it"
                      : "the plan has statements that cannot run in a transaction");
    } else if (fact instanceof BackfillBegan f && isOwn(f.getSaga())) {
      decide("begin the backfill", "every member has rehearsed a batch");
    } else if (fact instanceof BackfillSteered f && isOwn(f.getSaga())) {
      decide(f.getPaused() ? "pause the backfill" : "resume the backfill", "");
    } else if (fact instanceof BackfillStopped f && isOwn(f.getSaga())) {
      decide("stop " + f.getNode(), Failures.describe(f.getFailure()));
    } else if (fact instanceof StagingNeeded f && isOwn(f.getSaga())) {
      decide("go online", "a node has a big table");
    } else if (fact instanceof CommandSent f
        && f.getWithWork()
        && f.getCommand().getOrder() instanceof Commit commit
        && isOwn(commit.getRound().getSaga())) {
      decide("commit again on " + Texts.names(f.getCommand().getNodes()), "it has not confirmed");
    } else if (fact instanceof CommandSent f
        && f.getCommand().getOrder() instanceof Cleanup cleanup
        && isOwn(cleanup.getSaga())) {
      decide("clean " + Texts.names(f.getCommand().getNodes()), "");
    } else if (fact instanceof SagaPassed f && isOwn(f.getSaga())) {
      decide(
          "give way",
          "saga "
              + fleet.saga(f.getBy()).id()
              + " has committed first, so this one is to be version "
              + fleet.saga(f.getSaga()).version());
    } else if (fact instanceof SagaMadeUrgent f && isOwn(f.getSaga())) {
      decide("make urgent", "--urgent");
    } else if (fact instanceof UpkeepCancelled f && isOwn(f.getSaga())) {
      decide("stop the upkeep", "");
    } else if (fact instanceof SagaHeld f && isOwn(f.getSaga())) {
      decide(
          "hold",
          fleet.saga(f.getSaga()).awaitsConsent() ? "the fleet needs a second approver" : "--hold");
    } else if (fact instanceof ConsentGiven f
        && isOwn(f.getSaga())
        && !decisions.contains("let it begin")) {
      decide("let it begin", "a second user has approved");
    } else if (fact instanceof SagaApproved f
        && isOwn(f.getSaga())
        && !decisions.contains("approve")) {
      decide("approve", "");
    } else if (fact instanceof RoundOpened f && isOwn(f.getRound().getSaga())) {
      decide("open round " + f.getRound().getNumber(), "every member is ready");
    } else if (fact instanceof CancelRequested f && isOwn(f.getSaga())) {
      boolean queued = fleet.saga(f.getSaga()).phase() == Phase.QUEUED;
      decide(
          queued ? "cancel through the log" : "end the round through the log",
          queued ? "it or a step before it may have begun" : "the last vote may still come first");
    } else if (fact instanceof RoundReleased f && isOwn(f.getRound().getSaga())) {
      decide("release round " + f.getRound().getNumber(), "");
    } else if (fact instanceof CommitDecided f && isOwn(f.getSaga())) {
      decide("commit version " + f.getVersion(), "every member voted yes");
    } else if (fact instanceof FaultsNoted f && isOwn(f.getSaga())) {
      Faults faults = new Faults(f.getFaults());
      decide(
          "go past " + Texts.count(faults.count(), "target"),
          Failures.describe(faults.first().orElseThrow()));
    } else if (fact instanceof WaveApproved f && isOwn(f.getSaga())) {
      decide("begin wave " + f.getWave().getNumber(), "it is approved");
    } else if (fact instanceof WaveFailed f && isOwn(f.getSaga())) {
      decide("give the wave up", Failures.describe(f.getError()));
    } else if (fact instanceof TrialDecided f && isOwn(f.getSaga())) {
      decide("commit on the canaries", "every canary voted yes");
    } else if (fact instanceof TrialBegan f && isOwn(f.getSaga())) {
      decide("begin the trial", "every canary has confirmed");
    } else if (fact instanceof CommandSent f
        && f.getCommand().getOrder() instanceof TakeBack back
        && isOwn(back.getSaga())) {
      decide("take it back on " + Texts.names(f.getCommand().getNodes()), "");
    } else if (fact instanceof TraceNoted f && f.getTrace() == null) {
      decide("take " + f.getNode() + " as level", "its schema is what it was, or a member's");
    } else if (fact instanceof RehearsalPassed f && isOwn(f.getSaga())) {
      decide("pass", "the rehearsal passed on every member");
    } else if (fact instanceof AbortDecided f && isOwn(f.getSaga())) {
      decide(
          "abort",
          f.getError().getSqlstate() != null && f.getError().getCause() == Cause.SCRIPT
              ? "the script's own error is not retried"
              : requireNonNullElse(f.getError().getHint(), f.getError().getMessage()));
    } else if (fact instanceof SetbackSuffered f
        && isOwn(f.getSaga())
        && !decisions.contains("abort")
        && !decisions.contains("pass")) {
      decide("retry later", Failures.describe(f.getFailure()));
    } else if (fact instanceof WarningRaised f && isOwn(f.getSaga())) {
      decide("warn", f.getWarning());
    } else if (fact instanceof SagaEnded f && isOwn(f.getSaga())) {
      decide(
          "end " + Texts.word(f.getPhase()),
          fleet.saga(f.getSaga()).parts().isEmpty()
              ? ""
              : f.getPhase() == Phase.COMMITTED
                  ? "every member has confirmed"
                  : "no cleanup is awaited");
    } else if (fact instanceof StandingChanged f) {
      decide(
          "take " + f.getNode() + " as " + Texts.word(f.getStanding()),
          requireNonNullElse(f.getReason(), ""));
    } else if (fact instanceof SagaRecovered f && isOwn(f.getOutline().getNumber())) {
      decide("recover " + f.getOutline().getId(), "a ledger has it, and the log did not");
    } else if (fact instanceof SuccessorNoted f) {
      decide("end the round through the log", "node " + f.getNode() + " has a new worker");
    } else if (fact instanceof NodeMoved f) {
      decide("note a move", "node " + f.getNode() + " " + Seats.describe(f));
    } else if (fact instanceof CommandSent f
        && f.getCommand().getOrder() instanceof NotSeated refused) {
      decide("ignore this worker", refused.getWhy());
    } else if (fact instanceof Refusal f) {
      decide("refuse", f.getMessage());
    }
  }

  private boolean isOwn(long saga) {
    return own.contains(saga);
  }

  private void decide(String decision, String reason) {
    decisions.add(decision);
    if (!reason.isEmpty()) {
      reasons.add(reason);
    }
  }
}
