package dev.lockstep.saga;

import dev.lockstep.events.Durations;
import dev.lockstep.events.Failures;
import dev.lockstep.schemas.Cancelled;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Dismissed;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.VotedNo;
import dev.lockstep.schemas.WentDown;
import dev.lockstep.schemas.Withdrew;
import dev.lockstep.state.SagaView;
import java.time.Duration;
import java.util.List;
import java.util.Objects;

/** Puts into words why a round or a saga ended. */
public final class Setbacks {
  private Setbacks() {}

  static Failure cancelled() {
    return Failures.of(Cause.SCRIPT, null, "cancelled on request");
  }

  /** Under rules version 1 only its error says so. A script's own error has a node. */
  public static boolean wasCancelled(SagaView saga) {
    return saga.cancelled()
        || (saga.outline().getUid().isEmpty() && Objects.equals(cancelled(), saga.error()));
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
    if (event instanceof Dismissed) {
      return Failures.of(Cause.TRANSIENT, node, "it was taken out of the fleet during the round");
    }
    if (event instanceof WentDown down) {
      return Failures.of(Cause.TRANSIENT, node, "the node is down: " + down.getReason());
    }
    if (!(event instanceof Withdrew withdrew)) {
      return Failures.of(Cause.TRANSIENT, node, "its worker connected anew during the round");
    }
    return switch (withdrew.getDoubt()) {
      case SILENCE ->
          Failures.of(
              Cause.TRANSIENT,
              node,
              "it withdrew its vote, having heard nothing from the orchestrator");
      case SUCCESSION ->
          Failures.of(Cause.TRANSIENT, node, "its new worker withdrew the vote of the one before");
      case SHUTDOWN -> Failures.of(Cause.TRANSIENT, node, "its worker was stopped");
      case BUDGET -> {
        Failure failure =
            Failures.of(
                Cause.BLOCKED,
                slow.get(0),
                "too slow: node "
                    + node
                    + " held locks for the whole --lock-budget of "
                    + Durations.format(Duration.ofMillis(options.getLockBudget()))
                    + " while it waited for this node's vote");
        failure.setHint(
            "Raise --lock-budget if the application can wait that long for its tables.");
        yield failure;
      }
    };
  }

  static Failure gaveUp(Failure last, Options options) {
    String gaveUp =
        "Gave up after --retry-for "
            + Durations.format(Duration.ofMillis(options.getRetryFor()))
            + ".";
    return Failure.newBuilder(last)
        .setHint(last.getHint() == null ? gaveUp : gaveUp + " " + last.getHint())
        .build();
  }
}
