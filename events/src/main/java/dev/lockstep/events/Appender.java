package dev.lockstep.events;

import dev.lockstep.log.Threads;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ThreadPoolExecutor;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * A producer that sends at once, and yet sends as one batch what it is given at once. With no
 * lingering Kafka's would send the first record alone, which costs the broker a sync and every
 * reader a fetch. Safe for use by many threads.
 */
final class Appender implements AutoCloseable {
  private final KafkaProducer<byte[], byte[]> producer;

  /** A flush waits for its answers, which a caller must not. One that is due serves for all. */
  private final ExecutorService flusher =
      Threads.pool("flusher", 1, 1, new ThreadPoolExecutor.DiscardPolicy());

  Appender(KafkaSettings settings, Wire wire, int patienceMillis) {
    Map<String, Object> config = settings.common();
    config.putAll(KafkaSettings.producing());
    config.put("linger.ms", 50);
    config.put("max.block.ms", patienceMillis);
    producer = new KafkaProducer<>(config, new ByteArraySerializer(), wire);
  }

  /** Appends in call order. Each result is a record's offset, once it is durable. */
  List<CompletableFuture<Long>> append(List<ProducerRecord<byte[], byte[]>> records) {
    List<CompletableFuture<Long>> offsets = records.stream().map(this::send).toList();
    flusher.execute(producer::flush);
    return offsets;
  }

  private CompletableFuture<Long> send(ProducerRecord<byte[], byte[]> record) {
    CompletableFuture<Long> offset = new CompletableFuture<>();
    try {
      var unused =
          producer.send(
              record,
              (written, error) -> {
                if (error == null) {
                  offset.complete(written.offset());
                } else {
                  offset.completeExceptionally(error);
                }
              });
    } catch (KafkaException | IllegalStateException e) {
      offset.completeExceptionally(e);
    }
    return offset;
  }

  @Override
  public void close() {
    flusher.shutdown();
    producer.close(Duration.ofSeconds(2));
  }
}
