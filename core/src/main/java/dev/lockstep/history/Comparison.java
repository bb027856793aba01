package dev.lockstep.history;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Ignored;
import dev.lockstep.schemas.Founders;
import dev.lockstep.schemas.Inspect;
import dev.lockstep.schemas.Inspected;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;

/**
 * Whether a node has the members' schema: before it joins, after it has taken a trial back, and
 * before the first script in its tenants.
 */
public final class Comparison {
  /** Several, so that one member's drift does not keep a node out. */
  private static final int MEMBERS_ASKED = 3;

  private Comparison() {}

  /** The members to ask: some that are up, and first those of the node's major version. */
  public static List<NodeView> witnesses(List<NodeView> members, NodeView node) {
    return members.stream()
        .filter(NodeView::up)
        .sorted(Comparator.comparing(member -> !haveOneMajor(member, node)))
        .limit(MEMBERS_ASKED)
        .toList();
  }

  /** {@code ignore} is what is local to the node, beyond the fleet's patterns. */
  public static Inspect question(
      FleetView fleet, long call, List<String> ignore, boolean withTenants) {
    return new Inspect(
        call, Ignored.join(fleet.ignore(), ignore), fleet.roles(), fleet.tenancy(), withTenants);
  }

  /** The node's tenants count if it has any. Across major versions only what is portable counts. */
  public static boolean areAlike(Inspected node, Inspected member, boolean oneMajor) {
    Function<Inspected, String> tenants =
        oneMajor ? Inspected::getTenants : Inspected::getTenantsPortable;
    return (oneMajor
            ? node.getDigest().equals(member.getDigest())
            : node.getPortable().equals(member.getPortable()))
        && (node.getTenants().isEmpty() || tenants.apply(node).equals(tenants.apply(member)));
  }

  public static boolean areAlike(Founders one, Founders other) {
    return areAlike(inspected(one), inspected(other), one.getMajor() == other.getMajor());
  }

  public static boolean haveOneMajor(NodeView one, NodeView other) {
    return major(one).equals(major(other));
  }

  private static Inspected inspected(Founders founders) {
    return Inspected.newBuilder()
        .setCall(0)
        .setDigest(founders.getDigest())
        .setPortable(founders.getPortableDigest())
        .build();
  }

  private static String major(NodeView node) {
    return requireNonNull(node.announced()).getPostgres().replaceAll("\\D.*", "");
  }
}
