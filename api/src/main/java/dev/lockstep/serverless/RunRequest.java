package dev.lockstep.serverless;

import dev.lockstep.connection.NodeUrl;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Names;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.setup.FleetSetup;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a run without a server is given.
 *
 * @param apart a node that is being added or removed, and is no member meanwhile
 * @param without the members to go on without
 * @param mayLeaveOut how many targets may stay behind
 * @param deadline after it, whatever is running is cancelled
 */
public record RunRequest(
    FleetSetup fleet,
    Use use,
    @Nullable String apart,
    List<String> without,
    int mayLeaveOut,
    Instant deadline) {
  public RunRequest {
    without =
        without.stream().map(name -> Names.require("node", name)).distinct().sorted().toList();
    if (Boolean.TRUE.equals(fleet.secondApprover()) && use.claims()) {
      throw new Problem("fleet " + fleet.name() + " needs a second approver, and so a server");
    }
  }

  RunRequest alsoWithout(List<String> gone) {
    return new RunRequest(
        fleet,
        use,
        apart,
        Stream.concat(without.stream(), gone.stream()).toList(),
        mayLeaveOut,
        deadline);
  }

  /** Of the nodes to visit. */
  Map<String, NodeUrl> urls() {
    Map<String, NodeUrl> urls = new TreeMap<>();
    for (String name : fleet.nodes().names()) {
      if (!name.equals(apart) && !without.contains(name)) {
        urls.put(
            name,
            url(name)
                .orElseThrow(
                    () ->
                        new Problem(
                            "each node needs its URL here, as in --node NAME=postgres://host/database")));
      }
    }
    if (urls.isEmpty() || urls.size() > Limits.NODES) {
      List<String> others = Stream.concat(Stream.ofNullable(apart), without.stream()).toList();
      throw new Problem(
          "give 1 to "
              + Limits.NODES
              + " nodes"
              + (others.isEmpty() ? "" : " besides " + Texts.names(others)));
    }
    return urls;
  }

  Optional<NodeUrl> url(String node) {
    return Optional.ofNullable(fleet.nodes().urls().get(node)).map(NodeUrl::forOneRun);
  }
}
