package dev.lockstep.membership;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Texts;
import dev.lockstep.schemas.AlterNode;
import dev.lockstep.schemas.Discovered;
import dev.lockstep.schemas.DiscoveryNoted;
import dev.lockstep.schemas.Listing;
import dev.lockstep.schemas.ListingNoted;
import dev.lockstep.schemas.NodeAction;
import dev.lockstep.schemas.Standing;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * What follows from the result of a fleet's query for its nodes. It never removes a node, and never
 * undoes what a person has done to one.
 */
public final class Discoveries {
  private final Decision decision;
  private final FleetView fleet;

  public Discoveries(Decision decision) {
    this.decision = decision;
    this.fleet = decision.fleet;
  }

  /** The nodes that the query has given before, and that nobody has paused or removed. */
  public static List<String> expected(FleetView fleet) {
    return !fleet.exists()
        ? List.of()
        : fleet.nodes().stream()
            .filter(
                node ->
                    node.listing() == Listing.GONE
                        || (node.listing() == Listing.LISTED && !isSetAside(node)))
            .map(NodeView::name)
            .toList();
  }

  /** A result that lacks more than a tenth of the nodes is more likely wrong than true. */
  public static Optional<String> objection(Collection<String> expected, Collection<String> listed) {
    Set<String> given = Set.copyOf(listed);
    List<String> lost = expected.stream().filter(name -> !given.contains(name)).toList();
    return 10 * lost.size() <= expected.size()
        ? Optional.empty()
        : Optional.of(
            "the result lacks "
                + lost.size()
                + " of the "
                + Texts.count(expected.size(), "node")
                + ", which is more than a tenth: "
                + Texts.names(lost));
  }

  /** Whether the input would change anything. */
  public static boolean isNews(FleetView fleet, Discovered found) {
    List<String> names = found.getNodes();
    if (!fleet.exists() || !fleet.discoveryProblem().equals(found.getProblem())) {
      return true;
    }
    return names != null
        && (!lost(fleet, names).isEmpty()
            || names.stream()
                .map(fleet::node)
                .anyMatch(node -> node == null || node.listing() != Listing.LISTED));
  }

  public void take(Discovered found) {
    List<String> names = found.getNodes();
    String problem =
        names == null
            ? Texts.clip(found.getProblem(), 2000)
            : objection(expected(fleet), names).orElse("");
    if (!problem.equals(fleet.discoveryProblem())) {
      decision.record(new DiscoveryNoted(problem));
    }
    NodeRequests requests = new NodeRequests(decision);
    if (names == null
        || !problem.isEmpty()
        || !requests.add(
            names.stream().distinct().filter(name -> fleet.node(name) == null).toList())) {
      return;
    }
    List<NodeView> arrived =
        names.stream()
            .distinct()
            .map(name -> requireNonNull(fleet.node(name)))
            .filter(node -> node.listing() != Listing.LISTED)
            .toList();
    arrived.stream()
        .filter(node -> node.listing() == Listing.GONE)
        .forEach(node -> requests.alter(request(node, NodeAction.RESUME)));
    note(arrived, Listing.LISTED);
    List<NodeView> lost = lost(fleet, names);
    lost.forEach(node -> requests.alter(request(node, NodeAction.PAUSE)));
    note(lost, Listing.GONE);
  }

  private static List<NodeView> lost(FleetView fleet, List<String> names) {
    Set<String> given = Set.copyOf(names);
    return fleet.nodes().stream()
        .filter(
            node ->
                node.listing() == Listing.LISTED
                    && !isSetAside(node)
                    && !given.contains(node.name()))
        .toList();
  }

  private static boolean isSetAside(NodeView node) {
    return node.leaving() != null
        || node.standing() == Standing.PAUSED
        || node.standing() == Standing.REMOVED;
  }

  private static AlterNode request(NodeView node, NodeAction action) {
    return new AlterNode(node.name(), action, false, List.of(), false);
  }

  private void note(List<NodeView> nodes, Listing listing) {
    if (!nodes.isEmpty()) {
      decision.record(new ListingNoted(nodes.stream().map(NodeView::name).toList(), listing));
    }
  }
}
