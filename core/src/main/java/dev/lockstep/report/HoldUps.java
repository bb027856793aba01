package dev.lockstep.report;

import static java.util.Objects.requireNonNull;

import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Phase;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.SagaView;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;

/** What keeps a saga from going on now. Its state also remembers setbacks that are long past. */
public final class HoldUps {
  /**
   * After this long, an attempt has either met the same lock again, or its worker names the blocker
   * itself.
   */
  private static final Duration RETRY = Duration.ofSeconds(2);

  private HoldUps() {}

  static Optional<Failure> of(FleetView fleet, SagaView saga, long now) {
    if (saga.isWithdrawn() && !saga.hasEnded()) {
      return saga.parts().stream()
          .map(fleet::nodeOf)
          .filter(node -> node.hasTrialOf(saga))
          .map(node -> requireNonNull(node.trialMarker()).getFailure())
          .filter(Objects::nonNull)
          .findFirst();
    }
    return saga.phase() == Phase.STAGING || saga.phase() == Phase.PREPARING
        ? saga.firstStop().or(() -> setback(saga, now))
        : Optional.empty();
  }

  /** Its last one, unless the nodes have gone back to work since. */
  public static Optional<Failure> setback(SagaView saga, long now) {
    return Optional.ofNullable(saga.setback())
        .filter(
            failure ->
                saga.workingSince() == 0
                    || (failure.getCause() == Cause.BLOCKED
                        && now - saga.workingSince() < RETRY.toMillis()));
  }
}
