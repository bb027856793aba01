package dev.lockstep.events;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

/** Lockstep's topics. Each is keyed by fleet, and all have the same number of partitions. */
public enum Topic {
  INTENTS(-1),
  COMMANDS(Duration.ofDays(7).toMillis()),
  OUTCOMES(-1),
  JOURNAL(-1),
  CHANGES(-1),
  HEARTBEATS(Duration.ofMinutes(10).toMillis()),
  REPLIES(Duration.ofMinutes(10).toMillis());

  private final long retention;

  Topic(long retention) {
    this.retention = retention;
  }

  boolean isKeptForEver() {
    return retention < 0;
  }

  Map<String, String> settings() {
    Map<String, String> settings = new HashMap<>(retention());
    if (this == HEARTBEATS || this == REPLIES) {
      // They mean nothing after a crash, so even a broker that syncs every write need not sync
      // these.
      settings.put("flush.messages", Long.toString(Long.MAX_VALUE));
    }
    return settings;
  }

  private Map<String, String> retention() {
    return Map.of(
        "cleanup.policy",
        "delete",
        "retention.ms",
        Long.toString(retention),
        "retention.bytes",
        "-1",
        "segment.ms",
        Long.toString(retention > 0 ? retention : Duration.ofDays(7).toMillis()));
  }
}
