package dev.lockstep.events;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.avro.Schema;
import org.apache.avro.SchemaNormalization;
import org.jspecify.annotations.Nullable;

/**
 * Every schema that a release has written records with, one to a line. Read when the first older
 * record is met.
 */
final class ReleasedSchemas {
  static final List<Schema> ALL = read();

  private static final Map<Long, Schema> BY_FINGERPRINT =
      ALL.stream()
          .collect(Collectors.toMap(SchemaNormalization::parsingFingerprint64, schema -> schema));

  private ReleasedSchemas() {}

  static @Nullable Schema find(String name, long fingerprint) {
    Schema schema = BY_FINGERPRINT.get(fingerprint);
    return schema != null && schema.getFullName().equals(name) ? schema : null;
  }

  private static List<Schema> read() {
    try (InputStream in =
        requireNonNull(ReleasedSchemas.class.getResourceAsStream("/released/schemas.jsonl"))) {
      return new String(in.readAllBytes(), UTF_8)
          .lines()
          .map(line -> new Schema.Parser().parse(line))
          .toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
