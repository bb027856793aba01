package dev.lockstep.process;

import dev.lockstep.cli.FleetOption;
import dev.lockstep.http.Api;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code lockstep server}. */
@CommandLine.Command(
    name = "server",
    description = "Run the orchestrator and the API, and a worker for each node that has a URL.",
    footer = "%nExample:%n  lockstep server --node eu=postgres://eu-db/app --node us=env:US_URL")
public final class ServerCommand implements Callable<Integer> {
  @Mixin ListenOption listen;

  @Option(
      names = "--data",
      paramLabel = "DIR",
      defaultValue = ".lockstep",
      description = "Holds the embedded broker's log, and caches (${DEFAULT-VALUE}).")
  Path data;

  @Option(
      names = "--kafka",
      paramLabel = "HOST:PORT",
      description = "Use this Kafka instead of an embedded broker.")
  @Nullable String kafka;

  @Mixin FleetOption fleet;

  @Option(
      names = "--node",
      paramLabel = "NAME[=URL]",
      description = "Declare a node. Without a URL, a separate worker serves it.")
  List<String> nodes = new ArrayList<>();

  @Override
  public Integer call() throws Exception {
    NodeArguments.Nodes declared = NodeArguments.read(nodes);
    String name = fleet.name();
    return Services.run(
        services -> {
          Api api = Server.listen(services, listen.address);
          Path folder = DataFolder.claim(services, data);
          Server server =
              Server.start(
                  services,
                  api,
                  kafka == null ? Server.embedKafka(services, folder) : kafka,
                  folder,
                  name,
                  declared);
          LoggerFactory.getLogger(ServerCommand.class)
              .info(
                  "ready at {}, with Kafka at {} and data in {}",
                  server.url(),
                  server.kafka(),
                  folder);
          return services.await();
        });
  }
}
