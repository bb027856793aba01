package dev.lockstep.state;

import static dev.lockstep.state.Facts.require;

import dev.lockstep.reason.Failures;
import dev.lockstep.schemas.Appointment;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.ChainResumed;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Migration;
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

/** Applies the facts by which a saga comes into the fleet, starts and ends. */
record QueueFacts(FleetRecords records, long time) {

  void on(SagaAccepted fact) {
    require(!records.knows(fact.getOutline().getNumber()), fact);
    records.add(accepted(fact.getOutline(), time));
    migrations().noteAttempt(fact.getOutline(), MigrationStatus.QUEUED, time);
  }

  void on(SagaRecovered fact) {
    require(
        records.active().isEmpty()
            && (fact.getVersion() == 0 || fact.getVersion() == records.fleet().getVersion() + 1),
        fact);
    recover(fact);
  }

  void on(SagaScheduled fact) {
    records.requirePhase(fact.getSaga(), fact, Phase.QUEUED);
    records.fleet().getSchedule().add(new Appointment(fact.getAt(), fact.getSaga()));
    records.fleet().getSchedule().sort(Comparator.comparingLong(Appointment::getAt));
  }

  void on(SagaQueued fact) {
    records.requirePhase(fact.getSaga(), fact, Phase.QUEUED);
    long number = fact.getSaga();
    records.fleet().getSchedule().removeIf(appointment -> appointment.getSaga() == number);
    if (isUrgent(number)) {
      records.fleet().getUrgentQueue().add(number);
    } else {
      link(records.fleet().getTail(), number);
      records.fleet().setTail(number);
    }
    records.fleet().setQueued(records.fleet().getQueued() + 1);
  }

  void on(RoundQueued fact) {
    records.requirePhase(fact.getSaga(), fact, Phase.QUEUED);
    require(!records.fleet().getDisturbed(), fact);
    records.queuedRounds().add(fact.getSaga());
  }

  void on(RoundDisturbed fact) {
    records.fleet().setDisturbed(true);
    records.queuedRounds().clear();
  }

  /** This and the next are in journals of format 1. */
  void on(SagaPromised fact) {
    on(new RoundQueued(fact.getSaga()));
  }

  void on(PromisesLapsed fact) {
    records.queuedRounds().clear();
  }

  void on(SagaDequeued fact) {
    forgetUrgency(fact.getSaga());
    records.fleet().setQueued(records.fleet().getQueued() - 1);
    if (!records.fleet().getUrgentQueue().remove(Long.valueOf(fact.getSaga()))) {
      require(records.fleet().getHead() == fact.getSaga(), fact);
      records.queuedRounds().remove(Long.valueOf(fact.getSaga()));
      unlink(FleetRecords.NO_SAGA, records.saga(fact.getSaga()));
    }
  }

  void on(UrgencyRequested fact) {
    records.requirePhase(fact.getSaga(), fact, Phase.QUEUED);
    records.fleet().getUrgentWanted().add(fact.getSaga());
  }

  /** Its steps leave the plain queue. What came after it must still come after whatever it did. */
  void on(SagaMadeUrgent fact) {
    records.requirePhase(fact.getSaga(), fact, Phase.QUEUED);
    records.fleet().getUrgentWanted().remove(Long.valueOf(fact.getSaga()));
    SagaView last = new SagaView(records.saga(fact.getSaga()));
    List<String> passed = new ArrayList<>();
    boolean first = true;
    long before = FleetRecords.NO_SAGA;
    for (long number = records.fleet().getHead();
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
        records.fleet().getUrgentQueue().add(number);
        continue;
      }

      if (last.id().equals(outline.getAfter()) || outline.getAlsoAfter().contains(last.id())) {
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
    migrations().noteAttempt(last.outline(), MigrationStatus.QUEUED, time);
  }

  void on(SagaStarted fact) {
    records.requirePhase(fact.getSaga(), fact, Phase.QUEUED);
    require(
        (isUrgent(fact.getSaga()) || records.fleet().getRunning() == FleetRecords.NO_SAGA)
            && fact.getVersion() == records.fleet().getVersion() + 1,
        fact);
    SagaState saga = records.change(fact.getSaga());
    if (isUrgent(fact.getSaga())) {
      records.fleet().getUrgentRunning().add(fact.getSaga());
    } else {
      records.fleet().setRunning(fact.getSaga());
    }
    saga.setPhase(saga.getOutline().getStages() ? Phase.STAGING : Phase.PREPARING);
    saga.setVersion(fact.getVersion());
    saga.setStartedAt(time);
    SagaView view = new SagaView(saga);
    saga.setRehearsalDue(view.isBatched() && !view.hasCanaries() && !view.options().getDryRun());
    CommitMode asked = saga.getOutline().getOptions().getCommit();
    fact.getMembers()
        .forEach(
            node ->
                saga.getParts()
                    .add(
                        Part.newBuilder()
                            .setNode(node)
                            .setProgress(Progress.WAITING)
                            .setMode(asked)
                            .build()));
  }

  void on(SagaEnded fact) {
    records.requirePhase(
        fact.getSaga(),
        fact,
        fact.getPhase() == Phase.COMMITTED ? Phase.COMMITTING : Phase.COMPENSATING);
    SagaState saga = records.change(fact.getSaga());
    saga.setPhase(fact.getPhase());
    saga.setEndedAt(time);
    forgetUrgency(fact.getSaga());
    records.fleet().getUrgentRunning().remove(Long.valueOf(fact.getSaga()));
    if (records.fleet().getUrgentQueue().remove(Long.valueOf(fact.getSaga()))) {
      records.fleet().setQueued(records.fleet().getQueued() - 1);
    }
    records.fleet().getSchedule().removeIf(appointment -> appointment.getSaga() == fact.getSaga());
    migrations()
        .noteAttempt(
            saga.getOutline(),
            fact.getPhase() == Phase.COMMITTED ? MigrationStatus.APPLIED : MigrationStatus.FAILED,
            time);
    records
        .fleet()
        .setRunning(
            records.fleet().getRunning() == fact.getSaga()
                ? FleetRecords.NO_SAGA
                : records.fleet().getRunning());
  }

  void on(ChainResumed fact) {
    records.requirePhase(fact.getSaga(), fact, Phase.ABORTED);
    records.change(fact.getSaga()).setResumedBy(fact.getBy());
  }

  private void forgetUrgency(long step) {
    records
        .fleet()
        .getUrgentWanted()
        .removeIf(last -> new SagaView(records.saga(last.longValue())).chain().contains(step));
  }

  private boolean isUrgent(long saga) {
    return records.saga(saga).getOutline().getOptions().getUrgent();
  }

  private void link(long before, long next) {
    if (before == FleetRecords.NO_SAGA) {
      records.fleet().setHead(next);
    } else {
      records.change(before).setNext(next);
    }
  }

  private void unlink(long before, SagaState saga) {
    link(before, saga.getNext());
    if (saga.getNext() == FleetRecords.NO_SAGA) {
      records.fleet().setTail(before);
    }
  }

  private static SagaState accepted(Outline outline, long time) {
    return SagaState.newBuilder()
        .setOutline(outline)
        .setPhase(Phase.QUEUED)
        .setParts(new ArrayList<>())
        .setWarnings(new ArrayList<>())
        .setReshaped(new ArrayList<>())
        .setSubmittedAt(time)
        .setTrial(TrialStage.REHEARSAL)
        .build();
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
    records.fleet().setVersion(Math.max(records.fleet().getVersion(), fact.getVersion()));
    if (committed && outline.getPerTenant() && records.tenancy().getSince() == 0) {
      records.fleet().setTenancy(records.tenancy().setSince(fact.getVersion()).build());
    }
    if (new SagaView(saga).undoesMigration() && outline.getStep() == outline.getSteps()) {
      migrations().noteUndo(outline, committed, fact.getTime());
    } else if (outline.getMigrating() != null && outline.getStep() == outline.getSteps()) {
      for (Migration file : HistoryKeys.filesOf(outline.getMigrating())) {
        migrations()
            .note(
                MigrationFacts.state(
                        file,
                        committed ? MigrationStatus.APPLIED : MigrationStatus.FAILED,
                        outline.getId(),
                        fact.getTime())
                    .build());
      }
    }
  }

  private MigrationFacts migrations() {
    return new MigrationFacts(records, time);
  }
}
