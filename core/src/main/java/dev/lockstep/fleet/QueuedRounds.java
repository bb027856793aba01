package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;

import dev.lockstep.history.LedgerFit;
import dev.lockstep.history.Migrations;
import dev.lockstep.round.Rounds;
import dev.lockstep.round.Tally;
import dev.lockstep.saga.Cancellation;
import dev.lockstep.saga.Members;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.QueuedRound;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.RoundDisturbed;
import dev.lockstep.schemas.RoundQueued;
import dev.lockstep.schemas.Scope;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaStage;
import dev.lockstep.state.SagaView;
import java.util.List;
import java.util.Optional;

/**
 * Lets the workers go through the queue without a round trip to the saga for each entry. A queued
 * round begins just after the last confirmation of the round before, unless another outcome has
 * come since that one's beginning. The workers read that from {@code outcomes} with the saga's own
 * {@link Tally}.
 *
 * <p>They may have begun before the saga has read so far, so the saga opens a queued round whatever
 * requests have come meanwhile. A cancel, a pause or an urgent saga must therefore put a record
 * into {@code outcomes} first.
 */
public final class QueuedRounds {
  /** The most that are out at a time. A dead orchestrator's workers stop after these. */
  public static final int MOST = 32;

  private final Decision decision;
  private final FleetView fleet;

  QueuedRounds(Decision decision) {
    this.decision = decision;
    this.fleet = decision.fleet;
  }

  /**
   * Call it when a saga has just committed. Few at first, because each is sent with its script, and
   * one failure voids them all.
   */
  void extend(SagaView holder) {
    if (fleet.isDisturbed() || holder.isUrgent() || !isQuiet()) {
      return;
    }
    List<Long> queued = fleet.queuedRounds();
    List<String> members =
        holder.parts().stream().filter(Participant::takesPart).map(Participant::node).toList();
    Round first = requireNonNull(holder.round());
    SagaView last = queued.isEmpty() ? holder : fleet.saga(queued.get(queued.size() - 1));
    for (int limit = Math.min(MOST, 2 * queued.size() + 2); queued.size() < limit; ) {
      SagaView next =
          (queued.isEmpty() ? fleet.firstQueued() : fleet.queuedAfter(last)).orElse(null);
      if (next == null || !canFollow(last.outline(), next)) {
        return;
      }
      Round before = queued.isEmpty() ? first : roundOf(last, first);
      decision.record(new RoundQueued(next.number()));
      decision.sendWithWork(
          members,
          List.of(),
          new QueuedRound(
              before, new Prepare(roundOf(next, first), holder.version() + queued.size())),
          null);
      last = next;
    }
  }

  /** The cancels that waited for this take effect; a step after one that runs ends in its turn. */
  void disturb() {
    int voided = fleet.queuedRounds().size();
    if (voided > 0 || (fleet.hasOpenRound() && !fleet.isDisturbed())) {
      decision.record(new RoundDisturbed());
    }
    Optional<SagaView> next = voided == 0 ? Optional.empty() : fleet.firstQueued();
    while (next.isPresent()) {
      SagaView saga = next.get();
      if (voided-- <= 0 && !(saga.cancelWanted() && saga.outline().getStep() > 1)) {
        return;
      }
      if (saga.cancelWanted() && !waitsForStep(saga.outline())) {
        new Cancellation(decision, saga).takeEffect();
      }
      next = fleet.queuedAfter(saga);
    }
  }

  /** Whatever else wants a turn between two sagas gets it once the queued rounds have run out. */
  private boolean isQuiet() {
    return !fleet.awaitsUrgency()
        && fleet.activeSagas().size() == 1
        && fleet.nodes().stream()
            .noneMatch(
                node ->
                    node.leaving() != null
                        || LedgerFit.isAhead(fleet, node)
                        || (node.up() && (node.isJoining() || !node.debts().isEmpty())));
  }

  private static Round roundOf(SagaView saga, Round first) {
    return Rounds.of(saga.outline(), 1, 0, first.getOpenedAt(), first.getMembers());
  }

  /** Whether, once the one before has committed, it would start and open a round at once. */
  private boolean canFollow(Outline before, SagaView saga) {
    Outline outline = saga.outline();
    Options options = saga.options();
    return !before.getSweeps()
        && before.getOptions().getAwaitReplicas() == 0
        && saga.is(SagaStage.QUEUED)
        && !saga.cancelWanted()
        && outline.getScope() == Scope.DATABASE
        && !outline.getStages()
        // Only the first that commits in the tenants may take in whatever schema matches.
        && (!outline.getPerTenant() || requireNonNull(fleet.tenancy()).getSince() > 0)
        && !options.getHold()
        && !saga.awaitsConsent()
        && !saga.hasCanaries()
        && !saga.isBatched()
        && !options.getDryRun()
        && (!options.getRequireAll() || Members.absentee(fleet).isEmpty())
        && (outline.getAfter() == null || outline.getAfter().equals(before.getId()))
        && outline.getAlsoAfter().isEmpty()
        && new Migrations(decision).staysInOrder(before, outline);
  }

  private boolean waitsForStep(Outline outline) {
    SagaView before = outline.getAfter() == null ? null : fleet.saga(outline.getAfter());
    return outline.getStep() > 1 && before != null && !before.hasEnded();
  }
}
