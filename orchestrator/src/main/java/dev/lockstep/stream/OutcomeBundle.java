package dev.lockstep.stream;

import dev.lockstep.events.EventLog;
import dev.lockstep.events.Topic;
import dev.lockstep.log.Codec;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Released;
import dev.lockstep.schemas.Staged;
import dev.lockstep.schemas.VotedNo;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.schemas.WentDown;
import dev.lockstep.schemas.Withdrew;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;

/**
 * Outcomes that were decoded as they were fetched, as one record for Streams. A fleet's reports in
 * a row share a bundle. Streams may commit between any two records, so the state is saved after
 * each; and since that grows with the fleet, saving it for every vote would cost N squared.
 *
 * <p>The first record carries the bundle in this header, which exists only in memory. An offset
 * that Streams commits is thus never past an outcome that has not been processed.
 */
record OutcomeBundle(List<Decoded> outcomes) implements Header {
  private static final String KEY = "lockstep.bundle";

  /** A larger one is decoded only when its turn comes. */
  private static final int SMALL = 10_000;

  record Decoded(long offset, Outcome outcome) {
    /**
     * How many such may stand in a row. A long row of inputs that can each cost a whole script
     * might outlast a transaction.
     */
    int longestRow() {
      Object event = outcome.getEvent();
      return event instanceof VotedYes
              || event instanceof VotedNo
              || event instanceof Released
              || event instanceof Committed
              || event instanceof Cleaned
              || (event instanceof Staged staged && staged.getFailure() == null)
          ? Integer.MAX_VALUE
          : event instanceof Announced || event instanceof WentDown || event instanceof Withdrew
              ? 8
              : 1;
    }
  }

  /** Empty unless it is a small outcome of a fleet's. */
  static Optional<Outcome> decode(EventLog log, ConsumerRecord<byte[], byte[]> record) {
    return record.topic().equals(log.settings().name(Topic.OUTCOMES))
            && log.fleetOf(record.key(), record.partition()).isPresent()
        ? Codec.OUTCOME.read(
            log.wire().deserialize(record.topic(), record.headers(), record.value()), SMALL)
        : Optional.empty();
  }

  /** Returns the records that Streams is to see. */
  static List<ConsumerRecord<byte[], byte[]>> pack(
      List<ConsumerRecord<byte[], byte[]>> records,
      Function<ConsumerRecord<byte[], byte[]>, Optional<Outcome>> decoder) {
    List<ConsumerRecord<byte[], byte[]>> carriers = new ArrayList<>();
    for (ConsumerRecord<byte[], byte[]> record : records) {
      Optional<Decoded> decoded =
          decoder.apply(record).map(outcome -> new Decoded(record.offset(), outcome));
      Optional<List<Decoded>> open =
          carriers.subList(Math.max(0, carriers.size() - 1), carriers.size()).stream()
              .filter(last -> Arrays.equals(last.key(), record.key()))
              .map(last -> of(last.headers()))
              .filter(bundle -> !bundle.isEmpty() && bundle.size() < bundle.get(0).longestRow())
              .findFirst();
      if (open.isPresent()
          && decoded
              .filter(next -> next.longestRow() == open.get().get(0).longestRow())
              .isPresent()) {
        open.get().add(decoded.get());
      } else {
        decoded.ifPresent(
            first -> record.headers().add(new OutcomeBundle(new ArrayList<>(List.of(first)))));
        carriers.add(record);
      }
    }
    return carriers;
  }

  /** Empty for a record that has not been decoded. */
  static List<Decoded> of(Headers headers) {
    return headers.lastHeader(KEY) instanceof OutcomeBundle bundle ? bundle.outcomes : List.of();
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
