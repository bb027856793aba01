package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;

import dev.lockstep.events.Rounds;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Part;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.Promise;
import dev.lockstep.schemas.PromisesLapsed;
import dev.lockstep.schemas.Revoke;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.SagaPromised;
import dev.lockstep.schemas.SagaState;
import dev.lockstep.schemas.Scope;
import dev.lockstep.schemas.VotedYes;
import java.util.List;

/**
 * Lets a process that serves every member work through the queue without a round trip to the saga
 * for each entry.
 *
 * <p>If a round's yes votes and then its confirmations fill {@code outcomes} with nothing between
 * them, the next round begins at a known offset. A promise says that it will then be opened,
 * whatever requests have come meanwhile. So a cancel or a pause must put a record into {@code
 * outcomes} first, as for an open round. Any such record makes all promises lapse: the saga reads
 * it, and the workers see it in the offsets of their own appends. They are also told, before any
 * later round opens, since that could begin where a lapsed one would have.
 */
public final class Promises {
  /** The most that are out at a time. A dead orchestrator's workers stop after these. */
  public static final int MOST = 32;

  private final Decision decision;
  private final Book book;
  private final List<Long> promised;

  Promises(Decision decision) {
    this.decision = decision;
    this.book = decision.book;
    this.promised = book.fleet().getPromised();
  }

  /** Call it once the input has been taken, and before the running saga can end. */
  void review(Object input) {
    SagaState running = book.running();
    boolean wanted =
        input instanceof Outcome outcome
            && outcome.getEvent() instanceof VotedYes yes
            && yes.getTakesPromises();
    if (running == null || (promised.isEmpty() && !wanted)) {
      return;
    }
    if (!isUndisturbed(running)) {
      lapse();
    } else if (wanted && running.getPhase() == Phase.COMMITTING && isQuiet()) {
      extend(running);
    }
  }

  /** Whether every outcome since its round began was a member's yes or confirmation. */
  private boolean isUndisturbed(SagaState running) {
    boolean committing = running.getPhase() == Phase.COMMITTING;
    if (!committing && !running.getRoundOpen()) {
      return false;
    }
    long expected = requireNonNull(running.getRound()).getFrom();
    for (Part part : running.getParts()) {
      if (!Book.takesPart(part)) {
        return false;
      }
      expected += part.getProgress() == Progress.COMMITTED ? 2 : 0;
      expected +=
          part.getProgress() == Progress.PREPARED || part.getProgress() == Progress.COMMITTING
              ? 1
              : 0;
    }
    return expected == book.fleet().getOutcomesRead();
  }

  /** Whatever else wants a turn between two sagas gets it once the promises have run out. */
  private boolean isQuiet() {
    for (NodeState node : book.fleet().getNodes()) {
      if (node.getLeaving() != null
          || Divergence.isAhead(book, node)
          || (node.getUp() && (Joining.isJoining(node) || !node.getDebts().isEmpty()))) {
        return false;
      }
    }
    return true;
  }

  /** Few at first, because on a partition that other fleets use too they soon lapse. */
  private void extend(SagaState running) {
    List<String> members = running.getParts().stream().map(Part::getNode).toList();
    Round first = requireNonNull(running.getRound());
    SagaState last = promised.isEmpty() ? running : book.saga(promised.get(promised.size() - 1));
    for (int limit = Math.min(MOST, 2 * promised.size() + 2); promised.size() < limit; ) {
      long number = promised.isEmpty() ? book.fleet().getHead() : last.getNext();
      if (number == Book.NONE || !canFollow(last.getOutline(), book.saga(number))) {
        return;
      }
      long from = first.getFrom() + 2L * members.size() * promised.size();
      Round before = promised.isEmpty() ? first : following(first, last, from);
      decision.record(new SagaPromised(number));
      Prepare prepare =
          new Prepare(
              following(first, book.saga(number), from + 2L * members.size()),
              running.getVersion() + promised.size());
      decision.send(members, List.of(), new Promise(before, prepare), true);
      last = book.saga(number);
    }
  }

  private static Round following(Round first, SagaState saga, long from) {
    return Rounds.of(saga.getOutline(), 1, from, first.getOpenedAt(), first.getMembers());
  }

  /** Whether, once the one before has committed, it would start and open a round at once. */
  private boolean canFollow(Outline before, SagaState saga) {
    Outline outline = saga.getOutline();
    return !before.getSweeps()
        && before.getOptions().getAwaitReplicas() == 0
        && saga.getPhase() == Phase.QUEUED
        && !saga.getCancelWanted()
        && outline.getScope() == Scope.DATABASE
        && !outline.getStages()
        && !outline.getOptions().getHold()
        && !outline.getOptions().getDryRun()
        && (!outline.getOptions().getRequireAll() || Membership.absentee(book).isEmpty())
        && (outline.getAfter() == null || outline.getAfter().equals(before.getId()))
        && new Migrations(decision).staysInOrder(before, outline);
  }

  /** The cancels that waited for this take effect; a step after one that runs ends in its turn. */
  private void lapse() {
    if (promised.isEmpty()) {
      return;
    }
    int lapsed = promised.size();
    decision.record(new PromisesLapsed());
    decision.send(List.of(), new Revoke());
    for (long number = book.fleet().getHead(); number != Book.NONE; ) {
      SagaState saga = book.saga(number);
      Outline outline = saga.getOutline();
      if (lapsed-- <= 0 && !(saga.getCancelWanted() && outline.getStep() > 1)) {
        return;
      }
      if (saga.getCancelWanted() && !waitsForStep(outline)) {
        new SagaDecider(decision, saga).cancel();
      }
      number = saga.getNext();
    }
  }

  private boolean waitsForStep(Outline outline) {
    SagaState before = outline.getAfter() == null ? null : book.saga(outline.getAfter());
    return outline.getStep() > 1 && before != null && !Book.hasEnded(before);
  }
}
