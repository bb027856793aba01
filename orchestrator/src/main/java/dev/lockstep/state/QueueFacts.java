package dev.lockstep.state;

import static java.util.Objects.requireNonNull;

import dev.lockstep.events.Failures;
import dev.lockstep.schemas.Appointment;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.ChainResumed;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Migrating;
import dev.lockstep.schemas.MigrationState;
import dev.lockstep.schemas.MigrationStatus;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Part;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.PromisesLapsed;
import dev.lockstep.schemas.SagaAccepted;
import dev.lockstep.schemas.SagaDequeued;
import dev.lockstep.schemas.SagaEnded;
import dev.lockstep.schemas.SagaPromised;
import dev.lockstep.schemas.SagaQueued;
import dev.lockstep.schemas.SagaRecovered;
import dev.lockstep.schemas.SagaScheduled;
import dev.lockstep.schemas.SagaStarted;
import dev.lockstep.schemas.SagaState;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.apache.avro.specific.SpecificRecord;

/** Applies the facts by which a saga comes into the fleet, starts and ends. */
abstract class QueueFacts extends NodeFacts {
  QueueFacts(FleetRecords records, long time) {
    super(records, time);
  }

  @Override
  public void on(SagaAccepted fact) {
    require(!records.knows(fact.getOutline().getNumber()), fact);
    records.add(accepted(fact.getOutline(), time));
    noteMigration(fact.getOutline(), MigrationStatus.QUEUED, time);
  }

  @Override
  public void on(SagaRecovered fact) {
    require(
        records.active().isEmpty()
            && (fact.getVersion() == 0 || fact.getVersion() == fleet().getVersion() + 1),
        fact);
    recover(fact);
  }

  @Override
  public void on(SagaScheduled fact) {
    requirePhase(fact.getSaga(), fact, Phase.QUEUED);
    fleet().getSchedule().add(new Appointment(fact.getAt(), fact.getSaga()));
    fleet().getSchedule().sort(Comparator.comparingLong(Appointment::getAt));
  }

  @Override
  public void on(SagaQueued fact) {
    requirePhase(fact.getSaga(), fact, Phase.QUEUED);
    long number = fact.getSaga();
    fleet().getSchedule().removeIf(appointment -> appointment.getSaga() == number);
    if (fleet().getTail() == FleetRecords.NO_SAGA) {
      fleet().setHead(number);
    } else {
      records.change(fleet().getTail()).setNext(number);
    }
    fleet().setTail(number);
    fleet().setQueued(fleet().getQueued() + 1);
  }

  @Override
  public void on(SagaPromised fact) {
    requirePhase(fact.getSaga(), fact, Phase.QUEUED);
    fleet().getPromised().add(fact.getSaga());
  }

  @Override
  public void on(PromisesLapsed fact) {
    fleet().getPromised().clear();
  }

  @Override
  public void on(SagaDequeued fact) {
    require(fleet().getHead() == fact.getSaga(), fact);
    fleet().getPromised().removeIf(saga -> saga == fact.getSaga());
    fleet().setHead(records.saga(fact.getSaga()).getNext());
    fleet()
        .setTail(
            fleet().getHead() == FleetRecords.NO_SAGA ? FleetRecords.NO_SAGA : fleet().getTail());
    fleet().setQueued(fleet().getQueued() - 1);
  }

  @Override
  public void on(SagaStarted fact) {
    requirePhase(fact.getSaga(), fact, Phase.QUEUED);
    require(
        fleet().getRunning() == FleetRecords.NO_SAGA
            && fact.getVersion() == fleet().getVersion() + 1,
        fact);
    SagaState saga = records.change(fact.getSaga());
    fleet().setRunning(fact.getSaga());
    saga.setPhase(saga.getOutline().getStages() ? Phase.STAGING : Phase.PREPARING);
    saga.setVersion(fact.getVersion());
    saga.setStartedAt(time);
    CommitMode asked = saga.getOutline().getOptions().getCommit();
    fact.getMembers()
        .forEach(
            node ->
                saga.getParts()
                    .add(
                        new Part(
                            node, Progress.WAITING, asked, null, false, false, false, 0L, null)));
  }

  @Override
  public void on(SagaEnded fact) {
    requirePhase(
        fact.getSaga(),
        fact,
        fact.getPhase() == Phase.COMMITTED ? Phase.COMMITTING : Phase.COMPENSATING);
    SagaState saga = records.change(fact.getSaga());
    saga.setPhase(fact.getPhase());
    saga.setEndedAt(time);
    fleet().getSchedule().removeIf(appointment -> appointment.getSaga() == fact.getSaga());
    noteMigration(
        saga.getOutline(),
        fact.getPhase() == Phase.COMMITTED ? MigrationStatus.APPLIED : MigrationStatus.FAILED,
        time);
    fleet()
        .setRunning(
            fleet().getRunning() == fact.getSaga() ? FleetRecords.NO_SAGA : fleet().getRunning());
  }

  @Override
  public void on(ChainResumed fact) {
    requirePhase(fact.getSaga(), fact, Phase.ABORTED);
    records.change(fact.getSaga()).setResumedBy(fact.getBy());
  }

  void requirePhase(long saga, SpecificRecord fact, Phase... allowed) {
    require(List.of(allowed).contains(records.saga(saga).getPhase()), fact);
  }

  private static SagaState accepted(Outline outline, long time) {
    return new SagaState(
        outline,
        Phase.QUEUED,
        FleetRecords.NO_SAGA,
        0L,
        new ArrayList<>(),
        null,
        false,
        false,
        0,
        0,
        0L,
        0L,
        null,
        null,
        new ArrayList<>(),
        new ArrayList<>(),
        time,
        0L,
        0L,
        0L,
        null,
        false,
        false,
        0L);
  }

  private void recover(SagaRecovered fact) {
    Outline outline = fact.getOutline();
    boolean committed = fact.getVersion() > 0;
    SagaState saga = accepted(outline, fact.getTime());
    saga.setPhase(committed ? Phase.COMMITTED : Phase.ABORTED);
    saga.setError(
        committed
            ? null
            : Failures.of(
                Cause.SCRIPT, null, "the ledgers have only the first steps of this chain"));
    saga.setVersion(fact.getVersion());
    saga.setStartedAt(fact.getTime());
    saga.setEndedAt(fact.getTime());
    records.add(saga);
    fleet().setVersion(Math.max(fleet().getVersion(), fact.getVersion()));
    if (outline.getMigrating() != null && outline.getStep() == outline.getSteps()) {
      note(
          new MigrationState(
              outline.getMigrating().getMigration(),
              committed ? MigrationStatus.APPLIED : MigrationStatus.FAILED,
              outline.getId(),
              fact.getTime(),
              0L));
    }
  }

  /** The last step of a file speaks for it. An attempt that was overtaken by another has no say. */
  private void noteMigration(Outline outline, MigrationStatus status, long time) {
    Migrating migrating = outline.getMigrating();
    if (migrating != null
        && outline.getStep() == outline.getSteps()
        && (status == MigrationStatus.QUEUED
            || requireNonNull(records.migration(migrating.getMigration().getKey()))
                .getSaga()
                .equals(outline.getId()))) {
      note(new MigrationState(migrating.getMigration(), status, outline.getId(), time, 0L));
    }
  }
}
