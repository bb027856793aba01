package dev.lockstep.membership;

import static java.util.Objects.requireNonNull;

import dev.lockstep.reason.Why;
import dev.lockstep.round.Rules;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.IgnoreSet;
import dev.lockstep.schemas.Join;
import dev.lockstep.schemas.JoinNoted;
import dev.lockstep.schemas.Lag;
import dev.lockstep.schemas.LagNoted;
import dev.lockstep.schemas.LedgerRow;
import dev.lockstep.schemas.Listing;
import dev.lockstep.schemas.ListingNoted;
import dev.lockstep.schemas.NodeArrived;
import dev.lockstep.schemas.NodeDeclared;
import dev.lockstep.schemas.NodeLost;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.RecordedMigration;
import dev.lockstep.schemas.Restored;
import dev.lockstep.schemas.RevisionRaised;
import dev.lockstep.schemas.SagaRecovered;
import dev.lockstep.schemas.Source;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.StandingChanged;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Makes a fleet's state from its ledgers alone, as adoption would, for a run without a server to
 * begin with.
 */
public final class LedgerReading {
  /** A state in memory, and the sagas that were found for it. */
  public record Result(FleetView fleet, List<SagaRecovered> sagas) {}

  private final Decision decision;

  /** {@code tenants} is their pattern, or empty. */
  public LedgerReading(String name, String id, long now, String tenants, List<String> ignore) {
    decision =
        new Decision(
            FleetView.inMemory(name),
            Entry.newBuilder()
                .setFleetId(id)
                .setSource(Source.INTENTS)
                .setPartition(0)
                .setOffset(0L)
                .setTime(now)
                .setInput(new Restored())
                .setFacts(List.of())
                .setRules(Rules.VERSION)
                .build());
    decision.record(new IgnoreSet(ignore));
    new TenantRequests(decision).declare(tenants);
  }

  /**
   * The history is that of the node that has got furthest. One that is behind it catches up, and
   * one of the {@code newcomers} must then match a member. {@code nodes} has an announcement of
   * each, at the offsets from 0.
   *
   * @param down why each of some further members has not answered
   */
  public Result read(
      List<LedgerRow> versions,
      List<RecordedMigration> migrations,
      List<Outcome> nodes,
      Set<String> newcomers,
      Map<String, String> down) {
    FleetView fleet = decision.fleet;
    HistoryRecovery recovery = new HistoryRecovery(decision);
    for (int from = 0; from < versions.size(); ) {
      recovery.takeVersions(versions.subList(from, from + 1));
      from += fleet.version() < versions.get(from).getVersion() ? 0 : 1;
    }
    recovery.takeMigrations(migrations);
    for (int offset = 0; offset < nodes.size(); offset++) {
      String name = nodes.get(offset).getNode();
      Announced announced = (Announced) nodes.get(offset).getEvent();
      decision.record(new NodeDeclared(name));
      decision.record(new NodeArrived(name, (long) offset, announced));
      boolean isMember = announced.getVersion() == fleet.version() && !newcomers.contains(name);
      decision.record(
          new StandingChanged(
              name, isMember ? Standing.MEMBER : Standing.JOINING, null, List.of()));
      if (!isMember) {
        // One that was a member all along is not compared, as no run compares the others.
        decision.record(
            new JoinNoted(
                name,
                Join.newBuilder()
                    .setUnasked(!newcomers.contains(name))
                    .setAskedAt(fleet.version())
                    .build()));
      }
      if (announced.getRevision() > fleet.revision()) {
        decision.record(new RevisionRaised(announced.getRevision()));
      }
    }
    down.forEach(
        (name, why) -> {
          decision.record(new NodeDeclared(name));
          decision.record(new StandingChanged(name, Standing.MEMBER, null, List.of()));
          decision.record(new NodeLost(name, why));
        });
    return new Result(
        fleet,
        decision.facts().stream()
            .filter(SagaRecovered.class::isInstance)
            .map(SagaRecovered.class::cast)
            .toList());
  }

  /** Once it has read: a member that the fleet's query no longer gives. */
  public void noteGone(String node) {
    decision.record(new NodeDeclared(node));
    decision.record(new StandingChanged(node, Standing.PAUSED, null, List.of()));
    decision.record(new ListingNoted(List.of(node), Listing.GONE));
  }

  /** Once it has read: a node that cannot catch up. */
  public void noteDiverged(String node, Why why) {
    decision.record(new StandingChanged(node, Standing.DIVERGED, why.words(), why.reasons()));
  }

  /** Once it has read: why an earlier run has left a node out. */
  public void noteLag(String node, String problem) {
    long version = requireNonNull(decision.fleet.node(node)).version();
    if (version < decision.fleet.version()) {
      decision.record(new LagNoted(node, new Lag(version + 1, problem)));
    }
  }
}
