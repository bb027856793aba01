package dev.lockstep.state;

import static java.util.Objects.requireNonNull;

import dev.lockstep.reason.Failures;
import dev.lockstep.schemas.Appointment;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.ChainResumed;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Migrating;
import dev.lockstep.schemas.MigrationState;
import dev.lockstep.schemas.MigrationStatus;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Part;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.PromisesLapsed;
import dev.lockstep.schemas.RoundDisturbed;
import dev.lockstep.schemas.RoundQueued;
import dev.lockstep.schemas.SagaAccepted;
import dev.lockstep.schemas.SagaDequeued;
import dev.lockstep.schemas.SagaEnded;
import dev.lockstep.schemas.SagaMadeUrgent;
import dev.lockstep.schemas.SagaPromised;
import dev.lockstep.schemas.SagaQueued;
import dev.lockstep.schemas.SagaRecovered;
import dev.lockstep.schemas.SagaScheduled;
import dev.lockstep.schemas.SagaStarted;
import dev.lockstep.schemas.SagaState;
import dev.lockstep.schemas.TrialStage;
import dev.lockstep.schemas.UrgencyRequested;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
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
    if (isUrgent(number)) {
      fleet().getUrgentQueue().add(number);
    } else {
      link(fleet().getTail(), number);
      fleet().setTail(number);
    }
    fleet().setQueued(fleet().getQueued() + 1);
  }

  @Override
  public void on(RoundQueued fact) {
    requirePhase(fact.getSaga(), fact, Phase.QUEUED);
    require(!fleet().getDisturbed(), fact);
    records.queuedRounds().add(fact.getSaga());
  }

  @Override
  public void on(RoundDisturbed fact) {
    fleet().setDisturbed(true);
    records.queuedRounds().clear();
  }

  @Override
  public void on(SagaPromised fact) {
    on(new RoundQueued(fact.getSaga()));
  }

  @Override
  public void on(PromisesLapsed fact) {
    records.queuedRounds().clear();
  }

  @Override
  public void on(SagaDequeued fact) {
    forgetUrgency(fact.getSaga());
    fleet().setQueued(fleet().getQueued() - 1);
    if (!fleet().getUrgentQueue().remove(Long.valueOf(fact.getSaga()))) {
      require(fleet().getHead() == fact.getSaga(), fact);
      records.queuedRounds().remove(Long.valueOf(fact.getSaga()));
      unlink(FleetRecords.NO_SAGA, records.saga(fact.getSaga()));
    }
  }

  @Override
  public void on(UrgencyRequested fact) {
    requirePhase(fact.getSaga(), fact, Phase.QUEUED);
    fleet().getUrgentWanted().add(fact.getSaga());
  }

  /** Its steps leave the plain queue. What came after it must still come after whatever it did. */
  @Override
  public void on(SagaMadeUrgent fact) {
    requirePhase(fact.getSaga(), fact, Phase.QUEUED);
    fleet().getUrgentWanted().remove(Long.valueOf(fact.getSaga()));
    SagaView last = new SagaView(records.saga(fact.getSaga()));
    List<String> passed = new ArrayList<>();
    boolean first = true;
    long before = FleetRecords.NO_SAGA;
    for (long number = fleet().getHead();
        number != FleetRecords.NO_SAGA;
        number = records.saga(number).getNext()) {
      Outline outline = records.saga(number).getOutline();
      if (last.chain().contains(number)) {
        require(!records.queuedRounds().contains(number), fact);
        Outline.Builder urgent =
            Outline.newBuilder(outline)
                .setOptions(Options.newBuilder(outline.getOptions()).setUrgent(true).build());
        if (first) {
          Stream.concat(Stream.ofNullable(outline.getAfter()), outline.getAlsoAfter().stream())
              .forEach(passed::add);
          urgent.setAfter(null).setAlsoAfter(List.of());
          first = false;
        }
        records.change(number).setOutline(urgent.build());
        unlink(before, records.saga(number));
        fleet().getUrgentQueue().add(number);
        continue;
      }
      // Rules version 3 overlooked the second case, which two urgent files in a row bring about.
      if (last.id().equals(outline.getAfter())
          || (fleet().getRules() > 3 && outline.getAlsoAfter().contains(last.id()))) {
        records
            .change(number)
            .setOutline(
                Outline.newBuilder(outline)
                    .setAlsoAfter(
                        Stream.concat(outline.getAlsoAfter().stream(), passed.stream()).toList())
                    .build());
      }
      before = number;
    }
    noteMigration(last.outline(), MigrationStatus.QUEUED, time);
  }

  @Override
  public void on(SagaStarted fact) {
    requirePhase(fact.getSaga(), fact, Phase.QUEUED);
    require(
        (isUrgent(fact.getSaga()) || fleet().getRunning() == FleetRecords.NO_SAGA)
            && fact.getVersion() == fleet().getVersion() + 1,
        fact);
    SagaState saga = records.change(fact.getSaga());
    if (isUrgent(fact.getSaga())) {
      fleet().getUrgentRunning().add(fact.getSaga());
    } else {
      fleet().setRunning(fact.getSaga());
    }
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
                            node,
                            Progress.WAITING,
                            asked,
                            null,
                            false,
                            false,
                            false,
                            0L,
                            null,
                            null,
                            false,
                            null)));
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
    forgetUrgency(fact.getSaga());
    fleet().getUrgentRunning().remove(Long.valueOf(fact.getSaga()));
    if (fleet().getUrgentQueue().remove(Long.valueOf(fact.getSaga()))) {
      fleet().setQueued(fleet().getQueued() - 1);
    }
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

  private void forgetUrgency(long step) {
    fleet()
        .getUrgentWanted()
        .removeIf(last -> new SagaView(records.saga(last.longValue())).chain().contains(step));
  }

  private boolean isUrgent(long saga) {
    return records.saga(saga).getOutline().getOptions().getUrgent();
  }

  private void link(long before, long next) {
    if (before == FleetRecords.NO_SAGA) {
      fleet().setHead(next);
    } else {
      records.change(before).setNext(next);
    }
  }

  private void unlink(long before, SagaState saga) {
    link(before, saga.getNext());
    if (saga.getNext() == FleetRecords.NO_SAGA) {
      fleet().setTail(before);
    }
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
        0L,
        0L,
        false,
        TrialStage.REHEARSAL,
        false,
        null,
        null);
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
    if (committed && outline.getPerTenant() && tenancy().getSince() == 0) {
      fleet().setTenancy(tenancy().setSince(fact.getVersion()).build());
    }
    if (new SagaView(saga).undoesMigration() && outline.getStep() == outline.getSteps()) {
      noteUndo(outline, committed, fact.getTime());
    } else if (outline.getMigrating() != null && outline.getStep() == outline.getSteps()) {
      note(
          new MigrationState(
              outline.getMigrating().getMigration(),
              committed ? MigrationStatus.APPLIED : MigrationStatus.FAILED,
              outline.getId(),
              fact.getTime(),
              0L,
              false,
              ""));
    }
  }

  /** The last step of a file speaks for it. An attempt that was overtaken by another has no say. */
  private void noteMigration(Outline outline, MigrationStatus status, long time) {
    Migrating migrating = outline.getMigrating();
    if (migrating != null && outline.getStep() == outline.getSteps() && migrating.getUndo()) {
      fleet().getUndoing().remove(Long.valueOf(outline.getNumber()));
      if (status == MigrationStatus.QUEUED) {
        fleet().getUndoing().add(outline.getNumber());
      }
      if (status != MigrationStatus.FAILED) {
        noteUndo(outline, status == MigrationStatus.APPLIED, time);
      }
    } else if (migrating != null
        && outline.getStep() == outline.getSteps()
        && (status == MigrationStatus.QUEUED
            || requireNonNull(records.migration(migrating.getMigration().getKey()))
                .getSaga()
                .equals(outline.getId()))) {
      note(
          new MigrationState(
              migrating.getMigration(),
              status,
              outline.getId(),
              time,
              0L,
              outline.getOptions().getUrgent(),
              ""));
    }
  }
}
