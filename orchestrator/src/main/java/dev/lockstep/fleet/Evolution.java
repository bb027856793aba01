package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;

import dev.lockstep.events.Failures;
import dev.lockstep.schemas.AbortDecided;
import dev.lockstep.schemas.Appointment;
import dev.lockstep.schemas.BystandersChosen;
import dev.lockstep.schemas.CancelRequested;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.ChainResumed;
import dev.lockstep.schemas.CommandSent;
import dev.lockstep.schemas.CommitDecided;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.FleetState;
import dev.lockstep.schemas.Migrating;
import dev.lockstep.schemas.MigrationState;
import dev.lockstep.schemas.MigrationStatus;
import dev.lockstep.schemas.NodeMoved;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Part;
import dev.lockstep.schemas.PartsMoved;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.PromisesLapsed;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.RehearsalNoted;
import dev.lockstep.schemas.RehearsalPassed;
import dev.lockstep.schemas.RequestRepeated;
import dev.lockstep.schemas.RoundOpened;
import dev.lockstep.schemas.RoundReleased;
import dev.lockstep.schemas.SagaAccepted;
import dev.lockstep.schemas.SagaApproved;
import dev.lockstep.schemas.SagaDequeued;
import dev.lockstep.schemas.SagaEnded;
import dev.lockstep.schemas.SagaHeld;
import dev.lockstep.schemas.SagaPromised;
import dev.lockstep.schemas.SagaQueued;
import dev.lockstep.schemas.SagaRecovered;
import dev.lockstep.schemas.SagaScheduled;
import dev.lockstep.schemas.SagaStarted;
import dev.lockstep.schemas.SagaState;
import dev.lockstep.schemas.SetbackSuffered;
import dev.lockstep.schemas.Source;
import dev.lockstep.schemas.StagingNoted;
import dev.lockstep.schemas.VoteCounted;
import dev.lockstep.schemas.WarningRaised;
import dev.lockstep.schemas.WorkResumed;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * {@code (state, fact) -> state}: with {@link FleetEvolution}, the only code that changes a book.
 * It decides nothing.
 */
public final class Evolution {
  private Evolution() {}

  /** Brings a book up to date with a journalled entry, from its recorded facts alone. */
  public static void apply(Book book, Entry entry) {
    entry.getFacts().forEach(fact -> apply(book, fact, entry.getTime()));
    markRead(book, entry);
  }

  static void markRead(Book book, Entry entry) {
    FleetState fleet = book.fleet();
    fleet.setTime(entry.getTime());
    if (entry.getSource() == Source.INTENTS) {
      fleet.setIntentsRead(entry.getOffset() + 1);
    } else {
      fleet.setOutcomesRead(entry.getOffset() + 1);
    }
  }

  static void apply(Book book, Object fact, long time) {
    if (!FleetEvolution.apply(book, fact, time)
        && !applyToQueue(book, fact, time)
        && !applyToSaga(book, fact, time)
        && !(fact instanceof CommandSent
            || fact instanceof Refusal
            || fact instanceof RequestRepeated
            || fact instanceof NodeMoved)) {
      throw new IllegalStateException("unknown fact " + fact.getClass());
    }
  }

  private static boolean applyToQueue(Book book, Object fact, long time) {
    FleetState fleet = book.fleet();
    if (fact instanceof SagaAccepted f) {
      book.add(accepted(f.getOutline(), time));
      noteMigration(book, f.getOutline(), MigrationStatus.QUEUED, time);
    } else if (fact instanceof SagaRecovered f) {
      recover(book, f);
    } else if (fact instanceof SagaScheduled f) {
      fleet.getSchedule().add(new Appointment(f.getAt(), f.getSaga()));
      fleet.getSchedule().sort(Comparator.comparingLong(Appointment::getAt));
    } else if (fact instanceof SagaQueued f) {
      long number = f.getSaga();
      fleet.getSchedule().removeIf(appointment -> appointment.getSaga() == number);
      if (fleet.getTail() == Book.NONE) {
        fleet.setHead(number);
      } else {
        book.change(fleet.getTail()).setNext(number);
      }
      fleet.setTail(number);
      fleet.setQueued(fleet.getQueued() + 1);
    } else if (fact instanceof SagaPromised f) {
      fleet.getPromised().add(f.getSaga());
    } else if (fact instanceof PromisesLapsed) {
      fleet.getPromised().clear();
    } else if (fact instanceof SagaDequeued f) {
      fleet.getPromised().removeIf(saga -> saga == f.getSaga());
      fleet.setHead(book.saga(f.getSaga()).getNext());
      fleet.setTail(fleet.getHead() == Book.NONE ? Book.NONE : fleet.getTail());
      fleet.setQueued(fleet.getQueued() - 1);
    } else if (fact instanceof SagaStarted f) {
      SagaState saga = book.change(f.getSaga());
      fleet.setRunning(f.getSaga());
      saga.setPhase(saga.getOutline().getStages() ? Phase.STAGING : Phase.PREPARING);
      saga.setVersion(f.getVersion());
      saga.setStartedAt(time);
      CommitMode asked = saga.getOutline().getOptions().getCommit();
      f.getMembers()
          .forEach(
              node ->
                  saga.getParts()
                      .add(
                          new Part(
                              node, Progress.WAITING, asked, null, false, false, false, 0L, null)));
    } else if (fact instanceof SagaEnded f) {
      SagaState saga = book.change(f.getSaga());
      saga.setPhase(f.getPhase());
      saga.setEndedAt(time);
      fleet.getSchedule().removeIf(appointment -> appointment.getSaga() == f.getSaga());
      noteMigration(
          book,
          saga.getOutline(),
          f.getPhase() == Phase.COMMITTED ? MigrationStatus.APPLIED : MigrationStatus.FAILED,
          time);
      fleet.setRunning(fleet.getRunning() == f.getSaga() ? Book.NONE : fleet.getRunning());
    } else {
      return false;
    }
    return true;
  }

  private static SagaState accepted(Outline outline, long time) {
    return new SagaState(
        outline,
        Phase.QUEUED,
        Book.NONE,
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

  private static void recover(Book book, SagaRecovered fact) {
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
    book.add(saga);
    book.fleet().setVersion(Math.max(book.fleet().getVersion(), fact.getVersion()));
    if (outline.getMigrating() != null && outline.getStep() == outline.getSteps()) {
      FleetEvolution.note(
          book,
          new MigrationState(
              outline.getMigrating().getMigration(),
              committed ? MigrationStatus.APPLIED : MigrationStatus.FAILED,
              outline.getId(),
              fact.getTime(),
              0L));
    }
  }

  private static boolean applyToSaga(Book book, Object fact, long time) {
    if (fact instanceof PartsMoved f) {
      SagaState saga = book.change(f.getSaga());
      f.getNodes().forEach(node -> move(book, saga, part(saga, node), f.getProgress()));
    } else if (fact instanceof BystandersChosen f) {
      Set<String> chosen = Set.copyOf(f.getNodes());
      book.change(f.getSaga())
          .getParts()
          .forEach(part -> part.setBystander(chosen.contains(part.getNode())));
    } else if (fact instanceof StagingNoted f) {
      Part part = part(book.change(f.getSaga()), f.getNode());
      part.setStaged(f.getStaged());
      part.setStagedAt(time);
    } else if (fact instanceof SagaHeld f) {
      SagaState saga = book.change(f.getSaga());
      saga.setPhase(Phase.HELD);
      saga.setSetback(null);
      saga.setGiveUpAt(0);
    } else if (fact instanceof SagaApproved f) {
      SagaState saga = book.change(f.getSaga());
      saga.setApproved(true);
      saga.setPhase(saga.getPhase() == Phase.HELD ? Phase.PREPARING : saga.getPhase());
    } else if (fact instanceof RehearsalNoted f) {
      SagaState saga = book.change(f.getRehearsal().getRound().getSaga());
      part(saga, f.getNode()).setRehearsal(f.getRehearsal());
      part(saga, f.getNode()).setProgress(Progress.READY);
      addReshaped(saga, f.getRehearsal().getReshaped());
    } else if (fact instanceof RehearsalPassed f) {
      book.change(f.getSaga()).setPhase(Phase.COMPENSATING);
    } else if (fact instanceof RoundOpened f) {
      SagaState saga = book.change(f.getRound().getSaga());
      // Staging may have taken hours; the time to retry for starts anew with the rounds.
      saga.setGiveUpAt(saga.getRound() == null ? 0 : saga.getGiveUpAt());
      saga.setPhase(Phase.PREPARING);
      saga.setRound(f.getRound());
      book.fleet().setOpenedAt(f.getRound().getOpenedAt());
      saga.setRoundOpen(true);
      saga.getReshaped().clear();
      moveAll(book, saga, Progress.PREPARING);
    } else if (fact instanceof VoteCounted f) {
      SagaState saga = book.change(f.getVote().getRound().getSaga());
      Part part = part(saga, f.getNode());
      part.setProgress(Progress.PREPARED);
      part.setMode(f.getVote().getMode());
      part.setWhy(f.getVote().getWhy());
      addReshaped(saga, f.getVote().getReshaped());
    } else if (fact instanceof RoundReleased f) {
      SagaState saga = book.change(f.getRound().getSaga());
      saga.setRoundOpen(false);
      saga.setOverruns(saga.getOverruns() + (f.getOverrun() ? 1 : 0));
      moveAll(book, saga, Progress.RELEASING);
    } else if (fact instanceof SetbackSuffered f) {
      SagaState saga = book.change(f.getSaga());
      saga.setSetbacks(saga.getSetbacks() + (f.getRetryAt() > saga.getRetryAt() ? 1 : 0));
      saga.setSetback(f.getFailure());
      saga.setRetryAt(f.getRetryAt());
      saga.setGiveUpAt(f.getGiveUpAt());
      saga.setWorkingSince(0);
    } else if (fact instanceof WorkResumed f) {
      book.change(f.getSaga()).setWorkingSince(time);
    } else if (fact instanceof CommitDecided f) {
      SagaState saga = book.change(f.getSaga());
      book.fleet().setVersion(f.getVersion());
      saga.setPhase(Phase.COMMITTING);
      saga.setRoundOpen(false);
      saga.setSetback(null);
      moveAll(book, saga, Progress.COMMITTING);
    } else if (fact instanceof AbortDecided f) {
      SagaState saga = book.change(f.getSaga());
      saga.setPhase(Phase.COMPENSATING);
      saga.setError(f.getError());
      saga.setCancelled(f.getCancelled());
      saga.getReshaped().clear();
    } else if (fact instanceof ChainResumed f) {
      book.change(f.getSaga()).setResumedBy(f.getBy());
    } else if (fact instanceof CancelRequested f) {
      book.change(f.getSaga()).setCancelWanted(true);
    } else if (fact instanceof WarningRaised f) {
      book.change(f.getSaga()).getWarnings().add(f.getWarning());
    } else {
      return false;
    }
    return true;
  }

  private static void move(Book book, SagaState saga, Part part, Progress progress) {
    part.setProgress(progress);
    switch (progress) {
      case STAGING, PREPARING -> part.setTouched(true);
      case SWEEPING, COMMITTED ->
          FleetEvolution.setVersion(requireNonNull(book.node(part.getNode())), saga.getVersion());
      default -> {}
    }
    if ((progress == Progress.SWEEPING
            || progress == Progress.COMMITTED
            || progress == Progress.LEFT)
        && saga.getSetback() != null
        && part.getNode().equals(saga.getSetback().getNode())) {
      saga.setSetback(null);
    }
    if (progress == Progress.STAGING) {
      saga.setPhase(Phase.STAGING);
    }
  }

  private static void addReshaped(SagaState saga, List<String> more) {
    saga.setReshaped(
        new ArrayList<>(
            Stream.concat(saga.getReshaped().stream(), more.stream())
                .distinct()
                .sorted()
                .toList()));
  }

  /** The last step of a file speaks for it. An attempt that was overtaken by another has no say. */
  private static void noteMigration(Book book, Outline outline, MigrationStatus status, long time) {
    Migrating migrating = outline.getMigrating();
    if (migrating != null
        && outline.getStep() == outline.getSteps()
        && (status == MigrationStatus.QUEUED
            || requireNonNull(book.migration(migrating.getMigration().getKey()))
                .getSaga()
                .equals(outline.getId()))) {
      FleetEvolution.note(
          book, new MigrationState(migrating.getMigration(), status, outline.getId(), time, 0L));
    }
  }

  private static void moveAll(Book book, SagaState saga, Progress progress) {
    saga.getParts().stream()
        .filter(Book::takesPart)
        .forEach(part -> move(book, saga, part, progress));
  }

  private static Part part(SagaState saga, String node) {
    return requireNonNull(Book.part(saga, node));
  }
}
