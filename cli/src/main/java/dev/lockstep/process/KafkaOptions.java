package dev.lockstep.process;

import dev.lockstep.events.KafkaSettings;
import dev.lockstep.events.Problem;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Which Kafka holds the log, and how to speak to it. */
public final class KafkaOptions {
  @Option(
      names = "--kafka",
      paramLabel = "HOST:PORT",
      description = "The Kafka that holds the log. Without it, a server embeds a broker.")
  @Nullable String bootstrap;

  public boolean isGiven() {
    return bootstrap != null;
  }

  public KafkaSettings settings() {
    if (bootstrap == null) {
      throw new Problem("--kafka HOST:PORT is needed");
    }
    return settings(bootstrap);
  }

  /** Starts the embedded broker on the data folder, unless another is given. */
  KafkaSettings settings(Services services, Path data) throws Exception {
    return settings(bootstrap == null ? Server.embedKafka(services, data) : bootstrap);
  }

  private KafkaSettings settings(String address) {
    return KafkaSettings.at(address);
  }
}
