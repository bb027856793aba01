package dev.lockstep.command.process;

import dev.lockstep.config.ConfigFile;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.KafkaSettings;
import dev.lockstep.input.Problem;
import dev.lockstep.output.Scripts;
import dev.lockstep.process.FileWatch;
import dev.lockstep.process.KafkaOptions;
import dev.lockstep.process.Lifetime;
import dev.lockstep.process.ServedNodes;
import dev.lockstep.setup.FleetSetup;
import dev.lockstep.setup.NodeArguments;
import dev.lockstep.terminal.FleetOption;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code lockstep worker}. */
@CommandLine.Command(
    name = "worker",
    description = "Run workers only. A second worker for a node is a spare.",
    footer = "%nExample:%n  lockstep worker --kafka 127.0.0.1:9092 --node eu=env:EU_URL")
public final class WorkerCommand implements Callable<Integer> {
  @Mixin KafkaOptions kafka;

  @Mixin FleetOption fleet;

  @Option(
      names = "--node",
      paramLabel = "NAME=URL",
      description = "A node to serve. A server must declare it.")
  List<String> nodes = new ArrayList<>();

  @Option(
      names = "--config",
      paramLabel = "FILE",
      description =
          "Serve the nodes that have a URL in this YAML file, and read it again whenever it changes.")
  @Nullable Path config;

  @Option(
      names = "--health-file",
      paramLabel = "FILE",
      description = "Write this file whenever Kafka has taken a heartbeat, for a health check.")
  @Nullable Path healthFile;

  private void noteHealth() {
    try {
      if (healthFile != null) {
        Files.writeString(healthFile, Instant.now().toString());
      }
    } catch (IOException e) {
      LoggerFactory.getLogger(WorkerCommand.class)
          .warn("cannot write {}: {}", healthFile, Scripts.describe(e));
    }
  }

  private Map<String, Map<String, NodeUrl>> fleets() {
    if ((config == null) == nodes.isEmpty()) {
      throw new Problem("give the nodes with --node NAME=URL, or with --config FILE");
    }
    if (config == null) {
      return Map.of(fleet.name(), NodeArguments.readWithUrls(nodes));
    }
    Map<String, Map<String, NodeUrl>> fleets =
        ConfigFile.readForWorker(config).stream()
            .filter(each -> !each.nodes().urls().isEmpty())
            .collect(Collectors.toMap(FleetSetup::name, each -> each.nodes().urls()));
    if (fleets.isEmpty()) {
      throw new Problem("no node in " + config + " has a URL, so there is nothing to serve");
    }
    return fleets;
  }

  @Override
  public Integer call() throws Exception {
    FileWatch watch = config == null ? null : new FileWatch(config);
    Map<String, Map<String, NodeUrl>> fleets = fleets();
    KafkaSettings settings = kafka.settings();
    return Lifetime.run(
        services -> {
          ServedNodes served =
              services.add(
                  new ServedNodes(
                      services.add(EventLog.openForWorker(settings)),
                      services::fail,
                      this::noteHealth));
          served.serve(fleets);
          if (watch != null) {
            services.add(watch).start(() -> served.serve(fleets()));
          }
          return services.await();
        });
  }
}
