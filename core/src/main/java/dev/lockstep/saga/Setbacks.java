package dev.lockstep.saga;

import dev.lockstep.input.Durations;
import dev.lockstep.reason.Code;
import dev.lockstep.reason.Failures;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Cancelled;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Dismissed;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Unseated;
import dev.lockstep.schemas.VotedNo;
import dev.lockstep.schemas.WentDown;
import dev.lockstep.schemas.Withdrew;
import dev.lockstep.state.SagaView;
import java.time.Duration;
import java.util.List;
import java.util.Objects;

/** Why a round or a saga ended. */
public final class Setbacks {
  private Setbacks() {}

  static Failure cancelled() {
    return Code.CANCELLED.with().failure(Cause.SCRIPT, null);
  }

  /** Under rules version 1 only its error says so. A script's own error has a node. */
  public static boolean wasCancelled(SagaView saga) {
    return saga.cancelled()
        || (saga.outline().getUid().isEmpty()
            && Objects.equals(
                Failures.of(Cause.SCRIPT, null, "cancelled on request"), saga.error()));
  }

  /** {@code slow} are the members that had not voted when {@code ender} released the round. */
  static Failure ofRound(Outcome ender, List<String> slow, Options options) {
    Object event = ender.getEvent();
    String node = ender.getNode();
    if (event instanceof VotedNo no) {
      return no.getFailure();
    }
    if (event instanceof Cancelled) {
      return cancelled();
    }
    if (event instanceof WentDown down) {
      return Code.NODE_DOWN.with(down.getReason()).failure(Cause.TRANSIENT, node);
    }
    if (event instanceof Dismissed) {
      return Code.DISMISSED.with().failure(Cause.TRANSIENT, node);
    }
    if (event instanceof Unseated || event instanceof Announced) {
      return Code.WORKER_RECONNECTED.with().failure(Cause.TRANSIENT, node);
    }
    if (!(event instanceof Withdrew withdrew)) {
      throw new IllegalArgumentException(
          "no reason is known for a round that " + event.getClass().getSimpleName() + " has ended");
    }
    return switch (withdrew.getDoubt()) {
      case SILENCE -> Code.WITHDRAWN_IN_SILENCE.with().failure(Cause.TRANSIENT, node);
      case SUCCESSION -> Code.WITHDRAWN_BY_A_SUCCESSOR.with().failure(Cause.TRANSIENT, node);
      case SHUTDOWN -> Code.WORKER_STOPPED.with().failure(Cause.TRANSIENT, node);
      case BUDGET ->
          Code.LOCK_BUDGET_SPENT
              .with(node, Durations.format(Duration.ofMillis(options.getLockBudget())))
              .failure(Cause.BLOCKED, slow.get(0));
    };
  }

  static Failure gaveUp(Failure last, Options options) {
    return Code.GAVE_UP
        .with(Durations.format(Duration.ofMillis(options.getRetryFor())))
        .addedTo(last);
  }
}
