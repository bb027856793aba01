package dev.lockstep.report;

import static java.util.Objects.requireNonNull;

import dev.lockstep.document.FailureReport;
import dev.lockstep.document.Json;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.Rehearsed;
import dev.lockstep.schemas.RerunFailed;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Staged;
import dev.lockstep.schemas.Tried;
import dev.lockstep.schemas.VotedNo;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.SagaView;
import dev.lockstep.state.SortedStore;
import java.util.EnumSet;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What each node has last objected to in a saga. The saga itself keeps only the error that ended
 * it, so the others' are taken from the inputs.
 */
final class NodeErrors {
  /** In any other state the node is trying again, or has got past its error. */
  private static final Set<Progress> AFTER_A_FAILURE =
      EnumSet.of(Progress.WAITING, Progress.READY, Progress.RELEASING, Progress.STUCK);

  record Noted(@Nullable FailureReport error, boolean interrupted) {}

  private final SortedStore store;
  private final FleetView fleet;

  NodeErrors(SortedStore store, FleetView fleet) {
    this.store = store;
    this.fleet = fleet;
  }

  /** Call it before the entry is applied. */
  void note(Entry entry) {
    if (!(entry.getInput() instanceof Outcome outcome) || !fleet.exists()) {
      return;
    }
    Object event = outcome.getEvent();
    if (event instanceof VotedNo no) {
      note(outcome, no.getRound().getSaga(), no.getFailure(), saga -> isOpen(saga, no.getRound()));
    } else if (event instanceof Rehearsed run) {
      note(
          outcome,
          run.getRound().getSaga(),
          run.getFailure(),
          saga -> isOpen(saga, run.getRound()));
    } else if (event instanceof Staged staged) {
      note(outcome, staged.getSaga(), staged.getFailure(), SagaView::isUndecided);
    } else if (event instanceof RerunFailed rerun) {
      note(outcome, rerun.getSaga(), rerun.getFailure(), saga -> true);
    } else if (event instanceof VotedYes yes) {
      note(outcome, yes.getRound().getSaga(), null, saga -> true);
    } else if (event instanceof Committed committed) {
      note(outcome, committed.getSaga(), null, saga -> true);
    } else if (event instanceof Tried tried) {
      note(outcome, tried.getCommitted().getSaga(), null, saga -> true);
    }
  }

  /** What a saga's report says of the node. */
  Noted of(SagaView saga, String node) {
    byte[] stored = store.get(key(saga.number(), node));
    if (saga.error() != null && node.equals(saga.error().getNode())) {
      return new Noted(FailureReport.of(saga.error()), false);
    }
    if (stored != null && saga.error() != null) {
      return Json.read(stored, Noted.class);
    }
    boolean holds =
        stored != null
            && saga.member(node)
                .filter(part -> AFTER_A_FAILURE.contains(part.progress()))
                .filter(
                    part ->
                        saga.workingSince() == 0 || !saga.isUndecided() || part.stopped() != null)
                .isPresent();
    return new Noted(holds ? Json.read(requireNonNull(stored), Noted.class).error() : null, false);
  }

  /**
   * A node that is stopped for another's error reports a failure too. Only the script's own error
   * counts once its answer is no longer awaited.
   */
  private void note(
      Outcome outcome, long number, @Nullable Failure failure, Predicate<SagaView> isAwaited) {
    NodeView node = fleet.node(outcome.getNode());
    SagaView saga = fleet.active(number).orElse(null);
    if (saga == null || node == null || !node.isFromSeat(outcome)) {
      return;
    }
    String key = key(number, node.name());
    if (failure != null && failure.getCause() != Cause.UNSTAGED) {
      boolean counts = failure.getCause() == Cause.SCRIPT || isAwaited.test(saga);
      store.put(key, Json.bytes(new Noted(counts ? FailureReport.of(failure) : null, !counts)));
    } else if (store.get(key) != null) {
      store.remove(key);
    }
  }

  private static boolean isOpen(SagaView saga, Round round) {
    return saga.roundOpen() && Objects.equals(round, saga.round());
  }

  private String key(long saga, String node) {
    return "node-error/" + fleet.name() + "/" + saga + "/" + node;
  }
}
