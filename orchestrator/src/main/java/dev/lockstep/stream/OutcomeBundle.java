package dev.lockstep.stream;

import dev.lockstep.events.Codec;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.Topic;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.VotedYes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;

/**
 * A fleet's votes and confirmations that were fetched in a row, as one record for Streams. It may
 * commit between any two records, so the state is saved after each; and since that grows with the
 * fleet, saving it for every vote would cost N squared.
 *
 * <p>The first record carries the others in this header, which exists only in memory. An offset
 * that Streams commits is thus never past an outcome that has not been processed.
 */
record OutcomeBundle(List<ConsumerRecord<byte[], byte[]>> followers) implements Header {
  private static final String KEY = "lockstep.bundle";

  /**
   * Only small votes and confirmations: a row of other inputs, each of which can cost a whole
   * script, might outlast a transaction.
   */
  static boolean mayHold(EventLog log, ConsumerRecord<byte[], byte[]> record) {
    return record.topic().equals(log.settings().name(Topic.OUTCOMES))
        && log.fleetOf(record.key(), record.partition()).isPresent()
        && Codec.OUTCOME
            .read(log.wire().deserialize(record.topic(), record.headers(), record.value()), 10_000)
            .map(Outcome::getEvent)
            .filter(event -> event instanceof VotedYes || event instanceof Committed)
            .isPresent();
  }

  /** Returns the records that Streams is to see. {@code joins} says which may be bundled. */
  static List<ConsumerRecord<byte[], byte[]>> pack(
      List<ConsumerRecord<byte[], byte[]>> records,
      Predicate<ConsumerRecord<byte[], byte[]>> joins) {
    List<ConsumerRecord<byte[], byte[]>> carriers = new ArrayList<>();
    for (int first = 0, end = 1; first < records.size(); first = end++) {
      ConsumerRecord<byte[], byte[]> carrier = records.get(first);
      while (end < records.size()
          && Arrays.equals(records.get(end).key(), carrier.key())
          && (end > first + 1 || joins.test(carrier))
          && joins.test(records.get(end))) {
        end++;
      }
      if (end > first + 1) {
        carrier.headers().add(new OutcomeBundle(records.subList(first + 1, end)));
      }
      carriers.add(carrier);
    }
    return carriers;
  }

  static List<ConsumerRecord<byte[], byte[]>> followers(Headers headers) {
    return headers.lastHeader(KEY) instanceof OutcomeBundle bundle ? bundle.followers : List.of();
  }

  @Override
  public String key() {
    return KEY;
  }

  @Override
  public byte[] value() {
    return new byte[0];
  }
}
