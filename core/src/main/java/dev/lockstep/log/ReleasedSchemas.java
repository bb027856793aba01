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
 * Every schema that a release has written records with, one to a line. Read when the first older
 * record is met.
 */
public final class ReleasedSchemas {
  static final List<Schema> ALL = read();

  private static final Map<Long, Schema> BY_FINGERPRINT =
      ALL.stream()
          .collect(Collectors.toMap(SchemaNormalization::parsingFingerprint64, schema -> schema));

  private static final int FORMAT_1_LINES = 15;
  private static final Map<String, Set<String>> FORMAT_1_FIELDS =
      ALL.stream()
          .limit(FORMAT_1_LINES)
          .flatMap(ReleasedSchemas::records)
          .collect(
              Collectors.groupingBy(
                  Schema::getName,
                  Collectors.flatMapping(
                      record -> record.getFields().stream().map(Schema.Field::name),
                      Collectors.toSet())));

  private ReleasedSchemas() {}

  /** Whether a field's record was in format 1, and did not have the field then. */
  public static boolean isAfterFormat1(Schema record, Schema.Field field) {
    Set<String> fields = FORMAT_1_FIELDS.get(record.getName());
    return fields != null && !fields.contains(field.name());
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
