package dev.lockstep.saga;

import dev.lockstep.schemas.Debt;
import dev.lockstep.schemas.Overlap;
import dev.lockstep.schemas.Phase;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaStage;
import dev.lockstep.state.SagaView;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Which saga waits for which. Plain sagas run one at a time from start to end. An urgent one passes
 * them unless they have the commit slot, as a trial has, and passes an earlier urgent one unless
 * that wants the slot.
 */
public final class Turns {
  private Turns() {}

  /**
   * The saga that stands in the way of this one's next step. For a queued one that is the saga
   * which holds up the whole queue.
   */
  public static Optional<SagaView> waitingFor(FleetView fleet, SagaView saga) {
    return switch (saga.stage()) {
      case QUEUED -> fleet.isScheduled(saga) ? Optional.empty() : beforeStart(fleet, saga);
      case ATTEMPTING, TRYING -> beforeAttempt(fleet, saga);
      case VOTING, HELD, ON_TRIAL, COMMITTING, COMPENSATING, COMMITTED, ABORTED, REHEARSED ->
          Optional.empty();
    };
  }

  /** What a worker must know of the other sagas, if there is anything. */
  static Optional<Overlap> overlap(FleetView fleet, SagaView saga) {
    List<SagaView> others =
        fleet.activeSagas().stream().filter(other -> other.number() != saga.number()).toList();
    boolean passes =
        saga.isUrgent()
            || !others.isEmpty()
            || fleet.nodes().stream().anyMatch(node -> !node.debts().isEmpty());
    if (!passes && saga.passedAt() == 0) {
      return Optional.empty();
    }
    long reindexed =
        LongStream.concat(
                others.stream()
                    .filter(other -> other.isCommitted() && other.outline().getReindexes())
                    .mapToLong(SagaView::version),
                fleet.nodes().stream()
                    .flatMap(node -> node.debts().stream())
                    .mapToLong(Debt::getReindexed))
            .filter(version -> version > 0)
            .min()
            .orElse(0);
    return Optional.of(new Overlap(passes, reindexed, saga.passedAt()));
  }

  private static Optional<SagaView> beforeStart(FleetView fleet, SagaView saga) {
    if (saga.isUrgent()) {
      return predecessors(fleet, saga)
          .findFirst()
          .or(fleet::trial)
          .or(() -> urgentAhead(fleet, saga))
          .or(() -> fleet.queuedRounds().isEmpty() ? Optional.empty() : fleet.slotHolder());
    }
    return fleet.activeSagas().stream()
        .filter(other -> !other.isUrgent())
        .findFirst()
        .or(() -> urgentAhead(fleet, saga))
        .or(
            () ->
                predecessors(fleet, saga)
                    .filter(before -> endsWithoutTheQueue(fleet, before))
                    .findFirst())
        .or(
            () ->
                fleet
                    .firstQueued()
                    .filter(head -> head.number() != saga.number() && !head.hasEnded()));
  }

  /**
   * A trial begins with the nodes to itself, so that its undo script meets nothing of another
   * saga's.
   */
  private static Optional<SagaView> beforeAttempt(FleetView fleet, SagaView saga) {
    if (saga.hasCanaries()) {
      return fleet.trial().isPresent() && fleet.slotHolder().orElseThrow().number() == saga.number()
          ? Optional.empty()
          : fleet.activeSagas().stream()
              .filter(other -> other.number() != saga.number())
              .findFirst();
    }
    return fleet
        .slotHolder()
        .filter(holder -> holder.number() != saga.number())
        .or(() -> urgentAhead(fleet, saga));
  }

  private static Optional<SagaView> urgentAhead(FleetView fleet, SagaView saga) {
    return fleet.activeSagas().stream()
        .takeWhile(other -> other.isUrgent() && other.number() != saga.number())
        .filter(
            other ->
                saga.isUrgent()
                    ? other.phase() == Phase.PREPARING
                        || other.hasMember(Participant::isUnconfirmed)
                    : !other.is(SagaStage.HELD))
        .findFirst();
  }

  /**
   * Those that it comes after and that are yet to end. It aborts for one that is scheduled, or was
   * submitted after it.
   */
  private static Stream<SagaView> predecessors(FleetView fleet, SagaView saga) {
    return Stream.concat(
            Stream.ofNullable(saga.outline().getAfter()), saga.outline().getAlsoAfter().stream())
        .map(fleet::saga)
        .filter(Objects::nonNull)
        .filter(
            before ->
                before.number() < saga.number()
                    && !before.hasEnded()
                    && !fleet.isScheduled(before));
  }

  /** The head of the plain queue must not wait for a saga that waits for one behind it. */
  private static boolean endsWithoutTheQueue(FleetView fleet, SagaView saga) {
    SagaView first = saga;
    while (first.isUrgent()
        && first.is(SagaStage.QUEUED)
        && predecessors(fleet, first).findFirst().isPresent()) {
      first = predecessors(fleet, first).findFirst().orElseThrow();
    }
    return first.isUrgent();
  }
}
