package dev.lockstep.events;

import dev.lockstep.input.Problem;
import dev.lockstep.log.Threads;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.WakeupException;

/** A thread that follows some partitions for as long as the process runs. */
public final class Follower implements AutoCloseable {
  /** Called on the follower's thread after every poll, also an empty one. */
  public interface Reader {
    void read(ConsumerRecords<byte[], byte[]> records, Map<TopicPartition, Long> positions);

    /**
     * How long it may go without a call while no record comes. A broker whose connection has
     * dropped may not be asked again before that.
     */
    default Duration patience() {
      return Duration.ofSeconds(1);
    }
  }

  /** What to do when records expire before they were read. */
  public enum Gaps {
    FAIL,
    SKIP
  }

  private final KafkaConsumer<byte[], byte[]> consumer;
  private final Gaps gaps;
  private final Thread thread;

  /**
   * If the reader throws, or the log is cut under it, the follower stops and tells {@code
   * onFailure}.
   */
  public Follower(
      String name,
      EventLog log,
      Map<TopicPartition, Long> from,
      Gaps gaps,
      Reader reader,
      Consumer<Throwable> onFailure) {
    this.gaps = gaps;
    consumer = log.consumer();
    consumer.assign(from.keySet());
    from.forEach(consumer::seek);
    thread = new Thread(() -> follow(from, reader), name);
    thread.setDaemon(true);
    thread.setUncaughtExceptionHandler((t, error) -> onFailure.accept(error));
    thread.start();
  }

  /** Follows what is appended from now on. */
  public static Follower ofNew(
      String name,
      EventLog log,
      Collection<TopicPartition> partitions,
      Gaps gaps,
      Reader reader,
      Consumer<Throwable> onFailure) {
    Map<TopicPartition, Long> ends = new HashMap<>();
    for (TopicPartition partition : partitions) {
      ends.put(partition, log.end(partition));
    }
    return new Follower(name, log, ends, gaps, reader, onFailure);
  }

  private void follow(Map<TopicPartition, Long> from, Reader reader) {
    Map<TopicPartition, Long> positions = new HashMap<>(from);
    try {
      while (true) {
        ConsumerRecords<byte[], byte[]> records = poll(reader);
        records.nextOffsets().forEach((partition, next) -> positions.put(partition, next.offset()));
        reader.read(records, positions);
      }

    } catch (WakeupException closing) {
      // Asked to stop.
    } finally {
      consumer.close(CloseOptions.timeout(Duration.ZERO));
    }
  }

  private ConsumerRecords<byte[], byte[]> poll(Reader reader) {
    try {
      return consumer.poll(reader.patience());
    } catch (OffsetOutOfRangeException e) {
      if (gaps == Gaps.FAIL) {
        throw new Problem(
            "Kafka no longer holds records that Lockstep needs: "
                + e.offsetOutOfRangePartitions()
                + ". If Kafka has been restored from a backup, start this process again and adopt the nodes",
            e);
      }
      consumer.seekToEnd(e.partitions());
      return ConsumerRecords.empty();
    }
  }

  @Override
  public void close() {
    consumer.wakeup();
    Threads.join(thread);
  }
}
