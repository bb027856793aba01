package dev.lockstep.command.process;

import dev.lockstep.config.ConfigFile;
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
import java.util.concurrent.Callable;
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

  private List<FleetSetup> fleets() {
    if ((config == null) == nodes.isEmpty()) {
      throw new Problem("give the nodes with --node NAME=URL, or with --config FILE");
    }
    if (config == null) {
      NodeArguments.Nodes given = NodeArguments.read(nodes);
      NodeArguments.requireUrls(given);
      return List.of(new FleetSetup(fleet.name(), given, null, null, null, null, null));
    }
    List<FleetSetup> fleets = ConfigFile.readForWorker(config);
    if (fleets.stream()
        .allMatch(each -> each.nodes().urls().isEmpty() && each.discover() == null)) {
      throw new Problem("no node in " + config + " has a URL, so there is nothing to serve");
    }
    return fleets;
  }

  @Override
  public Integer call() throws Exception {
    FileWatch watch = config == null ? null : new FileWatch(config);
    List<FleetSetup> fleets = fleets();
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
