package dev.lockstep.document;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.EnumNamingStrategies;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.databind.deser.std.FromStringDeserializer;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.module.SimpleModule;
import com.fasterxml.jackson.databind.ser.std.ToStringSerializer;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.util.List;

/**
 * Documents as JSON. An enum is its word, and a list that is absent is empty. A newer server's
 * further fields are passed over.
 */
public final class Json {
  private static final JsonMapper MAPPER =
      builder().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES).build();

  private Json() {}

  public static JsonMapper.Builder builder() {
    return JsonMapper.builder()
        .enumNamingStrategy(EnumNamingStrategies.KEBAB_CASE)
        .disable(MapperFeature.AUTO_DETECT_IS_GETTERS)
        .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
        .withConfigOverride(
            List.class, list -> list.setSetterInfo(JsonSetter.Value.forValueNulls(Nulls.AS_EMPTY)))
        .addModule(
            new SimpleModule()
                .addSerializer(Instant.class, ToStringSerializer.instance)
                .addDeserializer(Instant.class, new Times()));
  }

  public static byte[] bytes(Object document) {
    return text(document, Commands.AS_WRITTEN, false).getBytes(UTF_8);
  }

  public static String text(Object document, Commands commands, boolean indented) {
    try {
      return (indented ? MAPPER.writerWithDefaultPrettyPrinter() : MAPPER.writer())
          .withAttribute(Commands.class, commands)
          .writeValueAsString(document);
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static JsonNode tree(Object document) {
    return MAPPER.valueToTree(document);
  }

  /** Does beforehand most of what a first reading of this type would do. */
  public static void prepareToRead(Class<?> type) {
    var unused = MAPPER.readerFor(type);
  }

  public static <T> T read(InputStream in, Class<T> type) throws IOException {
    return MAPPER.readValue(in, type);
  }

  /** For what Lockstep itself has stored. */
  public static <T> T read(byte[] stored, Class<T> type) {
    try {
      return MAPPER.readValue(stored, type);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static final class Times extends FromStringDeserializer<Instant> {
    Times() {
      super(Instant.class);
    }

    @Override
    protected Instant _deserialize(String text, DeserializationContext context) {
      return Instant.parse(text);
    }
  }
}
