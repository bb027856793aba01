package dev.lockstep.stream;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Dismissed;
import dev.lockstep.schemas.Outcome;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.Test;

class OutcomeBundleTest {
  @Test
  void bundlesOnlyNeighboursOfOneFleetThatMayBeAndLosesNone() {
    List<String> rows = List.of("a+", "a+", "a+", "b+", "b-", "b+", "b+", "a-", "a+");
    List<ConsumerRecord<byte[], byte[]>> records =
        IntStream.range(0, rows.size())
            .mapToObj(
                i ->
                    new ConsumerRecord<>(
                        "outcomes", 0, i, rows.get(i).substring(0, 1).getBytes(UTF_8), new byte[0]))
            .toList();
    assertThat(
            OutcomeBundle.pack(
                records,
                record ->
                    Optional.of(
                        new Outcome(
                            "n",
                            rows.get((int) record.offset()).endsWith("+")
                                ? new Committed()
                                : new Dismissed(),
                            0L,
                            -1L))))
        .extracting(
            carrier ->
                carrier.offset()
                    + ":"
                    + OutcomeBundle.of(carrier.headers()).stream()
                        .map(OutcomeBundle.Decoded::offset)
                        .toList())
        .containsExactly("0:[0, 1, 2]", "3:[3]", "4:[4]", "5:[5, 6]", "7:[7]", "8:[8]");
  }
}
