package dev.lockstep.request;

import dev.lockstep.input.Refused;
import dev.lockstep.schemas.AlterNode;
import dev.lockstep.schemas.NodeAction;
import java.util.List;

/** How a node comes into the fleet. */
public record JoinRequest(boolean adopt, boolean asIs, List<String> ignore) {
  AlterNode intent(String node, NodeAction action) {
    if (asIs && !adopt) {
      throw Refused.invalid("--as-is goes with --adopt");
    }
    return new AlterNode(node, action, adopt, ignore, asIs);
  }
}
