package dev.lockstep.membership;

import dev.lockstep.round.Rules;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.IgnoreSet;
import dev.lockstep.schemas.LedgerRow;
import dev.lockstep.schemas.NodeArrived;
import dev.lockstep.schemas.NodeDeclared;
import dev.lockstep.schemas.RecordedMigration;
import dev.lockstep.schemas.Restored;
import dev.lockstep.schemas.Source;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.StandingChanged;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.StateStore;
import java.util.List;
import java.util.Map;

/**
 * Makes a fleet's state from its ledgers alone, as adoption would, for a run without a server that
 * has nothing to decide.
 */
public final class LedgerReading {
  private final Decision decision;

  /** {@code tenants} is their pattern, or empty. */
  public LedgerReading(String name, String id, long now, String tenants, List<String> ignore) {
    decision =
        new Decision(
            new FleetView(name, StateStore.inMemory()),
            new Entry(
                id,
                Source.INTENTS,
                0,
                0L,
                now,
                "",
                new Restored(),
                List.of(),
                "",
                Rules.VERSION,
                ""));
    decision.record(new IgnoreSet(ignore));
    new TenantRequests(decision).declare(tenants);
  }

  /** The history is that of the node that has got furthest. One that is behind it is diverged. */
  public FleetView read(
      List<LedgerRow> versions, List<RecordedMigration> migrations, Map<String, Announced> nodes) {
    FleetView fleet = decision.fleet;
    HistoryRecovery recovery = new HistoryRecovery(decision);
    while (!versions.isEmpty()
        && fleet.version() < versions.get(versions.size() - 1).getVersion()) {
      recovery.takeVersions(versions);
    }
    recovery.takeMigrations(migrations);
    nodes.forEach(
        (name, announced) -> {
          decision.record(new NodeDeclared(name));
          decision.record(new NodeArrived(name, 0L, announced));
          decision.record(
              announced.getVersion() == fleet.version()
                  ? new StandingChanged(name, Standing.MEMBER, null, List.of())
                  : new StandingChanged(
                      name, Standing.DIVERGED, "it is behind the others", List.of()));
        });
    var unused = fleet.save();
    return fleet;
  }
}
