package dev.lockstep.command.process;

import dev.lockstep.embedded.EmbeddedKafka;
import dev.lockstep.input.Problem;
import dev.lockstep.process.DataFolder;
import dev.lockstep.process.KafkaOptions;
import dev.lockstep.process.Lifetime;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** {@code lockstep broker}. */
@CommandLine.Command(
    name = "broker",
    description = "Run the embedded Kafka broker alone.",
    footer = "%nExample:%n  lockstep broker --listen 127.0.0.1:9092 --data broker-data")
public final class BrokerCommand implements Callable<Integer> {
  @Option(
      names = "--listen",
      paramLabel = "HOST:PORT",
      required = true,
      description = "The address that clients use. Whoever reaches it can run SQL on every node.")
  InetSocketAddress listen;

  @Option(names = "--data", paramLabel = "DIR", required = true, description = "Holds the log.")
  Path data;

  @Option(
      names = "--config",
      paramLabel = "FILE",
      description = "Broker settings, such as for SASL or a cluster, as a properties file.")
  @Nullable Path config;

  @Override
  public Integer call() throws Exception {
    if (listen.getAddress().isAnyLocalAddress() || listen.getPort() == 0) {
      throw new Problem("--listen must be an address and port that clients can connect to");
    }
    return Lifetime.run(
        services -> {
          EmbeddedKafka broker =
              services.add(
                  new EmbeddedKafka(
                      listen,
                      DataFolder.claim(services, data).resolve("kafka"),
                      KafkaOptions.properties(config)));
          LoggerFactory.getLogger(BrokerCommand.class)
              .info("Kafka is ready at {}", broker.address());
          return services.await();
        });
  }
}
