package dev.lockstep.backup;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.events.EventLog;
import dev.lockstep.events.KafkaSettings;
import dev.lockstep.events.Topic;
import dev.lockstep.fleet.FleetDecider;
import dev.lockstep.history.Restores;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.log.Codec;
import dev.lockstep.query.ScratchStore;
import dev.lockstep.report.NodeReports;
import dev.lockstep.round.Rules;
import dev.lockstep.schemas.BackupRecord;
import dev.lockstep.schemas.Cancel;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Intent;
import dev.lockstep.schemas.Restored;
import dev.lockstep.schemas.Source;
import dev.lockstep.state.Facts;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.SagaView;
import dev.lockstep.stream.Changelog;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Makes a log from a backup. Sagas, rounds and epochs are named by offsets of the inputs, so every
 * input gets the offset that it had. The log also keeps its id, and so its fleets stay those that
 * the ledgers name.
 */
public final class Restore {

  /** {@code waiting} go on under the restored log, and {@code cancelled} do not. */
  public record RestoredFleet(
      String name,
      long version,
      List<String> nodes,
      List<String> waiting,
      List<String> cancelled) {}

  private final EventLog log;
  private final ScratchStore state;
  private final Set<String> fleets = new TreeSet<>();
  private final Map<TopicPartition, Long> ends = new HashMap<>();
  private final Deque<CompletableFuture<Long>> unconfirmed = new ArrayDeque<>();
  private final String origin;

  private Restore(EventLog log, ScratchStore state, String origin) {
    this.log = log;
    this.state = state;
    this.origin = origin;
  }

  /**
   * {@code head} shows that the file has been read whole. It begins anew where an earlier restore
   * has not finished.
   */
  public static List<RestoredFleet> into(KafkaSettings kafka, Path file, BackupFile.Head head)
      throws IOException, InterruptedException {
    KafkaSettings settings = kafka.withPartitions(head.partitions());
    forgetUnfinished(settings);
    try (EventLog log = EventLog.openForRestore(settings);
        ScratchStore state = new ScratchStore()) {
      requireEmpty(log, head);
      log.createTopic(log.restoringTopic(), Map.of());
      Restore restore = new Restore(log, state, head.origin());
      BackupFile.read(file, restore::copy);
      restore.fill(log.allPartitions(Topic.OUTCOMES).get(0), 1);
      restore.confirm(0);
      List<RestoredFleet> restored = new ArrayList<>();
      for (String fleet : restore.fleets) {
        restored.add(restore.resume(state.fleetView(fleet)));
      }
      Changelog.fillAnew(log);
      log.await(log.admin().deleteTopics(List.of(log.restoringTopic())).all());
      awaitGone(log, List.of(log.restoringTopic()));
      return restored;
    }
  }

  private static void forgetUnfinished(KafkaSettings settings) throws InterruptedException {
    try (EventLog log = EventLog.openForRestore(settings)) {
      if (log.await(log.admin().listTopics().names()).contains(log.restoringTopic())) {
        List<String> topics = Stream.of(Topic.values()).map(settings::name).toList();
        log.await(log.admin().deleteTopics(topics).all());
        awaitGone(log, topics);
      }
    }
  }

  private static void awaitGone(EventLog log, List<String> topics) throws InterruptedException {
    while (!Collections.disjoint(log.await(log.admin().listTopics().names()), topics)) {
      Thread.sleep(50);
    }
  }

  private static void requireEmpty(EventLog log, BackupFile.Head head) throws InterruptedException {
    for (Topic topic : Topic.values()) {
      for (TopicPartition partition : log.allPartitions(topic)) {
        if (EventLog.patiently(() -> log.end(partition)) > 0) {
          throw new Problem(
              "topic "
                  + partition.topic()
                  + " is not empty; restore into an empty folder, an empty Kafka or another --topic-prefix, before any server or worker starts there");
        }
      }
    }
    if (log.partitions() != head.partitions()) {
      throw new Problem(
          "the topics have "
              + log.partitions()
              + " partitions, and the backup needs "
              + head.partitions());
    }
  }

  private void copy(BackupRecord record) throws InterruptedException {
    Topic topic = BackupFile.topic(record);
    TopicPartition partition = log.allPartitions(topic).get(record.getPartition());
    byte[] key = BackupFile.bytes(record.getKey());
    byte[] value = requireNonNullElse(BackupFile.bytes(record.getValue()), new byte[0]);
    if (topic == Topic.INTENTS || topic == Topic.OUTCOMES) {
      fill(partition, record.getOffset());
    }
    if (topic == Topic.JOURNAL) {
      log.fleetOf(key, record.getPartition())
          .ifPresent(
              fleet -> {
                fleets.add(fleet);
                Facts.apply(state.fleetView(fleet), Codec.ENTRY.decode(value));
              });
    }
    if (value.length > log.recordBytes() - 1024) {
      throw new Problem(
          "the backup has a record of "
              + Texts.bytes(value.length)
              + ", and this Kafka takes only "
              + Texts.bytes(log.recordBytes()));
    }
    append(partition, Math.max(0, record.getTime()), key, value);
  }

  /**
   * Another producer's transactions leave offsets without a record. What stands in for them names
   * no fleet.
   */
  private void fill(TopicPartition partition, long upTo) throws InterruptedException {
    while (ends.getOrDefault(partition, 0L) < upTo) {
      append(partition, 0, null, new byte[0]);
    }
  }

  private void append(TopicPartition partition, long time, byte @Nullable [] key, byte[] value)
      throws InterruptedException {
    long offset = ends.merge(partition, 1L, Long::sum) - 1;
    ProducerRecord<byte[], byte[]> record =
        new ProducerRecord<>(partition.topic(), partition.partition(), time, key, value);
    if (offset == 0 && partition.equals(log.allPartitions(Topic.OUTCOMES).get(0))) {
      record.headers().add(EventLog.ORIGIN, origin.getBytes(UTF_8));
    }
    unconfirmed.add(log.append(record).thenApply(written -> written - offset));
    confirm(10_000);
  }

  private void confirm(int leaving) throws InterruptedException {
    while (unconfirmed.size() > leaving) {
      try {
        if (unconfirmed.remove().get() != 0) {
          throw new Problem(
              "another process has written to the topics meanwhile; stop it, and restore again");
        }
      } catch (ExecutionException e) {
        throw new EventLog.Unavailable(log.settings().bootstrap(), e);
      }
    }
  }

  /**
   * A saga that would go on by itself may have been cancelled, or have failed, since the backup.
   * Only what waits for a person or a later time is kept.
   */
  private RestoredFleet resume(FleetView fleet) throws InterruptedException {
    boolean queueWaits =
        fleet.trial().isPresent()
            || fleet.activeSagas().stream()
                .anyMatch(saga -> saga.waitsForPerson() && !saga.isUrgent());
    Map<Boolean, List<String>> byKept =
        Stream.of(
                fleet.activeSagas(),
                fleet.queuedSagas(),
                fleet.schedule().stream()
                    .map(appointment -> fleet.saga(appointment.getSaga()))
                    .toList())
            .flatMap(List::stream)
            .filter(SagaView::isUndecided)
            .collect(
                Collectors.partitioningBy(
                    saga ->
                        saga.waitsForPerson()
                            || saga.awaitsConsent()
                            || saga.outline().getAt() > System.currentTimeMillis()
                            || (queueWaits && !saga.isUrgent() && !fleet.isScheduled(saga)),
                    Collectors.mapping(SagaView::id, Collectors.toList())));
    List<String> cancelled = requireNonNull(byKept.get(false));
    request(fleet, new Restored());
    // From the back, so that no cancel lets the next saga start.
    for (int i = cancelled.size() - 1; i >= 0; i--) {
      request(fleet, new Cancel(cancelled.get(i)));
    }
    confirm(0);
    return new RestoredFleet(
        fleet.name(),
        fleet.version(),
        NodeReports.listed(fleet).stream().map(NodeView::name).toList(),
        requireNonNull(byKept.get(true)),
        cancelled);
  }

  /**
   * It is decided here, because a stream might read a worker's announcement first. No command is
   * due to any worker, since each will announce itself.
   */
  private void request(FleetView fleet, Object request) throws InterruptedException {
    TopicPartition intents = log.partition(Topic.INTENTS, fleet.name());
    Entry entry =
        Entry.newBuilder()
            .setFleetId(fleet.id())
            .setSource(Source.INTENTS)
            .setPartition(intents.partition())
            .setOffset(ends.getOrDefault(intents, 0L))
            .setTime(Math.max(fleet.time(), System.currentTimeMillis()))
            .setInput(request)
            .setFacts(List.of())
            .setSender(Restores.SENDER)
            .setRules(Rules.VERSION)
            .build();
    entry.setFacts(FleetDecider.decide(fleet, entry));
    byte[] key = fleet.name().getBytes(UTF_8);
    append(
        intents,
        entry.getTime(),
        key,
        Codec.INTENT.encode(new Intent("", request, Restores.SENDER, "")));
    append(
        log.partition(Topic.JOURNAL, fleet.name()),
        entry.getTime(),
        key,
        Codec.ENTRY.encode(entry));
  }
}
