package dev.lockstep.command.process;

import dev.lockstep.config.NodeArguments;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.KafkaSettings;
import dev.lockstep.process.KafkaOptions;
import dev.lockstep.process.Services;
import dev.lockstep.terminal.FleetOption;
import dev.lockstep.terminal.Scripts;
import dev.lockstep.worker.Worker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code lockstep worker}. */
@CommandLine.Command(
    name = "worker",
    description = "Run workers only. A second worker for a node is its standby.",
    footer = "%nExample:%n  lockstep worker --kafka 127.0.0.1:9092 --node eu=env:EU_URL")
public final class WorkerCommand implements Callable<Integer> {
  @Mixin KafkaOptions kafka;

  @Mixin FleetOption fleet;

  @Option(
      names = "--node",
      paramLabel = "NAME=URL",
      required = true,
      description = "A node to serve. A server must declare it.")
  List<String> nodes;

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

  @Override
  public Integer call() throws Exception {
    Map<String, NodeUrl> served = NodeArguments.readWithUrls(nodes);
    String name = fleet.name();
    KafkaSettings settings = kafka.settings();

    return Services.run(
        services -> {
          EventLog log = services.add(EventLog.openForWorker(settings));
          services.add(new Worker(log, name, served, services::fail)).onHeartbeat(this::noteHealth);
          LoggerFactory.getLogger(WorkerCommand.class)
              .info("working for {} of fleet {}", String.join(", ", served.keySet()), name);
          return services.await();
        });
  }
}
