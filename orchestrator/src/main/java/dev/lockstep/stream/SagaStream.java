package dev.lockstep.stream;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.engine.Liveness;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.Follower;
import dev.lockstep.events.KafkaSettings;
import dev.lockstep.events.Topic;
import dev.lockstep.input.Problem;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.Serializer;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.errors.ProcessorStateException;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.processor.StreamPartitioner;
import org.apache.kafka.streams.processor.WallclockTimestampExtractor;
import org.apache.kafka.streams.state.Stores;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The exactly-once Streams application: intents and outcomes in; commands, journal and changes out.
 */
public final class SagaStream implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(SagaStream.class);

  private final Follower heartbeats;
  private final KafkaStreams streams;

  public SagaStream(EventLog log, Liveness liveness, Path folder, Consumer<Throwable> onFailure)
      throws IOException, InterruptedException {
    // State that was built from another changelog, such as one before a rebuild, must not be
    // trusted.
    StreamsConfig config = config(log.settings(), folder.resolve(Changelog.require(log)));
    heartbeats =
        Follower.ofNew(
            "liveness",
            log,
            log.allPartitions(Topic.HEARTBEATS),
            Follower.Gaps.SKIP,
            new Heartbeats(log, liveness),
            onFailure);
    PromptCommits commits = new PromptCommits(log);
    streams = new KafkaStreams(topology(log, liveness, commits), config, commits);
    streams.setUncaughtExceptionHandler(error -> respond(error, onFailure));
    streams.start();
  }

  private static Topology topology(EventLog log, Liveness liveness, PromptCommits commits) {
    KafkaSettings kafka = log.settings();
    Topology topology =
        new Topology()
            .addSource(
                "inputs",
                new ByteArrayDeserializer(),
                log.wire(),
                kafka.name(Topic.INTENTS),
                kafka.name(Topic.OUTCOMES))
            .addProcessor("deciders", () -> new FleetProcessor(log, liveness, commits), "inputs")
            .addStateStore(
                Stores.keyValueStoreBuilder(
                        Stores.persistentKeyValueStore(FleetProcessor.STORE),
                        Serdes.String(),
                        Serdes.ByteArray())
                    .withCachingEnabled()
                    .withLoggingEnabled(
                        Map.of("max.message.bytes", Integer.toString(log.recordBytes()))),
                "deciders");
    Serializer<FleetProcessor.Address> key =
        (topic, address) -> address.fleet() == null ? new byte[0] : address.fleet().getBytes(UTF_8);

    for (Topic topic : List.of(Topic.COMMANDS, Topic.JOURNAL, Topic.CHANGES)) {
      topology.addSink(
          topic.name(), kafka.name(topic), key, log.wire(), new SamePartition(), "deciders");
    }
    return topology;
  }

  private static final class SamePartition
      implements StreamPartitioner<FleetProcessor.Address, byte[]> {
    @Override
    @SuppressWarnings("removal") // It is still the interface's one abstract method.
    public Optional<Set<Integer>> partitions(
        String topic, FleetProcessor.Address address, byte[] value, int count) {
      return Optional.of(Set.of(address.partition()));
    }
  }

  private static StreamsConfig config(KafkaSettings kafka, Path folder) throws IOException {
    Map<String, Object> config = kafka.common();
    KafkaSettings.producing().forEach((name, value) -> config.put("producer." + name, value));
    // Nobody sees a record before its transaction commits, and a commit sends what lingers.
    config.put("producer.linger.ms", 1000);
    config.put("producer.batch.size", 128 << 10);
    config.put("application.id", Changelog.application(kafka));
    config.put("processing.guarantee", StreamsConfig.EXACTLY_ONCE_V2);
    config.put("state.dir", folder.toString());
    config.put("default.timestamp.extractor", WallclockTimestampExtractor.class);
    config.put("max.task.idle.ms", -1);
    // Deadlines are looked at between two polls.
    config.put("poll.ms", 100);
    // What anyone waits for is committed at once. This is how far the rest may lag.
    config.put("commit.interval.ms", 500);
    config.put("rocksdb.config.setter", StoreSettings.class);
    // A restarted process takes its old place at once; a dead one's is given away after 6 s.
    config.put("main.consumer.group.instance.id", instanceId(folder));
    config.put("main.consumer.session.timeout.ms", 6000);
    config.put("main.consumer.heartbeat.interval.ms", 500);
    config.put("producer.transaction.timeout.ms", 6000);
    // A transaction that follows another closely is refused until that one's markers are written.
    config.put("producer.retry.backoff.ms", 2);
    // Restoring a store takes a moment, so a newcomer gets its share without warming up first.
    config.put("acceptable.recovery.lag", Long.MAX_VALUE);
    return new StreamsConfig(config);
  }

  private static String instanceId(Path folder) throws IOException {
    Path file = Files.createDirectories(folder).resolve("instance");
    if (!Files.exists(file) || Files.size(file) == 0) {
      Files.writeString(file, UUID.randomUUID().toString());
    }
    return Files.readString(file);
  }

  /**
   * Kafka's faults pass. A fault in Lockstep's own code or disk would only repeat, and stops the
   * process.
   */
  private static StreamThreadExceptionResponse respond(
      Throwable error, Consumer<Throwable> onFailure) {
    for (Throwable cause = error; cause != null; cause = cause.getCause()) {
      boolean passing =
          cause instanceof KafkaException
              || cause instanceof TimeoutException
              || cause instanceof ExecutionException;
      if (!passing || cause instanceof ProcessorStateException) {
        onFailure.accept(error);
        return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
      }
    }
    LOG.warn("restarting the saga after a fault of Kafka: {}", Problem.rootMessage(error));
    return StreamThreadExceptionResponse.REPLACE_THREAD;
  }

  /** Whether it processes its share of the partitions, or is about to after a rebalance. */
  public boolean isRunning() {
    return streams.state().isRunningOrRebalancing();
  }

  @Override
  public void close() {
    streams.close(Duration.ofSeconds(10));
    heartbeats.close();
  }
}
