package dev.lockstep.events;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Digests;
import dev.lockstep.input.Names;
import dev.lockstep.input.Problem;
import dev.lockstep.log.Log;
import dev.lockstep.log.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/**
 * One process's access to the topics. Its producer is plain, never transactional: a dead writer's
 * open transaction would stall the readers of {@code outcomes}. Safe for use by many threads.
 */
public final class EventLog implements AutoCloseable {
  private static final int PATIENCE_MS = 5000;

  /**
   * On the first record of outcomes, in a log that was made from a backup: the id of the log that
   * it continues.
   */
  public static final String ORIGIN = "lockstep.origin";

  public static final class Unavailable extends Log.Unavailable {
    public Unavailable(String bootstrap, Throwable cause) {
      super("Kafka at " + bootstrap + " does not answer: " + rootMessage(cause), cause);
    }
  }

  private final KafkaSettings settings;
  private final Admin admin;
  private final Appender appender;
  private final Wire wire;
  private final int replicas;
  private final int partitions;
  private final int recordBytes;
  private final String origin;

  private EventLog(KafkaSettings settings, Admin admin, Topics.Found topics, Wire wire)
      throws InterruptedException {
    TopicDescription outcomes = topics.outcomes();
    recordBytes = topics.recordBytes();
    this.wire = wire;
    replicas = outcomes.partitions().get(0).replicas().size();
    this.settings = settings;
    this.admin = admin;
    this.partitions = outcomes.partitions().size();
    origin = patiently(this::restoredFrom).orElse(outcomes.topicId().toString());
    appender = new Appender(settings, wire, PATIENCE_MS);
  }

  private Optional<String> restoredFrom() {
    TopicPartition first = new TopicPartition(settings.name(Topic.OUTCOMES), 0);
    List<Header> found = new ArrayList<>();
    if (end(first) > 0 && offsetAt(first, 0) == 0) {
      read(first, 0, 1, record -> record.headers().headers(ORIGIN).forEach(found::add));
    }
    return found.stream().findFirst().map(header -> new String(header.value(), UTF_8));
  }

  /** Waits for Kafka, however long that takes, and creates the topics that are absent. */
  public static EventLog open(KafkaSettings settings) throws InterruptedException {
    return open(
        settings, admin -> Topics.await(settings, admin, false), () -> Wire.registered(settings));
  }

  /** As {@link #open}, but it does not wait for a schema registry. */
  public static EventLog openForWorker(KafkaSettings settings) throws InterruptedException {
    return open(
        settings, admin -> Topics.await(settings, admin, false), () -> Wire.registering(settings));
  }

  /** It takes a log whose restore has not finished, and writes the single-object encoding. */
  public static EventLog openForRestore(KafkaSettings settings) throws InterruptedException {
    return open(
        settings, admin -> Topics.await(settings, admin, true), () -> Wire.reading(settings));
  }

  private interface Finding {
    Topics.Found find(Admin admin) throws InterruptedException;
  }

  private interface Wiring {
    Wire make() throws InterruptedException;
  }

  /** For a reader: it creates nothing, and does not wait long. */
  public static EventLog attach(KafkaSettings settings) throws InterruptedException {
    return open(settings, admin -> Topics.existing(settings, admin), () -> Wire.reading(settings));
  }

  private static EventLog open(KafkaSettings settings, Finding topics, Wiring wiring)
      throws InterruptedException {
    Map<String, Object> config = settings.common();
    config.put("default.api.timeout.ms", PATIENCE_MS);
    config.put("request.timeout.ms", PATIENCE_MS);
    Admin admin;
    try {
      admin = Admin.create(config);
    } catch (KafkaException e) {
      throw new Problem(
          "cannot use Kafka at " + settings.bootstrap() + ": " + Problem.rootMessage(e), e);
    }
    try {
      return new EventLog(settings, admin, topics.find(admin), wiring.make());
    } catch (RuntimeException | InterruptedException e) {
      admin.close(Duration.ZERO);
      throw e;
    }
  }

  public KafkaSettings settings() {
    return settings;
  }

  /** The size of the largest record that every topic takes. */
  public int recordBytes() {
    return recordBytes;
  }

  /** Makes a topic beside the others, unless it is there. */
  public void createTopic(String name, Map<String, String> configs) throws InterruptedException {
    try {
      TopicMaker.create(admin, Map.of(name, configs), partitions, replicas);
    } catch (ExecutionException e) {
      if (!(e.getCause() instanceof TopicExistsException)) {
        throw new Unavailable(settings.bootstrap(), e);
      }
    }
    // A broker hears of it a moment after the controller.
    while (!await(admin.listTopics().names()).contains(name)) {
      Thread.sleep(20);
    }
  }

  /** Throws unless a topic with these settings takes the records that the others do. */
  public void requireRoom(String name, Config config) {
    if (Topics.recordBytes(config) < recordBytes) {
      throw new Problem(
          "topic "
              + name
              + " takes smaller records than Lockstep's other topics; set its max.message.bytes to "
              + recordBytes);
    }
  }

  /** The name of the topic that keeps every other process out while a restore has not finished. */
  public String restoringTopic() {
    return Topics.restoring(settings);
  }

  public Wire wire() {
    return wire;
  }

  public Admin admin() {
    return admin;
  }

  /** Gives the records from one offset up to another, which must exist, on the caller's thread. */
  public void read(
      TopicPartition partition,
      long from,
      long end,
      Consumer<ConsumerRecord<byte[], byte[]>> reader) {
    KafkaConsumer<byte[], byte[]> consumer = consumer();
    try {
      consumer.assign(List.of(partition));
      consumer.seek(partition, from);
      for (long position = from; position < end; position = consumer.position(partition)) {
        consumer.poll(Duration.ofMillis(PATIENCE_MS)).records(partition).stream()
            .filter(record -> record.offset() < end)
            .forEach(reader);
        if (consumer.position(partition) == position) {
          throw new Unavailable(settings.bootstrap(), new TimeoutException("no record arrives"));
        }
      }
    } catch (org.apache.kafka.clients.consumer.OffsetOutOfRangeException e) {
      throw new Problem(partition.topic() + " no longer holds offset " + from, e);
    } catch (KafkaException e) {
      throw new Unavailable(settings.bootstrap(), e);
    } finally {
      consumer.close(org.apache.kafka.clients.consumer.CloseOptions.timeout(Duration.ZERO));
    }
  }

  /** The first offset with this time or a later one; with 0, the first that the partition holds. */
  public long offsetAt(TopicPartition partition, long time) {
    long offset =
        await(
                admin
                    .listOffsets(Map.of(partition, OffsetSpec.forTimestamp(time)))
                    .partitionResult(partition))
            .offset();
    return offset < 0 ? end(partition) : offset;
  }

  /** Whether a record is one of this fleet's. */
  public boolean belongs(ConsumerRecord<byte[], byte[]> record, String fleet) {
    return fleetOf(record.key(), record.partition()).filter(fleet::equals).isPresent();
  }

  public int partitions() {
    return partitions;
  }

  /**
   * The id that outcomes had when this log began. A restore keeps it, as it keeps every offset's
   * meaning.
   */
  public String origin() {
    return origin;
  }

  public String id() {
    return Digests.of(origin, 12);
  }

  /** The fleet's unique id. It follows from the log, so a worker knows it without asking. */
  public String fleetId(String fleet) {
    return Digests.of(origin + "/" + fleet, 24);
  }

  /** Where Kafka's default partitioner puts a fleet's records. */
  public int partitionOf(String fleet) {
    return Utils.toPositive(Utils.murmur2(fleet.getBytes(UTF_8))) % partitions;
  }

  public TopicPartition partition(Topic topic, String fleet) {
    return new TopicPartition(settings.name(topic), partitionOf(fleet));
  }

  public List<TopicPartition> allPartitions(Topic topic) {
    return IntStream.range(0, partitions)
        .mapToObj(p -> new TopicPartition(settings.name(topic), p))
        .toList();
  }

  /**
   * The fleet that a record's key names, if that is a fleet's name and belongs in this partition.
   */
  public Optional<String> fleetOf(byte @Nullable [] key, int partition) {
    return Optional.ofNullable(key)
        .map(bytes -> new String(bytes, UTF_8))
        .filter(name -> Names.isValid(name) && partitionOf(name) == partition);
  }

  /** Appends in call order. The result is the record's offset, once it is durable. */
  public CompletableFuture<Long> append(Topic topic, String fleet, byte[] value) {
    return append(partition(topic, fleet), fleet, value);
  }

  public CompletableFuture<Long> append(TopicPartition partition, String key, byte[] value) {
    return append(record(partition, key, value));
  }

  public CompletableFuture<Long> append(ProducerRecord<byte[], byte[]> record) {
    return appender.append(List.of(record)).get(0);
  }

  /** They travel together, but each may fail alone. */
  List<CompletableFuture<Long>> appendAll(
      TopicPartition partition, String key, List<byte[]> values) {
    return appender.append(values.stream().map(value -> record(partition, key, value)).toList());
  }

  public Log of(String fleet) {
    return new KafkaLog(this, fleet);
  }

  private static ProducerRecord<byte[], byte[]> record(
      TopicPartition partition, String key, byte[] value) {
    return new ProducerRecord<>(
        partition.topic(), partition.partition(), key.getBytes(UTF_8), value);
  }

  /** The offset after the last record that a {@code read_committed} reader can see. */
  public long end(TopicPartition partition) {
    return await(
            admin
                .listOffsets(
                    Map.of(partition, OffsetSpec.latest()),
                    new ListOffsetsOptions(IsolationLevel.READ_COMMITTED))
                .partitionResult(partition))
        .offset();
  }

  /** A question to Kafka. */
  public interface Asking<T> {
    T ask() throws InterruptedException;
  }

  /** Asks again for as long as Kafka is only away, or its partitions have no leader yet. */
  public static <T> T patiently(Asking<T> question) throws InterruptedException {
    while (true) {
      try {
        return question.ask();
      } catch (Unavailable e) {
        if (!(e.getCause() instanceof TimeoutException)
            && !(requireNonNull(e.getCause()).getCause() instanceof RetriableException)) {
          throw e;
        }
        Thread.sleep(100);
      }
    }
  }

  /** Waits a few seconds for an answer from Kafka. */
  public <T> T await(Future<T> answer) {
    try {
      return answer.get(PATIENCE_MS, TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      throw Threads.interrupted(e);
    } catch (ExecutionException | TimeoutException e) {
      throw new Unavailable(settings.bootstrap(), e);
    }
  }

  /**
   * A {@code read_committed} consumer in no group, which never skips an offset that it is told to
   * read.
   */
  public KafkaConsumer<byte[], byte[]> consumer() {
    Map<String, Object> config = settings.common();
    config.put("isolation.level", "read_committed");
    config.put("auto.offset.reset", "none");
    // A fetch returns as soon as there is a record, so a long wait only makes idling cheaper.
    config.put("fetch.max.wait.ms", 3000);
    config.put("allow.auto.create.topics", false);
    config.put("default.api.timeout.ms", PATIENCE_MS);
    return new KafkaConsumer<>(config, new ByteArrayDeserializer(), wire);
  }

  @Override
  public void close() {
    appender.close();
    admin.close(Duration.ZERO);
  }
}
