package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;

import dev.lockstep.events.Failures;
import dev.lockstep.saga.Cancellation;
import dev.lockstep.schemas.CancelRequested;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.RequestRepeated;
import dev.lockstep.schemas.SagaApproved;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.SagaView;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Users' requests about a saga that is under way: cancel and approve. Both go for a whole chain.
 */
final class SagaRequests {
  private final Decision decision;
  private final FleetView fleet;

  SagaRequests(Decision decision) {
    this.decision = decision;
    this.fleet = decision.fleet;
  }

  void cancel(String id) {
    SagaView saga = find(id);
    if (saga != null && saga.isCommitted()) {
      decision.refuse(
          Objection.CONFLICT,
          "too late to cancel: every node has voted, and the saga "
              + (saga.hasEnded() ? "has committed" : "is committing"));
    } else if (saga != null) {
      decision.record(new RequestRepeated(saga.outline().getNumber(), List.of()));
      // While a step runs or may run, the later ones end after it, so the last never ends first.
      boolean behindRunning = false;
      for (long step : saga.chain()) {
        if (behindRunning) {
          decision.record(new CancelRequested(step));
        } else {
          new Cancellation(decision, fleet.saga(step)).request();
          behindRunning = fleet.active(step).isPresent() || fleet.promised().contains(step);
        }
      }
    }
  }

  /** It may come before the saga has got as far as its hold. */
  void approve(String id) {
    SagaView saga = find(id);
    if (saga != null && !saga.outline().getOptions().getHold()) {
      decision.refuse(
          Objection.CONFLICT,
          "saga " + id + " was not submitted with --hold, so there is nothing to approve");
    } else if (saga != null && saga.error() != null) {
      decision.refuse(
          Objection.CONFLICT,
          "saga " + id + " has aborted: " + Failures.describe(requireNonNull(saga.error())));
    } else if (saga != null) {
      decision.record(new RequestRepeated(saga.outline().getNumber(), List.of()));
      saga.chain().stream()
          .filter(
              step ->
                  fleet.saga(step.longValue()).isUndecided()
                      && !fleet.saga(step.longValue()).approved())
          .forEach(step -> decision.record(new SagaApproved(step)));
    }
  }

  private @Nullable SagaView find(String id) {
    SagaView saga = fleet.saga(id);
    if (saga == null) {
      decision.refuse(Objection.UNKNOWN, "fleet " + fleet.name() + " has no saga with that id");
    }
    return saga;
  }
}
