package dev.lockstep.query;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.engine.Liveness;
import dev.lockstep.schemas.IndexBuild;
import dev.lockstep.schemas.Progress;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaView;
import java.util.Optional;

/** The gauges of the backfills that are under way. */
public final class BackfillGauges {
  private BackfillGauges() {}

  /**
   * An urgent backfill may be passing another. A node's figures are then those of the one that
   * passes.
   */
  public static void measure(FleetView fleet, Liveness liveness, Gauges gauges) {
    for (SagaView saga :
        fleet.activeSagas().stream()
            .filter(each -> each.isBackfill() && each.isUndecided())
            .limit(1)
            .toList()) {
      gauges.set("lockstep.backfill.paused", saga.isPaused() ? 1 : 0, "fleet", fleet.name());
      for (Participant part : saga.parts().stream().filter(Participant::takesPart).toList()) {
        String[] tags = {"fleet", fleet.name(), "node", part.node()};
        Optional<IndexBuild> progress =
            liveness
                .progress(fleet.name(), part.node(), saga.number())
                .filter(any -> part.progress() == Progress.STAGING);
        gauges.set(
            "lockstep.backfill.rows",
            progress.map(IndexBuild::getRows).orElse(requireNonNullElse(part.rows(), 0L)),
            tags);
        gauges.set(
            "lockstep.backfill.rows.per.second",
            progress.map(IndexBuild::getRowsPerSecond).orElse(0L),
            tags);
        progress
            .map(IndexBuild::getSecondsLeft)
            .ifPresent(seconds -> gauges.set("lockstep.backfill.seconds.left", seconds, tags));
        gauges.set(
            "lockstep.backfill.blocked",
            progress.map(IndexBuild::getBlocker).isPresent() ? 1 : 0,
            tags);
        gauges.set("lockstep.backfill.stopped", part.stopped() == null ? 0 : 1, tags);
      }
    }
  }
}
