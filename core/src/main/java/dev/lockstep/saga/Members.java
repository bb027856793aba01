package dev.lockstep.saga;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Texts;
import dev.lockstep.reason.Code;
import dev.lockstep.reason.Why;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Listing;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Standing;
import dev.lockstep.scope.Waves;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** What the standing of a fleet's nodes means for a saga. */
public final class Members {
  private Members() {}

  public static Why leftOut(NodeView node) {
    return switch (node.standing()) {
      case DIVERGED -> Code.LEFT_OUT_DIVERGED.with(node.name()).because(node.whyDiverged());
      case PAUSED ->
          (node.listing() == Listing.GONE ? Code.LEFT_OUT_GONE : Code.LEFT_OUT_PAUSED)
              .with(node.name());
      case REMOVED -> Code.LEFT_OUT_REMOVED.with(node.name());
      case JOINING, MEMBER ->
          node.lag() == null
              ? Code.LEFT_OUT_JOINING.with(node.name())
              : Code.LEFT_OUT_BEHIND.with(node.name(), node.lag().getProblem());
    };
  }

  /** What stands in the way of {@code --require-all}. */
  public static Optional<Failure> absentee(FleetView fleet) {
    return fleet.nodes().stream()
        .filter(node -> !node.isMember() && node.standing() != Standing.REMOVED)
        .findFirst()
        .map(
            node ->
                Code.NODE_ABSENT
                    .with(node.name(), standing(node))
                    .failure(Cause.SCRIPT, node.name()));
  }

  /** Why a saga cannot be tried on its canaries now, if it cannot. */
  public static Optional<Why> unfitCanaries(FleetView fleet, Options options) {
    if (options.getCanary().isEmpty()) {
      return Optional.empty();
    }
    List<String> members =
        fleet.nodes().stream().filter(NodeView::isMember).map(NodeView::name).toList();
    List<String> canaries = Waves.first(options, members).getNodes();
    return absentCanary(fleet, canaries)
        .or(
            () ->
                Set.copyOf(canaries).containsAll(members)
                    ? Optional.of(Code.ONLY_CANARIES.with())
                    : Optional.empty());
  }

  /** The first of these that is no member. */
  public static Optional<Why> absentCanary(FleetView fleet, List<String> canaries) {
    for (String name : canaries) {
      NodeView node = fleet.node(name);
      if (node == null || !node.isMember()) {
        return Optional.of(
            node == null ? Code.UNKNOWN_NODE.with(fleet.name(), name) : absentCanary(node));
      }
    }
    return Optional.empty();
  }

  static Why absentCanary(NodeView node) {
    return Code.CANARY_ABSENT.with(node.name(), standing(node));
  }

  public static Failure noMember(NodeView example) {
    Why why =
        example.divergence() == null
            ? Code.NO_MEMBER.with(standing(example))
            : Code.NO_MEMBER_BUT_DIVERGED.with(example.name()).because(example.whyDiverged());
    return why.failure(Cause.SCRIPT, example.name());
  }

  /** Of nodes that are all up, those whose server an earlier one also uses. */
  public static List<String> bystanders(List<NodeView> nodes) {
    Set<Integer> servers = new HashSet<>();
    List<String> bystanders = new ArrayList<>();
    for (NodeView node : nodes) {
      if (!servers.add(requireNonNull(node.announced()).getServer())) {
        bystanders.add(node.name());
      }
    }
    return bystanders;
  }

  private static String standing(NodeView node) {
    return node.isJoining() && node.lag() != null
        ? "behind: " + node.lag().getProblem()
        : Texts.word(node.standing());
  }
}
