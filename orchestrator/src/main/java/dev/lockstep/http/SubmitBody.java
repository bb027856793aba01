package dev.lockstep.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.lockstep.events.Codec;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Submit;
import java.io.IOException;
import java.util.Map;
import java.util.UUID;

/** Reads the body of a submit. An unknown field is refused: ignoring an option could do harm. */
final class SubmitBody {
  private static final JsonMapper JSON =
      JsonMapper.builder()
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
          .build();

  private SubmitBody() {}

  static Submit read(byte[] bytes) {
    Options options = Codec.defaultOptions();
    Submit submit = new Submit(UUID.randomUUID().toString(), "", options, false, null, null);
    JsonNode body = parse(bytes);
    for (Map.Entry<String, JsonNode> field : body.properties()) {
      if (field.getValue().isNull()) {
        continue;
      }
      switch (field.getKey()) {
        case "sql" -> submit.setSql(text(field));
        case "id" -> submit.setId(text(field));
        case "after" -> submit.setAfter(text(field));
        case "resume" -> submit.setResume(text(field));
        case "steps" -> submit.setSteps(flag(field));
        case "commit" -> options.setCommit(mode(text(field)));
        case "lockTimeout" -> options.setLockTimeout(millis(field));
        case "lockBudget" -> options.setLockBudget(millis(field));
        case "retryFor" -> options.setRetryFor(millis(field));
        case "statementTimeout" -> options.setStatementTimeout(millis(field));
        default -> throw new Refused(400, "unknown field \"" + field.getKey() + "\"");
      }
    }
    return submit;
  }

  private static JsonNode parse(byte[] bytes) {
    String expected =
        "the body must be a JSON object in UTF-8, like {\"sql\": \"CREATE TABLE t ()\"}";
    try {
      JsonNode body = JSON.readTree(bytes);
      if (!body.hasNonNull("sql")) {
        throw new Refused(400, expected);
      }
      return body;
    } catch (IOException e) {
      // The parser's message would quote the body, and with it perhaps a password.
      throw new Refused(400, expected);
    }
  }

  private static String text(Map.Entry<String, JsonNode> field) {
    if (!field.getValue().isTextual()
        || !UTF_8.newEncoder().canEncode(field.getValue().textValue())) {
      throw new Refused(400, "\"" + field.getKey() + "\" must be a string of valid Unicode");
    }
    return field.getValue().textValue();
  }

  private static boolean flag(Map.Entry<String, JsonNode> field) {
    if (!field.getValue().isBoolean()) {
      throw new Refused(400, "\"" + field.getKey() + "\" must be true or false");
    }
    return field.getValue().booleanValue();
  }

  private static long millis(Map.Entry<String, JsonNode> field) {
    return Routes.duration(field.getKey(), text(field)).toMillis();
  }

  private static CommitMode mode(String word) {
    return Routes.constant(CommitMode.values(), "commit", word);
  }
}
