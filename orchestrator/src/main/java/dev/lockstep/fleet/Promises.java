package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;

import dev.lockstep.history.Divergence;
import dev.lockstep.history.Migrations;
import dev.lockstep.round.Rounds;
import dev.lockstep.saga.Cancellation;
import dev.lockstep.saga.Members;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.Promise;
import dev.lockstep.schemas.PromisesLapsed;
import dev.lockstep.schemas.Revoke;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.SagaPromised;
import dev.lockstep.schemas.Scope;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaView;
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
  private final FleetView fleet;
  private final List<Long> promised;

  Promises(Decision decision) {
    this.decision = decision;
    this.fleet = decision.fleet;
    this.promised = fleet.promised();
  }

  /** Call it once the input has been taken, and before the running saga can end. */
  void review(Object input) {
    SagaView running =
        fleet.slotHolder().orElse(fleet.activeSagas().stream().findFirst().orElse(null));
    boolean wanted =
        input instanceof Outcome outcome
            && outcome.getEvent() instanceof VotedYes yes
            && yes.getTakesPromises();
    if (running == null || (promised.isEmpty() && !wanted)) {
      return;
    }
    if (!isUndisturbed(running)) {
      lapse();
    } else if (wanted && running.phase() == Phase.COMMITTING && isQuiet()) {
      extend(running);
    }
  }

  /** Whether every outcome since its round began was a member's yes or confirmation. */
  private boolean isUndisturbed(SagaView running) {
    boolean committing = running.phase() == Phase.COMMITTING;
    if (!committing && !running.roundOpen()) {
      return false;
    }
    long expected = requireNonNull(running.round()).getFrom();
    for (Participant part : running.parts()) {
      if (!part.takesPart()) {
        return false;
      }
      expected += part.progress() == Progress.COMMITTED ? 2 : 0;
      expected +=
          part.progress() == Progress.PREPARED || part.progress() == Progress.COMMITTING ? 1 : 0;
    }
    return expected == fleet.outcomesRead();
  }

  /** Whatever else wants a turn between two sagas gets it once the promises have run out. */
  private boolean isQuiet() {
    for (NodeView node : fleet.nodes()) {
      if (node.leaving() != null
          || Divergence.isAhead(fleet, node)
          || (node.up() && (node.isJoining() || !node.debts().isEmpty()))) {
        return false;
      }
    }
    return true;
  }

  /** Few at first, because on a partition that other fleets use too they soon lapse. */
  private void extend(SagaView running) {
    List<String> members = running.parts().stream().map(Participant::node).toList();
    Round first = requireNonNull(running.round());
    SagaView last = promised.isEmpty() ? running : fleet.saga(promised.get(promised.size() - 1));
    for (int limit = Math.min(MOST, 2 * promised.size() + 2); promised.size() < limit; ) {
      long number =
          (promised.isEmpty() ? fleet.firstQueued() : fleet.queuedAfter(last))
              .map(SagaView::number)
              .orElse(-1L);
      if (number == -1 || !canFollow(last.outline(), fleet.saga(number))) {
        return;
      }
      long from = first.getFrom() + 2L * members.size() * promised.size();
      Round before = promised.isEmpty() ? first : following(first, last, from);
      decision.record(new SagaPromised(number));
      Prepare prepare =
          new Prepare(
              following(first, fleet.saga(number), from + 2L * members.size()),
              running.version() + promised.size());
      decision.send(members, List.of(), new Promise(before, prepare), true);
      last = fleet.saga(number);
    }
  }

  private static Round following(Round first, SagaView saga, long from) {
    return Rounds.of(saga.outline(), 1, from, first.getOpenedAt(), first.getMembers());
  }

  /** Whether, once the one before has committed, it would start and open a round at once. */
  private boolean canFollow(Outline before, SagaView saga) {
    Outline outline = saga.outline();
    return !before.getSweeps()
        && before.getOptions().getAwaitReplicas() == 0
        && saga.phase() == Phase.QUEUED
        && !saga.cancelWanted()
        && outline.getScope() == Scope.DATABASE
        && !outline.getStages()
        && !outline.getOptions().getHold()
        && !outline.getOptions().getDryRun()
        && (!outline.getOptions().getRequireAll() || Members.absentee(fleet).isEmpty())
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
    for (var next = fleet.firstQueued(); next.isPresent(); ) {
      SagaView saga = next.get();
      Outline outline = saga.outline();
      if (lapsed-- <= 0 && !(saga.cancelWanted() && outline.getStep() > 1)) {
        return;
      }
      if (saga.cancelWanted() && !waitsForStep(outline)) {
        new Cancellation(decision, saga).request();
      }
      next = fleet.queuedAfter(saga);
    }
  }

  private boolean waitsForStep(Outline outline) {
    SagaView before = outline.getAfter() == null ? null : fleet.saga(outline.getAfter());
    return outline.getStep() > 1 && before != null && !before.hasEnded();
  }
}
