package dev.lockstep.replay;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.log.ReleasedSchemas;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.avro.Schema;
import org.apache.avro.generic.IndexedRecord;
import org.apache.avro.specific.SpecificData;
import org.apache.avro.specific.SpecificRecordBase;
import org.jspecify.annotations.Nullable;

/**
 * Events as JSON that a person can read and edit. Avro's own JSON wraps every union, and cannot
 * read an older record without its schema; here a record in a union names its {@code type}, a field
 * that is absent has its default, and one that only earlier releases had is passed over.
 */
final class AvroJson {
  private static final JsonNodeFactory NODES = JsonNodeFactory.instance;
  private static final String TYPE = "type";

  private AvroJson() {}

  static ObjectNode write(IndexedRecord record) {
    return (ObjectNode) write(record.getSchema(), record);
  }

  static ObjectNode writeWithType(Object record) {
    return NODES
        .objectNode()
        .put(TYPE, record.getClass().getSimpleName())
        .setAll(write((IndexedRecord) record));
  }

  static <T extends SpecificRecordBase> T read(Class<T> type, JsonNode json, String where) {
    return type.cast(requireNonNull(read(SpecificData.get().getSchema(type), json, where)));
  }

  private static JsonNode write(Schema schema, @Nullable Object value) {
    if (value == null) {
      return NODES.nullNode();
    }
    return switch (schema.getType()) {
      case RECORD -> {
        ObjectNode object = NODES.objectNode();
        schema
            .getFields()
            .forEach(
                field ->
                    object.set(
                        field.name(),
                        write(field.schema(), ((IndexedRecord) value).get(field.pos()))));
        yield object;
      }
      case UNION ->
          branches(schema).size() == 1
              ? write(branches(schema).get(0), value)
              : writeWithType(value);
      case ARRAY ->
          NODES
              .arrayNode()
              .addAll(
                  ((List<?>) value)
                      .stream().map(element -> write(schema.getElementType(), element)).toList());
      case MAP -> {
        ObjectNode object = NODES.objectNode();
        ((Map<?, ?>) value)
            .forEach(
                (key, element) ->
                    object.set(key.toString(), write(schema.getValueType(), element)));
        yield object;
      }
      case INT, LONG -> NODES.numberNode(((Number) value).longValue());
      case BOOLEAN -> NODES.booleanNode((Boolean) value);
      // Bytes are the scripts from a ledger, which no decider reads and no export may show.
      case BYTES -> NODES.nullNode();
      default -> NODES.textNode(value.toString());
    };
  }

  private static @Nullable Object read(Schema schema, JsonNode json, String where) {
    if (json.isNull() && schema.isNullable()) {
      return null;
    }
    Object value =
        switch (schema.getType()) {
          case RECORD -> json.isObject() ? record(schema, json, where) : null;
          case UNION ->
              branches(schema).stream()
                  .filter(
                      branch ->
                          branches(schema).size() == 1
                              || branch.getName().equals(json.path(TYPE).asText()))
                  .findFirst()
                  .map(branch -> read(branch, json, where))
                  .orElse(null);
          case ARRAY ->
              json.isArray()
                  ? IntStream.range(0, json.size())
                      .mapToObj(i -> read(schema.getElementType(), json.path(i), where + "/" + i))
                      .collect(Collectors.toCollection(ArrayList::new))
                  : null;
          case MAP ->
              json.isObject()
                  ? json.propertyStream()
                      .collect(
                          Collectors.toMap(
                              Map.Entry::getKey,
                              entry ->
                                  requireNonNull(
                                      read(schema.getValueType(), entry.getValue(), where))))
                  : null;
          case ENUM ->
              schema.hasEnumSymbol(json.asText())
                  ? SpecificData.get().createEnum(json.asText(), schema)
                  : null;
          case INT -> json.isIntegralNumber() && json.canConvertToInt() ? json.intValue() : null;
          case LONG -> json.isIntegralNumber() && json.canConvertToLong() ? json.longValue() : null;
          case BOOLEAN -> json.isBoolean() ? json.booleanValue() : null;
          default -> json.textValue();
        };
    if (value == null) {
      throw new Problem(where + " is missing, or is not what an export holds there");
    }
    return value;
  }

  private static Object record(Schema schema, JsonNode json, String where) {
    json.propertyStream()
        .map(Map.Entry::getKey)
        .filter(
            name ->
                schema.getField(name) == null
                    && !name.equals(TYPE)
                    && !ReleasedSchemas.hasField(schema, name))
        .findFirst()
        .ifPresent(
            name -> {
              throw new Problem(
                  where
                      + " has the unknown field "
                      + Texts.clip(name, 50)
                      + "; a newer Lockstep may have written it");
            });
    IndexedRecord record = (IndexedRecord) SpecificData.get().newRecord(null, schema);
    for (Schema.Field field : schema.getFields()) {
      JsonNode given =
          json.has(field.name()) || !field.hasDefaultValue()
              ? json.path(field.name())
              : write(field.schema(), SpecificData.get().getDefaultValue(field));
      record.put(field.pos(), read(field.schema(), given, where + "/" + field.name()));
    }
    return record;
  }

  private static List<Schema> branches(Schema union) {
    return union.getTypes().stream()
        .filter(branch -> branch.getType() != Schema.Type.NULL)
        .toList();
  }
}
