package dev.lockstep.state;

import static dev.lockstep.state.Facts.require;
import static java.util.Objects.requireNonNull;

import dev.lockstep.schemas.FaultsNoted;
import dev.lockstep.schemas.Part;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.Purpose;
import dev.lockstep.schemas.Rehearsed;
import dev.lockstep.schemas.SagaState;
import dev.lockstep.schemas.TenantsCounted;
import dev.lockstep.schemas.TrialBegan;
import dev.lockstep.schemas.TrialDecided;
import dev.lockstep.schemas.TrialStage;
import dev.lockstep.schemas.WaveApproved;
import dev.lockstep.schemas.WaveFailed;
import dev.lockstep.schemas.WaveNoted;
import java.util.List;
import java.util.Optional;

/** Applies the facts about which targets a saga is for: its waves, and those that have failed. */
record ScopeFacts(FleetRecords records, SagaFacts sagas) {
  void on(TrialDecided fact) {
    SagaState saga = records.change(fact.getSaga());
    SagaView view = new SagaView(saga);
    require(
        saga.getRoundOpen()
            && view.purpose() == Purpose.TRIAL
            && view.voters().stream().allMatch(part -> part.progress() == Progress.PREPARED),
        fact);
    saga.setRoundOpen(false);
    saga.setSetback(null);
    sagas.moveAll(saga, Progress.TRYING);
    saga.setFormerWave(null);
    saga.setTrial(TrialStage.BEGUN);
  }

  /** The rounds after the approval have their own time and their own overruns. */
  void on(TrialBegan fact) {
    records.requirePhase(fact.getSaga(), fact, Phase.PREPARING);
    SagaState saga = records.change(fact.getSaga());
    require(saga.getTrial() == TrialStage.BEGUN, fact);
    saga.setPhase(Phase.TRIAL);
    saga.setSetback(null);
    saga.setGiveUpAt(0);
    saga.setOverruns(0);
  }

  void on(WaveNoted fact) {
    records.change(fact.getSaga()).setWave(fact.getWave());
  }

  void on(WaveApproved fact) {
    records.requirePhase(fact.getSaga(), fact, Phase.TRIAL);
    SagaState saga = records.change(fact.getSaga());
    saga.setFormerWave(new SagaView(saga).wave());
    saga.setWave(fact.getWave());
    saga.setApprovedBy(fact.getBy().isEmpty() ? null : fact.getBy());
    saga.setPhase(Phase.PREPARING);
    saga.setTrial(TrialStage.REHEARSAL);
    tryAnew(saga);
  }

  /** A canary that waits would be told to commit the last round again, which has been released. */
  void on(WaveFailed fact) {
    SagaState saga = records.change(fact.getSaga());
    SagaView view = new SagaView(saga);
    require(view.failsAlone() && !saga.getRoundOpen(), fact);
    // A vote counts the tenants as if its wave had committed.
    for (Part part : saga.getTrial() == TrialStage.VOTE ? saga.getParts() : List.<Part>of()) {
      Optional.ofNullable(part.getRehearsal())
          .map(Rehearsed::getTenants)
          .ifPresent(part::setTenants);
    }
    saga.setWave(view.waveInEffect());
    saga.setApproved(false);
    saga.setRehearsalDue(false);
    saga.setFormerWave(null);
    saga.setWaveError(fact.getError());
    saga.setPhase(Phase.PREPARING);
    saga.setTrial(TrialStage.BEGUN);
    saga.getParts().stream()
        .filter(
            part ->
                part.getProgress() == Progress.WAITING || part.getProgress() == Progress.STAGING)
        .forEach(part -> part.setProgress(Progress.READY));
  }

  /**
   * The other targets get their own time, and a rehearsal that finds all further faults at once.
   */
  void on(FaultsNoted fact) {
    SagaState saga = records.change(fact.getSaga());
    SagaView view = new SagaView(saga);
    saga.setFaults(view.faults().addAll(fact.getFaults()).list());
    if (view.isUndecided()) {
      saga.setSetback(null);
      saga.setGiveUpAt(0);
      saga.setOverruns(0);
      rehearseAgain(saga);
    }
  }

  void on(TenantsCounted fact) {
    requireNonNull(
            Lists.find(records.change(fact.getSaga()).getParts(), Part::getNode, fact.getNode()))
        .setTenants(fact.getTenants());
  }

  static void rehearseAgain(SagaState saga) {
    if (new SagaView(saga).hasCanaries() && !saga.getApproved()) {
      saga.setTrial(TrialStage.REHEARSAL);
    } else {
      saga.setRehearsalDue(true);
    }
  }

  /** A trial may have lasted for days, so what has failed before it may be mended. */
  static void tryAnew(SagaState saga) {
    saga.setFaults(List.of());
    saga.setWaveError(null);
    for (Part part : saga.getParts()) {
      if (part.getProgress() == Progress.FAILED) {
        part.setProgress(Progress.WAITING);
        part.setStaged(false);
      }
    }
  }
}
