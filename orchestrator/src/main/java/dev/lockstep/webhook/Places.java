package dev.lockstep.webhook;

import static java.util.Objects.requireNonNull;

import dev.lockstep.events.EventLog;
import dev.lockstep.events.Topic;
import dev.lockstep.log.PrivateFiles;
import dev.lockstep.stream.Changelog;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * How far the webhook has come in each partition of the journal. Kafka keeps that as the offsets of
 * a consumer group, which several servers share and which outlive a data folder. It forgets them
 * after some days without a commit, so a file has them too.
 */
final class Places {
  private static final Logger LOG = LoggerFactory.getLogger(Places.class);

  private final EventLog log;
  private final String group;
  private final Path file;
  private final Map<TopicPartition, OffsetAndMetadata> places = new HashMap<>();

  /** A log's first webhook begins at the journal's end. */
  Places(EventLog log, Path data) throws IOException, InterruptedException {
    this.log = log;
    group = Changelog.application(log.settings()) + "-webhook";
    file = data.resolve("webhook.properties");
    Properties saved = new Properties();
    if (Files.exists(file)) {
      saved.load(new StringReader(Files.readString(file)));
    }
    Map<TopicPartition, OffsetAndMetadata> kept =
        EventLog.patiently(
            () ->
                log.await(
                    log.admin().listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata()));
    for (TopicPartition partition : log.allPartitions(Topic.JOURNAL)) {
      long end = EventLog.patiently(() -> log.end(partition));
      long place =
          Optional.ofNullable(kept.get(partition))
              .map(OffsetAndMetadata::offset)
              .or(
                  () ->
                      Optional.ofNullable(saved.getProperty(key(partition)))
                          .filter(text -> text.matches("\\d{1,18}"))
                          .map(Long::valueOf))
              .orElse(end);
      places.put(partition, new OffsetAndMetadata(Math.min(end, place)));
    }
    EventLog.patiently(this::commit);
    save();
  }

  Map<TopicPartition, OffsetAndMetadata> all() {
    return Collections.unmodifiableMap(places);
  }

  void pass(TopicPartition partition, long offset) {
    places.put(partition, new OffsetAndMetadata(offset + 1));
  }

  /** If it fails, at worst some events are sent again after a restart. */
  void keep() throws InterruptedException {
    try {
      save();
      commit();
    } catch (EventLog.Unavailable | IOException e) {
      LOG.debug("the webhook's place is not kept yet: {}", e.getMessage());
    }
  }

  private boolean commit() throws InterruptedException {
    log.await(log.admin().alterConsumerGroupOffsets(group, Map.copyOf(places)).all());
    return true;
  }

  private void save() throws IOException {
    Files.createDirectories(requireNonNull(file.toAbsolutePath().getParent()));
    PrivateFiles.write(
        file,
        places.entrySet().stream()
            .map(place -> key(place.getKey()) + "=" + place.getValue().offset() + "\n")
            .sorted()
            .collect(Collectors.joining()));
  }

  /** Offsets mean nothing in another log, such as a restored one. */
  private String key(TopicPartition partition) {
    return log.id() + "." + partition.partition();
  }
}
