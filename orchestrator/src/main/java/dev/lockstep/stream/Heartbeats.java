package dev.lockstep.stream;

import dev.lockstep.engine.Liveness;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.Follower;
import dev.lockstep.input.Limits;
import dev.lockstep.log.Codec;
import dev.lockstep.schemas.Heartbeat;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.common.TopicPartition;

/** Gives {@link Liveness} the heartbeats of every fleet, and appends its own. */
record Heartbeats(EventLog log, Liveness liveness) implements Follower.Reader {
  @Override
  public void read(ConsumerRecords<byte[], byte[]> records, Map<TopicPartition, Long> positions) {
    records.forEach(
        record ->
            liveness.hear(
                log.fleetOf(record.key(), record.partition()).orElse(""),
                Codec.HEARTBEAT
                    .read(record.value(), Limits.SMALL_RECORD_BYTES)
                    .orElseGet(Heartbeats::empty)));
    if (liveness.mustSpeak()) {
      var unused = log.of("default").append(empty());
    }
  }

  @Override
  public Duration patience() {
    return Duration.ofMillis(250);
  }

  private static Heartbeat empty() {
    return new Heartbeat(List.of());
  }
}
