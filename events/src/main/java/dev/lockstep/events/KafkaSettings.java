package dev.lockstep.events;

import java.util.HashMap;
import java.util.Locale;
import java.util.Map;

/** Where the log is, and how its topics are made if they are absent. */
public record KafkaSettings(String bootstrap, String prefix, int partitions) {
  public static KafkaSettings at(String bootstrap) {
    return new KafkaSettings(bootstrap, "lockstep.", 4);
  }

  public String name(Topic topic) {
    return prefix + topic.name().toLowerCase(Locale.ROOT);
  }

  /** What every client needs; the backoff is short so that a restarted broker is found soon. */
  public Map<String, Object> common() {
    Map<String, Object> config = new HashMap<>();
    config.put("bootstrap.servers", bootstrap);
    config.put("reconnect.backoff.max.ms", 500);
    config.put("retry.backoff.ms", 20);
    config.put("retry.backoff.max.ms", 500);
    config.put("enable.metrics.push", false);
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
}
