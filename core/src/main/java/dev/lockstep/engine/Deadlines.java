package dev.lockstep.engine;

import dev.lockstep.fleet.DueRecords;
import dev.lockstep.log.Log;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/**
 * Appends the outcomes that only time brings: timeouts, the cancels and dismissals that wait to
 * enter the log, and changes of liveness. Run it often, where no input can be decided meanwhile.
 */
public final class Deadlines implements Runnable {
  private static final long SECOND = Duration.ofSeconds(1).toNanos();

  private final Function<String, Log> logs;
  private final Liveness liveness;
  private final Collection<FleetView> fleetViews;

  /** What was appended within the last second, and need not be repeated yet. */
  private final Set<List<Object>> appended = new HashSet<>();

  private long secondBegan = System.nanoTime();

  public Deadlines(
      Function<String, Log> logs, Liveness liveness, Collection<FleetView> fleetViews) {
    this.logs = logs;
    this.liveness = liveness;
    this.fleetViews = fleetViews;
  }

  @Override
  public void run() {
    if (System.nanoTime() - secondBegan >= SECOND) {
      secondBegan = System.nanoTime();
      appended.clear();
      fleetViews.forEach(this::checkLiveness);
    }
    for (FleetView fleet : fleetViews) {
      DueRecords.due(fleet, System.currentTimeMillis()).forEach(outcome -> append(fleet, outcome));
    }
  }

  private void checkLiveness(FleetView fleet) {
    for (NodeView node : fleet.nodes()) {
      liveness
          .check(fleet.name(), node)
          .forEach(change -> append(fleet, DueRecords.own(node.name(), change)));
    }
  }

  /** A failed append needs no handling: it stays due until it has been read back. */
  private void append(FleetView fleet, Outcome outcome) {
    if (appended.add(List.of(fleet.name(), outcome))) {
      var unused = logs.apply(fleet.name()).append(outcome);
    }
  }
}
