package dev.lockstep.serverless;

import dev.lockstep.connection.NodeUrl;
import dev.lockstep.ledger.RunLedger;
import dev.lockstep.log.Threads;
import dev.lockstep.state.FleetView;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;

/** What a run notes on its nodes for the next one. */
final class Notes {
  private final Visits visits;
  private final Beginning found;
  private final List<String> without;
  private final long serial;
  private final Set<String> members;
  private final Set<String> joining;
  private final Map<String, String> places;
  private final Map<String, String> behind = new ConcurrentHashMap<>();

  Notes(Visits visits, Beginning found) {
    this.visits = visits;
    this.found = found;
    without = found.request.without();
    serial = found.ledgers.notes().mapToLong(note -> note.details().serial()).max().orElse(0) + 1;
    members = new TreeSet<>(found.roster.members());
    joining = new HashSet<>(found.roster.newcomers());
    places = found.roster.places();
  }

  void addMember(String name, NodeUrl url) {
    members.add(name);
    joining.remove(name);
    places.put(name, Roster.placeOf(url));
  }

  /** Why each node that a saga has left out is behind. */
  void follow(FleetView fleet) {
    fleet
        .nodes()
        .forEach(
            node ->
                behind.compute(
                    node.name(),
                    (name, before) -> node.lag() == null ? null : node.lag().getProblem()));
  }

  /** On the nodes that have a version here, which is that of their ledger. */
  void write(Map<String, Long> versions, boolean unfinished) {
    Threads.forEach(
        versions.entrySet(),
        node -> visits.of(node.getKey()).write(note(node.getKey(), node.getValue(), unfinished)));
  }

  RunLedger.Note note(String node, long version, boolean unfinished) {
    return new RunLedger.Note(
        found.fleetId,
        version,
        List.copyOf(members),
        found.tenants,
        unfinished,
        new RunLedger.Details(serial, places, without, joining.contains(node), behind.get(node)));
  }
}
