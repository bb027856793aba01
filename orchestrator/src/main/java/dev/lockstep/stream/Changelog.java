package dev.lockstep.stream;

import static java.util.Objects.requireNonNull;

import dev.lockstep.events.EventLog;
import dev.lockstep.events.KafkaSettings;
import dev.lockstep.events.Topic;
import dev.lockstep.events.Wire;
import dev.lockstep.fleet.FleetDecider;
import dev.lockstep.fleet.Outputs;
import dev.lockstep.input.Digests;
import dev.lockstep.input.Problem;
import dev.lockstep.query.Journal;
import dev.lockstep.query.ScratchStore;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Source;
import dev.lockstep.state.Facts;
import dev.lockstep.state.FleetView;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.GroupIdNotFoundException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/**
 * The topic that holds the saga's state. Streams would make a lost one anew and empty, and then
 * take every fleet for new. So Lockstep makes it itself, and refuses to go on without it. While a
 * rebuild is unfinished the topic is not compacted, and that marks it.
 */
public final class Changelog {
  private static final String POLICY = "cleanup.policy";

  /** How far into a partition of the journal it looks for a fleet. */
  private static final long FIRST_OFFSETS = 10_000;

  private final EventLog log;
  private final Admin admin;
  private final String name;

  private Changelog(EventLog log) {
    this.log = log;
    admin = log.admin();
    name = application(log.settings()) + "-" + FleetProcessor.STORE + "-changelog";
  }

  public static String application(KafkaSettings kafka) {
    return kafka.prefix() + "saga";
  }

  /** Returns a name for this incarnation of the topic. */
  static String require(EventLog log) throws InterruptedException {
    Changelog changelog = new Changelog(log);
    return EventLog.patiently(changelog::require);
  }

  /**
   * Writes the state that the journal's facts give, and returns the number of entries. It sends no
   * command.
   */
  public static long rebuild(EventLog log) throws IOException, InterruptedException {
    Changelog changelog = new Changelog(log);
    changelog.awaitNoServer();
    changelog.tolerate(
        changelog.admin.deleteTopics(List.of(changelog.name)).all(),
        UnknownTopicOrPartitionException.class);
    while (changelog.exists()) {
      Thread.sleep(50);
    }
    changelog.create("delete");
    long entries = 0;
    for (TopicPartition partition : log.allPartitions(Topic.JOURNAL)) {
      entries += changelog.refill(partition);
    }
    log.await(
        changelog
            .admin
            .incrementalAlterConfigs(
                Map.of(
                    changelog.resource(),
                    List.of(
                        new AlterConfigOp(
                            new ConfigEntry(POLICY, "compact"), AlterConfigOp.OpType.SET))))
            .all());
    return entries;
  }

  /**
   * As {@link #rebuild}, for a log on which no server has run. Its stream then begins after the
   * inputs that are there.
   */
  public static void fillAnew(EventLog log) throws IOException, InterruptedException {
    rebuild(log);
    Map<TopicPartition, OffsetAndMetadata> ends = new HashMap<>();
    for (Topic input : List.of(Topic.INTENTS, Topic.OUTCOMES)) {
      for (TopicPartition partition : log.allPartitions(input)) {
        ends.put(partition, new OffsetAndMetadata(log.end(partition)));
      }
    }
    EventLog.patiently(
        () ->
            Optional.ofNullable(
                log.await(
                    log.admin()
                        .alterConsumerGroupOffsets(application(log.settings()), ends)
                        .all())));
  }

  private String require() throws InterruptedException {
    if (!exists()) {
      create("compact");
    }
    for (TopicPartition journal : log.allPartitions(Topic.JOURNAL)) {
      if (lacksState(journal)) {
        // Another server's first commit may be reaching its partitions just now.
        Thread.sleep(1000);
        if (lacksState(journal)) {
          throw lost("is gone or empty");
        }
      }
    }
    Config config =
        requireNonNull(log.await(admin.describeConfigs(List.of(resource())).all()).get(resource()));
    log.requireRoom(name, config);
    if (!config.get(POLICY).value().equals("compact")) {
      throw lost("is not simply compacted, as after a rebuild that did not finish");
    }
    return Digests.of(
        requireNonNull(log.await(admin.describeTopics(List.of(name)).allTopicNames()).get(name))
            .topicId()
            .toString(),
        12);
  }

  private boolean lacksState(TopicPartition journal) throws InterruptedException {
    AtomicBoolean hasFleet = new AtomicBoolean();
    if (log.end(new TopicPartition(name, journal.partition())) == 0) {
      log.read(
          journal,
          0,
          Math.min(log.end(journal), FIRST_OFFSETS),
          record ->
              hasFleet.compareAndSet(
                  false, log.fleetOf(record.key(), record.partition()).isPresent()));
    }
    return hasFleet.get();
  }

  private long refill(TopicPartition journal) throws IOException, InterruptedException {
    AtomicLong entries = new AtomicLong();
    try (ScratchStore scratch = new ScratchStore()) {
      log.read(
          journal,
          0,
          log.end(journal),
          record ->
              log.fleetOf(record.key(), record.partition())
                  .ifPresent(
                      fleet -> {
                        Entry entry = Journal.decode(record);
                        FleetView fleetView = scratch.fleetView(fleet);
                        Facts.apply(fleetView, entry);
                        Outputs.keep(fleetView, entry, StreamsStore.works(scratch.store, fleet));
                        entries.incrementAndGet();
                      }));
      keepUnjournalled(scratch, journal.partition());
      scratch.save();
      AtomicReference<CompletableFuture<?>> all =
          new AtomicReference<>(CompletableFuture.completedFuture(0L));
      scratch.store.forEach(
          (key, value) ->
              all.set(
                  CompletableFuture.allOf(
                      all.get(),
                      log.append(new TopicPartition(name, journal.partition()), key, value))));
      try {
        requireNonNull(all.get()).get();
      } catch (ExecutionException e) {
        throw new EventLog.Unavailable(log.settings().bootstrap(), e);
      }
    }
    return entries.get();
  }

  /**
   * Streams has read past an intent that was waiting for the registry, and would not give it again.
   */
  private void keepUnjournalled(ScratchStore scratch, int partition) throws InterruptedException {
    TopicPartition intents = new TopicPartition(log.settings().name(Topic.INTENTS), partition);
    log.read(
        intents,
        0,
        log.end(intents),
        record ->
            log.fleetOf(record.key(), partition)
                .filter(
                    fleet ->
                        !FleetDecider.hasRead(
                            scratch.fleetView(fleet), Source.INTENTS, record.offset()))
                .ifPresent(
                    fleet -> {
                      Wire.requireKnown(record.headers(), record.value());
                      WaitingIntents.keep(scratch.store, fleet, record.offset(), record.value());
                    }));
  }

  /** A server that has just stopped keeps its place for a few seconds. */
  private void awaitNoServer() throws InterruptedException {
    String group = application(log.settings());
    for (int attempt = 0; attempt < 60; attempt++) {
      if (tolerate(
              admin.describeConsumerGroups(List.of(group)).all(), GroupIdNotFoundException.class)
          .map(groups -> requireNonNull(groups.get(group)).members().isEmpty())
          .orElse(true)) {
        return;
      }
      Thread.sleep(250);
    }
    throw new Problem("a server is still running on this Kafka; stop every server first");
  }

  private boolean exists() throws InterruptedException {
    return log.await(admin.listTopics().names()).contains(name);
  }

  private void create(String policy) throws InterruptedException {
    log.createTopic(name, Map.of(POLICY, policy, "retention.ms", "-1", "retention.bytes", "-1"));
  }

  private <T> Optional<T> tolerate(Future<T> answer, Class<? extends Throwable> harmless)
      throws InterruptedException {
    try {
      return Optional.ofNullable(log.await(answer));
    } catch (EventLog.Unavailable e) {
      if (harmless.isInstance(requireNonNull(e.getCause()).getCause())) {
        return Optional.empty();
      }
      throw e;
    }
  }

  private ConfigResource resource() {
    return new ConfigResource(ConfigResource.Type.TOPIC, name);
  }

  private Problem lost(String how) {
    return new Problem(
        "the topic "
            + name
            + ", which holds the sagas' state, "
            + how
            + "; stop every server and run lockstep rebuild");
  }
}
