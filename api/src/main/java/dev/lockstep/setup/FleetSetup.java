package dev.lockstep.setup;

import dev.lockstep.input.Problem;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Stop;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What a server is told about one fleet. The last four are null where it says nothing. */
public record FleetSetup(
    String name,
    NodeArguments.Nodes nodes,
    @Nullable Init init,
    @Nullable List<String> ignore,
    @Nullable String tenants,
    @Nullable Boolean secondApprover,
    @Nullable Discover discover) {
  /** With these rows of its query beside the nodes that it names. */
  public FleetSetup with(Map<String, String> rows) {
    NodeArguments all = new NodeArguments();
    nodes.names().forEach(node -> all.add(node, nodes.urls().get(node)));
    rows.forEach(
        (node, url) -> all.add(node, url.isEmpty() ? null : NodeArguments.parse(node, url)));
    return new FleetSetup(name, all.nodes(), init, ignore, tenants, secondApprover, discover);
  }

  /** With the nodes that its query gives now, if it has one. */
  public FleetSetup discovered() {
    try {
      return discover == null ? this : with(discover.read());
    } catch (Problem e) {
      throw new Stop(
          e instanceof Discover.Unreachable ? Exit.NO_ANSWER : Exit.REFUSED,
          "discover: " + e.getMessage() + ". Nothing was changed",
          null);
    }
  }
}
