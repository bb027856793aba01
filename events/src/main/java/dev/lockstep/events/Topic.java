package dev.lockstep.events;

import dev.lockstep.log.Codec;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;

/** Lockstep's topics. Each is keyed by fleet, and all have the same number of partitions. */
public enum Topic {
  INTENTS(Codec.INTENT, -1),
  COMMANDS(Codec.COMMAND, Duration.ofDays(7).toMillis()),
  OUTCOMES(Codec.OUTCOME, -1),
  JOURNAL(Codec.ENTRY, -1),
  CHANGES(Codec.CHANGE, -1),
  HEARTBEATS(Codec.HEARTBEAT, Duration.ofMinutes(10).toMillis()),
  REPLIES(Codec.REPLY, Duration.ofMinutes(10).toMillis());

  @SuppressWarnings("ImmutableEnumChecker") // A codec does not change.
  final Codec<?> codec;

  private final long retention;

  Topic(Codec<?> codec, long retention) {
    this.codec = codec;
    this.retention = retention;
  }

  static Topic of(Class<?> type) {
    return Stream.of(values()).filter(topic -> topic.codec.isOf(type)).findFirst().orElseThrow();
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
