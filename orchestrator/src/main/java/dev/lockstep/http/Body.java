package dev.lockstep.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.query.Reports;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A request's JSON object. A null counts as absent. A field that nobody reads is refused: ignoring
 * an option could do harm.
 */
final class Body {
  private static final JsonMapper JSON =
      JsonMapper.builder()
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
          .build();

  private final ObjectNode unread;

  private Body(JsonNode object) {
    if (!(object instanceof ObjectNode fields)) {
      throw notAnObject();
    }
    unread = fields;
  }

  static Body parse(byte[] bytes) {
    try {
      return new Body(bytes.length == 0 ? Reports.object() : JSON.readTree(bytes));
    } catch (IOException e) {
      // The parser's message would quote the body, and with it perhaps a password.
      throw notAnObject();
    }
  }

  String required(String name) {
    return text(name)
        .orElseThrow(
            () ->
                new Denied(400, "the body must be a JSON object with the field \"" + name + "\""));
  }

  Optional<String> text(String name) {
    return take(name).map(value -> text(name, value));
  }

  List<String> texts(String name) {
    return elements(name).map(value -> text(name, value)).toList();
  }

  List<Body> objects(String name) {
    return elements(name).map(Body::new).toList();
  }

  boolean flag(String name) {
    JsonNode value = take(name).orElse(null);
    if (value != null && !value.isBoolean()) {
      throw new Denied(400, "\"" + name + "\" must be true or false");
    }
    return value != null && value.booleanValue();
  }

  Optional<Long> number(String name) {
    return take(name)
        .map(
            value -> {
              if (!value.isIntegralNumber() || !value.canConvertToLong()) {
                throw new Denied(400, "\"" + name + "\" must be a whole number");
              }
              return value.longValue();
            });
  }

  Optional<Long> millis(String name) {
    return text(name).map(text -> Call.duration(name, text).toMillis());
  }

  /** Call it when every known field has been read. */
  void end() {
    unread.properties().stream()
        .filter(field -> !field.getValue().isNull())
        .findFirst()
        .ifPresent(
            field -> {
              throw new Denied(400, "unknown field \"" + field.getKey() + "\"");
            });
  }

  private Stream<JsonNode> elements(String name) {
    JsonNode value = take(name).orElse(JSON.createArrayNode());
    if (!value.isArray()) {
      throw new Denied(400, "\"" + name + "\" must be an array");
    }
    return value.valueStream();
  }

  private Optional<JsonNode> take(String name) {
    return Optional.ofNullable(unread.remove(name)).filter(value -> !value.isNull());
  }

  private static String text(String name, JsonNode value) {
    if (!value.isTextual() || !UTF_8.newEncoder().canEncode(value.textValue())) {
      throw new Denied(400, "\"" + name + "\" must be a string of valid Unicode");
    }
    return value.textValue();
  }

  private static Denied notAnObject() {
    return new Denied(400, "the body must be a JSON object in UTF-8");
  }
}
