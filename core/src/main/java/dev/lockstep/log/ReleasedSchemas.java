package dev.lockstep.log;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.avro.Schema;
import org.apache.avro.SchemaNormalization;
import org.jspecify.annotations.Nullable;

/**
 * The schemas that releases have written records with, one to a line. They are read when the first
 * older record is met.
 */
public final class ReleasedSchemas {
  /** The last has today's schemas, and is rewritten until they are released. */
  static final List<String> FILES = List.of("format-1.jsonl", "format-2.jsonl", "next.jsonl");

  static final List<Schema> ALL = FILES.stream().flatMap(ReleasedSchemas::read).toList();

  private static final Map<Long, Schema> BY_FINGERPRINT =
      ALL.stream()
          .collect(
              Collectors.toMap(
                  SchemaNormalization::parsingFingerprint64, schema -> schema, (one, same) -> one));

  private static final Set<String> FIELDS =
      ALL.stream()
          .flatMap(ReleasedSchemas::records)
          .flatMap(
              record ->
                  record.getFields().stream().map(field -> record.getName() + "." + field.name()))
          .collect(Collectors.toSet());

  private ReleasedSchemas() {}

  /** Whether some release has given a record of that name this field. */
  public static boolean hasField(Schema record, String field) {
    return FIELDS.contains(record.getName() + "." + field);
  }

  private static Stream<Schema> records(Schema schema) {
    return switch (schema.getType()) {
      case RECORD ->
          Stream.concat(
              Stream.of(schema),
              schema.getFields().stream().flatMap(field -> records(field.schema())));
      case UNION -> schema.getTypes().stream().flatMap(ReleasedSchemas::records);
      case ARRAY -> records(schema.getElementType());
      case MAP -> records(schema.getValueType());
      default -> Stream.of();
    };
  }

  static boolean has(long fingerprint) {
    return BY_FINGERPRINT.containsKey(fingerprint);
  }

  static @Nullable Schema find(String name, long fingerprint) {
    Schema schema = BY_FINGERPRINT.get(fingerprint);
    return schema != null && schema.getFullName().equals(name) ? schema : null;
  }

  private static Stream<Schema> read(String file) {
    try (InputStream in =
        requireNonNull(ReleasedSchemas.class.getResourceAsStream("/released/" + file))) {
      return new String(in.readAllBytes(), UTF_8)
          .lines()
          .map(line -> new Schema.Parser().parse(line));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
