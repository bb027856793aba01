package dev.lockstep.capture;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.Db;
import dev.lockstep.input.Quoting;
import dev.lockstep.wire.Parameter;
import dev.lockstep.wire.Sent;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** Writes parameters as literals that have their values and their types. */
final class Literals {
  /** That of a literal whose type PostgreSQL is to choose. */
  private static final int UNKNOWN = 705;

  private static final byte[] COPY_HEADER =
      "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0".getBytes(ISO_8859_1);

  /** A type that has since been dropped has no name. */
  private final Map<Integer, String> types = new HashMap<>();

  private final IdentityHashMap<Parameter, String> converted = new IdentityHashMap<>();

  /** {@code db} is where the statements have run. Only it can read a binary value. */
  Literals(List<Sent> statements, Db db) throws SQLException {
    Map<Integer, List<Parameter>> byType =
        statements.stream()
            .filter(sent -> sent.fate() != Sent.Fate.FAILED)
            .flatMap(sent -> sent.parameters().stream())
            .filter(parameter -> parameter.type() != 0 && parameter.type() != UNKNOWN)
            .collect(Collectors.groupingBy(Parameter::type));
    for (Map.Entry<Integer, List<Parameter>> each : byType.entrySet()) {
      for (String type :
          db.texts(
              "SELECT pg_catalog.format_type(oid, -1) FROM pg_catalog.pg_type WHERE oid = ?::bigint::oid",
              Integer.toUnsignedLong(each.getKey()))) {
        types.put(each.getKey(), type);
        convert(
            each.getValue().stream()
                .filter(value -> value.binary() && value.bytes() != null)
                .toList(),
            type,
            db);
      }
    }
  }

  private void convert(List<Parameter> values, String type, Db db) throws SQLException {
    if (values.isEmpty()) {
      return;
    }
    ByteArrayOutputStream rows = new ByteArrayOutputStream();
    rows.writeBytes(COPY_HEADER);
    for (Parameter value : values) {
      byte[] bytes = requireNonNull(value.bytes());
      rows.writeBytes(ByteBuffer.allocate(6).putShort((short) 1).putInt(bytes.length).array());
      rows.writeBytes(bytes);
    }
    List<String> texts =
        db.tryOut(
                () -> {
                  db.send(
                      "CREATE TEMPORARY TABLE lockstep_values (place serial, value " + type + ")");
                  db.copyIn(
                      "COPY lockstep_values (value) FROM STDIN (FORMAT binary)",
                      rows.toByteArray());
                  return db.texts(
                      "SELECT pg_catalog.format('%s', value) FROM lockstep_values ORDER BY place");
                })
            .orElse(List.of());
    for (int i = 0; i < texts.size(); i++) {
      converted.put(values.get(i), texts.get(i));
    }
  }

  /** Empty if a binary value cannot be read. */
  Optional<List<String>> of(Sent sent) {
    List<String> literals = new ArrayList<>();
    for (Parameter parameter : sent.parameters()) {
      byte[] bytes = parameter.bytes();
      String text =
          bytes == null
              ? ""
              : parameter.binary() ? converted.get(parameter) : new String(bytes, UTF_8);
      if (text == null) {
        return Optional.empty();
      }
      String type = types.get(parameter.type());
      literals.add((bytes == null ? "NULL" : literal(text)) + (type == null ? "" : "::" + type));
    }
    return Optional.of(literals);
  }

  /** Git may change the line ends of a file, and must not change a value. */
  private static String literal(String text) {
    return text.contains("\r") || text.contains("\n")
        ? Db.literal(text).replace("\r", "\\r").replace("\n", "\\n")
        : Quoting.literal(text);
  }
}
