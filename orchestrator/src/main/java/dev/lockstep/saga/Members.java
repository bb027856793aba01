package dev.lockstep.saga;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.events.Failures;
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

  public static String leftOut(NodeView node) {
    return "node "
        + node.name()
        + switch (node.standing()) {
          case DIVERGED -> " is diverged and was left out: " + node.divergence();
          case PAUSED -> " is paused and was left out; it catches up when it is resumed";
          case REMOVED -> " was removed before it had confirmed this saga";
          case JOINING, MEMBER ->
              " is joining and was left out; it gets this version by catching up";
        };
  }

  /** What stands in the way of {@code --require-all}. */
  public static Optional<Failure> absentee(FleetView fleet) {
    return fleet.nodes().stream()
        .filter(node -> !node.isMember() && node.standing() != Standing.REMOVED)
        .findFirst()
        .map(
            node ->
                Failures.of(
                    Cause.SCRIPT,
                    node.name(),
                    "--require-all was given, and node "
                        + node.name()
                        + " is "
                        + node.standing().name().toLowerCase(Locale.ROOT)));
  }

  public static Failure noMember(NodeView example) {
    Failure failure =
        Failures.of(
            Cause.SCRIPT,
            example.name(),
            "the fleet has no member left: "
                + requireNonNullElse(
                    example.divergence(),
                    "this node is " + example.standing().name().toLowerCase(Locale.ROOT)));
    if (example.divergence() != null) {
      failure.setHint(
          "Check the server's --data or --kafka, and the node's URL. If they are right, run: lockstep node add "
              + example.name()
              + " --adopt");
    }
    return failure;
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

  public static String mixedOnSharedServer(String node) {
    return "the script mixes statements about databases, roles or tablespaces, which run once per server, with others,"
        + " and node "
        + node
        + " shares its server with another; use --steps, or split the script";
  }
}
