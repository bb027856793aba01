package dev.lockstep.command.process;

import dev.lockstep.input.Problem;
import dev.lockstep.output.Output;
import dev.lockstep.process.DataFolder;
import dev.lockstep.process.Lifetime;
import dev.lockstep.process.LocalCluster;
import dev.lockstep.terminal.Terminal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code lockstep dev}. */
@CommandLine.Command(
    name = "dev",
    description = "Run a local cluster with its own PostgreSQL instances, until Ctrl-C.",
    footer = "%nExample:%n  lockstep dev --nodes 5 --data .cluster")
public final class DevCommand implements Callable<Integer> {
  private static final int MOST_NODES = 26;

  @Spec CommandSpec spec;

  @Option(
      names = "--nodes",
      paramLabel = "N",
      defaultValue = "3",
      description = "How many nodes (${DEFAULT-VALUE}).")
  int nodes;

  @Option(
      names = "--data",
      paramLabel = "DIR",
      description = "Keep the cluster here. Without it, the cluster is deleted at the end.")
  @Nullable Path data;

  @Mixin ListenOption listen;

  @Override
  public Integer call() throws Exception {
    if (nodes < 1 || nodes > MOST_NODES) {
      throw new Problem("--nodes must be from 1 to " + MOST_NODES);
    }
    if (data != null && Files.exists(data.resolve("node-" + LocalCluster.name(nodes)))) {
      throw new Problem(
          data
              + " holds a cluster of more than "
              + nodes
              + " nodes; start it with the same --nodes as before");
    }
    return Lifetime.run(
        services -> {
          Path folder =
              DataFolder.claim(services, data == null ? DataFolder.temporary(services) : data);
          LocalCluster cluster = LocalCluster.start(services, listen.address, folder, nodes);
          Output output = new Terminal(spec, false);
          output.line("Server  " + cluster.server().url() + "  (the API and the console)");
          output.line("Kafka   " + cluster.server().kafka());
          cluster
              .nodes()
              .forEach(
                  (name, node) ->
                      output.line("Node " + name + "  " + node.url(LocalCluster.DATABASE)));
          output.line("");
          output.line(
              "Try:  ./lockstep submit --wait --server "
                  + cluster.server().url()
                  + " -c 'CREATE TABLE hello (id int)'");
          output.line("Ctrl-C stops the cluster" + (data == null ? " and deletes it." : "."));
          return services.await();
        });
  }
}
