package dev.lockstep.query;

import dev.lockstep.events.EventLog;
import dev.lockstep.events.Topic;
import dev.lockstep.input.Problem;
import dev.lockstep.log.Codec;
import dev.lockstep.schemas.Entry;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Reads the journal directly. */
public final class Journal {
  private Journal() {}

  /** Gives a fleet's entries between two offsets, the second not included. */
  public static void read(EventLog log, String fleet, long from, long end, Consumer<Entry> reader) {
    log.read(
        log.partition(Topic.JOURNAL, fleet),
        from,
        end,
        record -> {
          if (log.belongs(record, fleet)) {
            reader.accept(decode(record));
          }
        });
  }

  public static Entry decode(ConsumerRecord<byte[], byte[]> record) {
    return Codec.ENTRY
        .read(record.value(), Integer.MAX_VALUE)
        .orElseThrow(
            () ->
                new Problem(
                    "cannot read offset "
                        + record.offset()
                        + " of "
                        + record.topic()
                        + ", partition "
                        + record.partition()
                        + ": a newer Lockstep or another program wrote it"));
  }
}
