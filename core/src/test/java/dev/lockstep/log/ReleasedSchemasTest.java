package dev.lockstep.log;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.avro.Schema;
import org.apache.avro.SchemaCompatibility;
import org.apache.avro.SchemaNormalization;
import org.apache.avro.generic.GenericData;
import org.apache.avro.message.BinaryMessageEncoder;
import org.apache.avro.util.RandomData;
import org.junit.jupiter.api.Test;

class ReleasedSchemasTest {
  private static final List<Codec<?>> CODECS =
      List.of(
          Codec.INTENT,
          Codec.COMMAND,
          Codec.OUTCOME,
          Codec.ENTRY,
          Codec.CHANGE,
          Codec.HEARTBEAT,
          Codec.FLEET,
          Codec.SAGA,
          Codec.WORK,
          Codec.REPLY,
          Codec.MIGRATION);

  @Test
  void theNextReleaseHasTodaysSchemasAndNoOthers() throws IOException {
    Path today =
        Files.write(
            Path.of("target/next.jsonl"),
            CODECS.stream().map(Codec::schema).map(SchemaNormalization::toParsingForm).toList());
    assertThat(Files.mismatch(today, Path.of("src/main/resources/released/next.jsonl")))
        .as("a schema has changed; copy %s to src/main/resources/released", today)
        .isEqualTo(-1);
  }

  @Test
  void recordsOfEveryReleaseStillRead() throws IOException {
    for (Schema released : ReleasedSchemas.ALL) {
      Codec<?> codec =
          CODECS.stream()
              .filter(each -> each.schema().getFullName().equals(released.getFullName()))
              .findFirst()
              .orElseThrow();
      assertThat(
              SchemaCompatibility.checkReaderWriterCompatibility(codec.schema(), released)
                  .getResult()
                  .getIncompatibilities())
          .isEmpty();
      BinaryMessageEncoder<Object> encoder =
          new BinaryMessageEncoder<>(GenericData.get(), released);
      for (Object record : new RandomData(released, 20, 1L)) {
        assertThat(codec.decode(encoder.encode(record).array()).getSchema())
            .isEqualTo(codec.schema());
      }
    }
  }
}
