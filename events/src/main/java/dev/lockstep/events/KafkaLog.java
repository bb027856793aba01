package dev.lockstep.events;

import dev.lockstep.input.Limits;
import dev.lockstep.input.Problem;
import dev.lockstep.log.Codec;
import dev.lockstep.log.Log;
import dev.lockstep.schemas.Outcome;
import java.time.Duration;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.avro.specific.SpecificRecordBase;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;

/**
 * One fleet's records among those of the topics. It skips any that cannot be read, as the
 * orchestrator does.
 */
record KafkaLog(EventLog topics, String fleet) implements Log {
  private static final Duration STALL = Duration.ofSeconds(5);

  @Override
  public String fleetId() {
    return topics.fleetId(fleet);
  }

  @Override
  public int recordBytes() {
    return topics.recordBytes();
  }

  @Override
  public boolean fits(SpecificRecordBase record) {
    return encode(record).length <= recordBytes() - recordBytes() / 32;
  }

  @Override
  public List<CompletableFuture<Long>> appendAll(List<? extends SpecificRecordBase> records) {
    return topics.appendAll(
        partition(records.get(0).getClass()),
        fleet,
        records.stream().map(KafkaLog::encode).toList());
  }

  @Override
  public long await(CompletableFuture<Long> offset) {
    return topics.await(offset);
  }

  @Override
  public long end(Class<? extends SpecificRecordBase> type) {
    return topics.end(partition(type));
  }

  @Override
  public long offsetAt(Class<? extends SpecificRecordBase> type, long time) {
    return topics.offsetAt(partition(type), time);
  }

  @Override
  public <T extends SpecificRecordBase> void read(
      Class<T> type, long from, long end, Consumer<Stored<T>> reader) {
    topics.read(partition(type), from, end, record -> decode(type, record).ifPresent(reader));
  }

  @Override
  public <T extends SpecificRecordBase> Cursor<T> cursor(Class<T> type, long from) {
    TopicPartition partition = partition(type);
    KafkaConsumer<byte[], byte[]> consumer = topics.consumer();
    consumer.assign(List.of(partition));
    consumer.seek(partition, from);
    return new Cursor<>() {
      private Iterator<ConsumerRecord<byte[], byte[]>> fetched = Collections.emptyIterator();

      @Override
      public Optional<Stored<T>> next() {
        Optional<Stored<T>> next = Optional.empty();
        while (next.isEmpty() && (fetched.hasNext() || fetch())) {
          next = fetched.hasNext() ? decode(type, fetched.next()) : next;
        }
        return next;
      }

      /** Returns false if it has not moved. */
      private boolean fetch() {
        try {
          long before = consumer.position(partition);
          fetched = consumer.poll(STALL).iterator();
          return consumer.position(partition) > before;
        } catch (KafkaException e) {
          throw new Problem("cannot read " + partition.topic() + ": " + Problem.rootMessage(e), e);
        }
      }

      @Override
      public void close() {
        consumer.close(CloseOptions.timeout(Duration.ZERO));
      }
    };
  }

  @Override
  public <T extends SpecificRecordBase> Following follow(
      Class<T> type, long from, Consumer<Stored<T>> reader, Consumer<Throwable> onFailure) {
    Topic topic = Topic.of(type);
    return new Follower(
            topic.name().toLowerCase(Locale.ROOT),
            topics,
            Map.of(partition(type), from),
            topic == Topic.REPLIES ? Follower.Gaps.SKIP : Follower.Gaps.FAIL,
            (records, positions) ->
                records.forEach(record -> decode(type, record).ifPresent(reader)),
            onFailure)
        ::close;
  }

  private TopicPartition partition(Class<?> type) {
    return topics.partition(Topic.of(type), fleet);
  }

  private <T> Optional<Stored<T>> decode(Class<T> type, ConsumerRecord<byte[], byte[]> record) {
    if (!topics.belongs(record, fleet)) {
      return Optional.empty();
    }
    Optional<?> read =
        type == Outcome.class
            ? Codec.readOutcome(record.value())
            : Topic.of(type).codec.read(record.value(), Limits.RECORD_BYTES);
    return read.map(
        value -> new Stored<>(type.cast(value), record.offset(), record.value().length));
  }

  @SuppressWarnings("unchecked") // The topic is that of the record's type.
  private static byte[] encode(SpecificRecordBase record) {
    return ((Codec<SpecificRecordBase>) Topic.of(record.getClass()).codec).encode(record);
  }
}
