package dev.lockstep.process;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Problem;
import dev.lockstep.membership.Discoveries;
import dev.lockstep.setup.FleetSetup;
import dev.lockstep.state.FleetView;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * The nodes that the fleets' queries have given a server. It keeps them in its data folder, so that
 * it has their workers also if it starts while a query fails.
 */
final class DiscoveredNodes {
  private final RememberedUrls remembered;

  DiscoveredNodes(Path data) {
    remembered = new RememberedUrls(data.resolve("discovered.properties"));
  }

  Map<String, String> of(FleetSetup fleet) {
    Map<String, String> rows =
        fleet.discover() == null ? new TreeMap<>() : remembered.of(fleet.name());
    // The config may have come to name it since.
    rows.keySet().removeAll(fleet.nodes().names());
    return rows;
  }

  List<FleetSetup> addTo(List<FleetSetup> fleets) {
    return fleets.stream().map(fleet -> fleet.with(of(fleet))).toList();
  }

  /**
   * A new result, with the nodes that it lacks and the fleet still has. One of those may hold a
   * vote, or owe cleanup.
   */
  Map<String, String> merge(FleetSetup fleet, Map<String, String> rows, FleetView known) {
    Discoveries.objection(Discoveries.expected(known), rows.keySet())
        .ifPresent(
            objection -> {
              throw new Problem(objection);
            });
    Map<String, String> all = of(fleet);
    all.keySet()
        .removeIf(
            name ->
                !known.exists()
                    || known.node(name) == null
                    || Hosting.isGone(requireNonNull(known.node(name))));
    all.putAll(rows);
    return all;
  }

  void keep(FleetSetup fleet, Map<String, String> rows) {
    remembered.replace(fleet.name(), rows);
  }
}
