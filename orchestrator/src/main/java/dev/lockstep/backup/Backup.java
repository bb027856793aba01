package dev.lockstep.backup;

import dev.lockstep.events.EventLog;
import dev.lockstep.events.Topic;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Problem;
import dev.lockstep.log.Codec;
import dev.lockstep.query.Journal;
import dev.lockstep.schemas.CommitDecided;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.SagaRecovered;
import dev.lockstep.schemas.Source;
import dev.lockstep.state.Facts;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

/**
 * Copies a running log. Each partition is cut where its journal ends, and has the inputs and
 * changes up to that entry. So the copy is a state that the log could have been in, however busy it
 * is. The other topics hold nothing that a restart needs.
 */
public final class Backup {
  private static final Duration PATIENCE = Duration.ofSeconds(20);

  private final EventLog log;
  private final BackupFile.Writer writer;
  private final int partition;
  private final Map<Source, Long> inputsRead = new EnumMap<>(Source.class);

  /**
   * By the fleet's id: the last version that the journal has, until it has been copied from
   * changes.
   */
  private final Map<String, Long> versions = new HashMap<>();

  private Backup(EventLog log, BackupFile.Writer writer, int partition) {
    this.log = log;
    this.writer = writer;
    this.partition = partition;
  }

  public static void write(EventLog log, OutputStream out)
      throws IOException, InterruptedException {
    BackupFile.Writer writer =
        new BackupFile.Writer(
            out, new BackupFile.Head(log.origin(), log.partitions(), Instant.now()));
    for (int partition = 0; partition < log.partitions(); partition++) {
      new Backup(log, writer, partition).copy();
    }
    writer.finish();
  }

  private void copy() throws InterruptedException {
    log.read(
        of(Topic.JOURNAL),
        0,
        log.end(of(Topic.JOURNAL)),
        record -> {
          note(Journal.decode(record));
          writer.add(Topic.JOURNAL, record);
        });
    log.read(
        of(Topic.INTENTS),
        0,
        inputsRead.getOrDefault(Source.INTENTS, 0L),
        record -> writer.add(Topic.INTENTS, record));
    log.read(
        of(Topic.OUTCOMES),
        0,
        inputsRead.getOrDefault(Source.OUTCOMES, 0L),
        record -> writer.add(Topic.OUTCOMES, record));
    // A transaction becomes visible in its topics one after another.
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    for (long from = 0; !versions.isEmpty(); Thread.sleep(20)) {
      long end = log.end(of(Topic.CHANGES));
      log.read(of(Topic.CHANGES), from, end, this::copyChange);
      if (end == from && System.nanoTime() > deadline) {
        throw new Problem("the topic of changes lacks versions that the journal has");
      }
      from = end;
    }
  }

  private void note(Entry entry) {
    inputsRead.merge(entry.getSource(), entry.getOffset() + 1, Math::max);
    Facts.of(entry, CommitDecided.class)
        .forEach(decided -> versions.put(entry.getFleetId(), decided.getVersion()));
    Facts.of(entry, SagaRecovered.class).stream()
        .filter(recovered -> recovered.getVersion() > 0)
        .forEach(recovered -> versions.put(entry.getFleetId(), recovered.getVersion()));
  }

  private void copyChange(ConsumerRecord<byte[], byte[]> record) {
    Codec.CHANGE
        .read(record.value(), Limits.RECORD_BYTES)
        .filter(change -> versions.containsKey(change.getFleetId()))
        .ifPresent(
            change -> {
              writer.add(Topic.CHANGES, record);
              versions.remove(change.getFleetId(), change.getVersion());
            });
  }

  private TopicPartition of(Topic topic) {
    return log.allPartitions(topic).get(partition);
  }
}
