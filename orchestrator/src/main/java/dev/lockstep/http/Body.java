package dev.lockstep.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.databind.cfg.CoercionAction;
import com.fasterxml.jackson.databind.cfg.CoercionInputShape;
import com.fasterxml.jackson.databind.exc.MismatchedInputException;
import com.fasterxml.jackson.databind.exc.UnrecognizedPropertyException;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.type.LogicalType;
import dev.lockstep.document.Json;
import dev.lockstep.input.Fields;
import dev.lockstep.input.Refused;
import java.io.IOException;
import java.util.stream.Stream;

/**
 * Binds a request's JSON object to its record. A null counts as absent. An unknown field is
 * refused: ignoring an option could do harm.
 */
final class Body {
  private static final JsonMapper JSON =
      Json.builder()
          .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
          .disable(MapperFeature.ALLOW_COERCION_OF_SCALARS)
          .disable(DeserializationFeature.ACCEPT_FLOAT_AS_INT)
          .withCoercionConfig(
              LogicalType.Textual,
              texts ->
                  Stream.of(
                          CoercionInputShape.Integer,
                          CoercionInputShape.Float,
                          CoercionInputShape.Boolean)
                      .forEach(shape -> texts.setCoercion(shape, CoercionAction.Fail)))
          .build();

  private Body() {}

  /** No message quotes the body, which may hold a password. */
  static <T> T bind(byte[] bytes, Class<T> type) {
    JsonNode tree;
    try {
      tree = bytes.length == 0 ? JSON.createObjectNode() : JSON.readTree(bytes);
    } catch (IOException e) {
      throw notAnObject();
    }
    if (!tree.isObject()) {
      throw notAnObject();
    }
    check("", tree);
    try {
      return JSON.treeToValue(tree, type);
    } catch (UnrecognizedPropertyException e) {
      throw Fields.unknown(e.getPropertyName());
    } catch (JsonMappingException e) {
      throw mismatch(tree, e);
    } catch (JsonProcessingException e) {
      throw notAnObject();
    }
  }

  /** Takes out the fields that are null. */
  private static void check(String field, JsonNode value) {
    if (value.isNull() || (value.isTextual() && !UTF_8.newEncoder().canEncode(value.textValue()))) {
      throw mustBe(field, String.class);
    }
    if (value instanceof ObjectNode object) {
      object.removeNulls().properties().forEach(each -> check(each.getKey(), each.getValue()));
    } else {
      value.forEach(element -> check(field, element));
    }
  }

  private static Refused mismatch(JsonNode tree, JsonMappingException error) {
    String field = "";
    JsonNode given = tree;
    for (JsonMappingException.Reference step : error.getPath()) {
      field = requireNonNullElse(step.getFieldName(), field);
      given = step.getFieldName() == null ? given.path(step.getIndex()) : given.path(field);
    }
    return given.isMissingNode()
        ? Fields.missing(field)
        : mustBe(
            field,
            error instanceof MismatchedInputException mismatch
                ? mismatch.getTargetType()
                : Long.class);
  }

  private static Refused mustBe(String field, Class<?> type) {
    return type.isRecord() ? notAnObject() : Fields.mustBe(field, type);
  }

  private static Refused notAnObject() {
    return Refused.invalid("the body must be a JSON object in UTF-8");
  }
}
