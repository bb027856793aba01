package dev.lockstep.saga;

import static java.util.Objects.requireNonNull;

import dev.lockstep.reason.Code;
import dev.lockstep.reason.Why;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Standing;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;

/** What the standing of a fleet's nodes means for a saga. */
public final class Members {
  private Members() {}

  public static Why leftOut(NodeView node) {
    return switch (node.standing()) {
      case DIVERGED -> Code.LEFT_OUT_DIVERGED.with(node.name()).because(node.whyDiverged());
      case PAUSED -> Code.LEFT_OUT_PAUSED.with(node.name());
      case REMOVED -> Code.LEFT_OUT_REMOVED.with(node.name());
      case JOINING, MEMBER -> Code.LEFT_OUT_JOINING.with(node.name());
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

  /** Why a saga cannot be tried on these canaries now, if it cannot. */
  public static Optional<Why> unfitCanaries(FleetView fleet, List<String> canaries) {
    for (String name : canaries) {
      NodeView node = fleet.node(name);
      if (node == null || !node.isMember()) {
        return Optional.of(
            node == null ? Code.UNKNOWN_NODE.with(fleet.name(), name) : absentCanary(node));
      }
    }
    return !canaries.isEmpty()
            && fleet.nodes().stream()
                .filter(NodeView::isMember)
                .allMatch(node -> canaries.contains(node.name()))
        ? Optional.of(Code.ONLY_CANARIES.with())
        : Optional.empty();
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
    return node.standing().name().toLowerCase(Locale.ROOT);
  }
}
