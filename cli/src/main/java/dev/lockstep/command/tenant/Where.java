package dev.lockstep.command.tenant;

import dev.lockstep.alone.NodeOptions;
import dev.lockstep.input.Problem;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The fleet and the node that a command about tenants means. */
final class Where {
  @Option(
      names = "--on",
      paramLabel = "NODE",
      description = "The node of the tenant. With a server, --node NODE means the same.")
  @Nullable String on;

  @Mixin NodeOptions nodes;

  /** Call it before {@link NodeOptions#run}. */
  @Nullable String node() {
    Optional<String> bare = nodes.takeBareName();
    if (bare.isPresent() && on != null) {
      throw new Problem("give the tenant's node with --on, and with --node only NAME=URL");
    }
    return bare.orElse(on);
  }
}
