package dev.lockstep.events;

import dev.lockstep.input.Limits;
import dev.lockstep.input.Problem;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Where the log is, and how its topics are made if they are absent. A {@code replication} of 0 is
 * three, or as many brokers as there are. {@code properties} go to every client.
 */
public record KafkaSettings(
    String bootstrap,
    String prefix,
    int partitions,
    int replication,
    Map<String, String> properties,
    @Nullable Registry registry) {
  /** The protocol depends on these. */
  private static final Set<String> FIXED =
      Set.of(
          "acks",
          "enable.idempotence",
          "isolation.level",
          "auto.offset.reset",
          "transactional.id",
          "group.id",
          "group.instance.id",
          "application.id",
          "processing.guarantee",
          "enable.auto.commit",
          "retries");

  public KafkaSettings {
    properties.keySet().stream()
        .filter(
            name ->
                FIXED.contains(
                    name.replaceFirst(
                        "^(producer|((main|restore|global)\\.)?consumer|admin)\\.", "")))
        .findFirst()
        .ifPresent(
            name -> {
              throw new Problem(
                  "the Kafka setting " + name + " is Lockstep's own to make; take it out");
            });
    if (!prefix.matches("[\\w.-]{0,100}")
        || partitions < 1
        || partitions > 1000
        || replication < 0
        || replication > 9) {
      throw new Problem(
          "a topic prefix has up to 100 letters, digits, '_', '.' or '-'; there are 1 to 1000 partitions, and 1 to 9 replicas");
    }
  }

  public KafkaSettings withPartitions(int count) {
    return new KafkaSettings(bootstrap, prefix, count, replication, properties, registry);
  }

  public static KafkaSettings at(String bootstrap) {
    return at(bootstrap, Map.of());
  }

  public static KafkaSettings at(String bootstrap, Map<String, String> properties) {
    return new KafkaSettings(bootstrap, "lockstep.", 4, 0, properties, null);
  }

  public String name(Topic topic) {
    return prefix + topic.name().toLowerCase(Locale.ROOT);
  }

  /** What every client needs; the backoff is short so that a restarted broker is found soon. */
  public Map<String, Object> common() {
    Map<String, Object> config = new HashMap<>();
    config.put("reconnect.backoff.max.ms", 500);
    config.put("retry.backoff.ms", 20);
    config.put("retry.backoff.max.ms", 500);
    // Only a request's timeout shows that a firewall has dropped its connection.
    config.put("request.timeout.ms", 6000);
    config.put("socket.connection.setup.timeout.ms", 3000);
    config.put("socket.connection.setup.timeout.max.ms", 6000);
    config.put("enable.metrics.push", false);
    config.putAll(properties);
    config.put("bootstrap.servers", bootstrap);
    return config;
  }

  /** Producers send at once, and take the largest record. */
  public static Map<String, Object> producing() {
    return Map.of(
        "linger.ms",
        0,
        "max.request.size",
        Limits.RECORD_BYTES,
        "buffer.memory",
        2L * Limits.RECORD_BYTES);
  }

  /** The properties may hold a password. */
  @Override
  public String toString() {
    return bootstrap;
  }
}
