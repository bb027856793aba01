package dev.lockstep.process;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.events.KafkaSettings;
import dev.lockstep.events.Registry;
import dev.lockstep.input.Problem;
import dev.lockstep.output.Scripts;
import dev.lockstep.setup.Services;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Path;
import java.util.Map;
import java.util.Properties;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Which Kafka holds the log, and how to speak to it. */
public final class KafkaOptions {
  @Option(
      names = "--kafka",
      paramLabel = "HOST:PORT",
      description = "The Kafka that holds the log; several brokers with commas.")
  @Nullable String bootstrap;

  @Option(
      names = "--kafka-config",
      paramLabel = "FILE",
      description = "Properties for every Kafka client, such as those for SASL and TLS.")
  @Nullable Path properties;

  @Option(
      names = "--topic-prefix",
      paramLabel = "TEXT",
      defaultValue = "lockstep.",
      description = "What the topics' names begin with (${DEFAULT-VALUE}).")
  String prefix;

  @Option(
      names = "--partitions",
      paramLabel = "N",
      defaultValue = "4",
      description = "For topics that are created now (${DEFAULT-VALUE}).")
  int partitions;

  @Option(
      names = "--replication",
      paramLabel = "N",
      description = "For topics that are created now (3, or as many brokers as there are).")
  int replication;

  @Option(
      names = "--schema-registry",
      paramLabel = "URL",
      description = "Write Confluent's wire format, with this registry (LOCKSTEP_SCHEMA_REGISTRY).")
  @Nullable String registry;

  public boolean isGiven() {
    return bootstrap != null;
  }

  public KafkaSettings settings() {
    if (bootstrap == null) {
      throw new Problem("--kafka HOST:PORT is needed");
    }
    return settings(bootstrap, properties(properties));
  }

  /**
   * Starts the embedded broker on the data folder, unless another is given. A {@code closed} one
   * demands a login.
   */
  public KafkaSettings settings(Services services, Path data, boolean closed) throws Exception {
    if (bootstrap != null) {
      return settings();
    }
    if (properties != null || replication > 1) {
      throw new Problem("--kafka-config and --replication go with --kafka");
    }
    OwnBroker broker = OwnBroker.start(services, data, closed);
    return settings(broker.address(), broker.properties());
  }

  public static Map<String, String> properties(@Nullable Path file) {
    Properties read = new Properties();
    try {
      read.load(
          new StringReader(
              file == null ? "" : Scripts.read(file.toString()).replaceFirst("^\uFEFF", "")));
    } catch (IOException | IllegalArgumentException e) {
      throw new Problem("cannot read " + file + " as a properties file", e);
    }
    return read.stringPropertyNames().stream()
        .collect(Collectors.toMap(name -> name, name -> read.getProperty(name).strip()));
  }

  private KafkaSettings settings(String address, Map<String, String> forClients) {
    String url =
        registry != null
            ? registry
            : requireNonNullElse(System.getenv("LOCKSTEP_SCHEMA_REGISTRY"), "");
    return new KafkaSettings(
        address,
        prefix,
        partitions,
        replication,
        forClients,
        url.isBlank() ? null : new Registry(url));
  }
}
