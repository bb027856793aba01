package dev.lockstep.cleanup;

import static java.util.Objects.requireNonNull;

import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.Cleanup;
import dev.lockstep.schemas.Debt;
import dev.lockstep.schemas.DebtPaid;
import dev.lockstep.schemas.DebtRecorded;
import dev.lockstep.schemas.Lane;
import dev.lockstep.schemas.Progress;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.Outstanding;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaStage;
import dev.lockstep.state.SagaView;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Cleanup that nodes owe: recorded before it is asked for, and forgotten only once it is done. */
public final class PendingCleanups {
  private static final Duration LONGEST_PAUSE = Duration.ofMinutes(1);

  private final Decision decision;
  private final FleetView fleet;

  public PendingCleanups(Decision decision) {
    this.decision = decision;
    this.fleet = decision.fleet;
  }

  public void owe(List<String> nodes, long saga, long reindexed) {
    if (!nodes.isEmpty()) {
      decision.record(
          new DebtRecorded(nodes, Debt.newBuilder().setSaga(saga).setReindexed(reindexed).build()));
    }
  }

  /** The first saga in the tenants may be staged only to compare them, which leaves nothing. */
  public void noteStaged(NodeView node, long saga) {
    if (fleet
        .active(saga)
        .filter(
            state ->
                state.isUndecided()
                    && state.outline().getPerTenant()
                    && !state.outline().getSweeps())
        .isEmpty()) {
      noteLeftovers(node, saga);
    }
  }

  /** A node may hold objects of a saga. Unless that saga still needs them, they must go. */
  public void noteLeftovers(NodeView node, long saga) {
    if (node.debt(saga).isPresent()) {
      return;
    }
    if (!fleet.knows(saga)) {
      // It ran in a part of the log that a restore has lost, so nothing will ever need them.
      owe(List.of(node.name()), saga, 0);
      return;
    }
    SagaView state = fleet.saga(saga);
    Participant part = state.part(node.name());
    // The same holds for a saga that cannot have made them.
    if (state.hasEnded()
        || !state.outline().getSweeps()
        || (part != null && !part.touched())
        || state.is(SagaStage.COMPENSATING)
        || part == null
        || !part.takesPart()
        || part.progress() == Progress.COMMITTED
        || part.progress() == Progress.TRIAL) {
      boolean reindexed = state.outline().getReindexes() && state.isCommitted();
      owe(List.of(node.name()), saga, reindexed ? state.version() : 0);
    }
  }

  public void read(NodeView node, Cleaned cleaned) {
    // A predecessor's report can arrive late and be taken for the answer. So only cleanup that was
    // asked for counts as done, and a failure brings back a debt that seemed paid.
    if (cleaned.getFailure() != null) {
      noteLeftovers(node, cleaned.getSaga());
    }
    Debt debt = node.debt(cleaned.getSaga()).orElse(null);
    if (debt == null || (cleaned.getFailure() == null && !Outstanding.of(debt).isOut())) {
      return;
    }
    if (cleaned.getFailure() == null) {
      decision.record(new DebtPaid(node.name(), debt.getSaga()));
    } else {
      decision.record(
          new DebtRecorded(
              List.of(node.name()),
              Outstanding.of(debt)
                  .failed(cleaned.getFailure(), decision.now, LONGEST_PAUSE)
                  .in(debt)));
    }
  }

  /**
   * Asks for what is due, but never during a round, whose locks it could stand in the way of, nor
   * under a stranded vote, which may need the objects.
   */
  public void collect() {
    if (fleet.hasOpenRound()) {
      return;
    }
    // A saga waits for the cleanup that is out, so attempts that keep failing stay between sagas.
    boolean undecided = fleet.activeSagas().stream().anyMatch(SagaView::isUndecided);
    Map<Debt, List<String>> due = new LinkedHashMap<>();
    for (NodeView node : fleet.nodes()) {
      for (Debt debt : node.debts()) {
        Outstanding order = Outstanding.of(debt);
        if (node.up()
            && requireNonNull(node.announced()).getStranded().isEmpty()
            && !order.isOut()
            && !(undecided && order.failures() > 0 && !isAwaited(debt))
            && decision.isDue(order.dueAt())) {
          due.computeIfAbsent(debt, same -> new ArrayList<>()).add(node.name());
        }
      }
    }
    due.forEach(
        (debt, nodes) -> {
          decision.record(
              new DebtRecorded(nodes, Outstanding.of(debt).sent(debt.getSaga()).in(debt)));
          decision.send(nodes, order(debt));
        });
  }

  /** Its own saga has not ended, and one that it has passed may be waiting for that. */
  private boolean isAwaited(Debt debt) {
    return fleet.active(debt.getSaga()).isPresent();
  }

  /**
   * A saga that can have left nothing needs only to hear that its vote is gone, and must not wait
   * for a lane's long task.
   */
  private Cleanup order(Debt debt) {
    SagaView saga = fleet.knows(debt.getSaga()) ? fleet.saga(debt.getSaga()) : null;
    Lane lane =
        saga == null || saga.hasCanaries()
            ? Lane.BACKGROUND
            : !saga.outline().getSweeps()
                ? Lane.VOTE
                : saga.isUrgent() ? Lane.URGENT : Lane.BACKGROUND;
    return new Cleanup(
        debt.getSaga(),
        debt.getReindexed(),
        lane,
        saga != null && saga.upkeepCancelled(),
        saga != null && saga.hasBegunBackfill() && !saga.isCommitted());
  }
}
