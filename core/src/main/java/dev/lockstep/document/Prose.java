package dev.lockstep.document;

import com.fasterxml.jackson.annotation.JacksonAnnotationsInside;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.JsonSerializer;
import com.fasterxml.jackson.databind.SerializerProvider;
import com.fasterxml.jackson.databind.annotation.JsonSerialize;
import java.io.IOException;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import java.util.List;

/**
 * Marks a text or a list of texts as words for people, whose {@link Commands} are completed. A
 * script or a name never is.
 */
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.FIELD, ElementType.METHOD})
@JacksonAnnotationsInside
@JsonSerialize(using = Prose.Writer.class)
public @interface Prose {
  /** Jackson makes it. */
  final class Writer extends JsonSerializer<Object> {
    public Writer() {}

    @Override
    public void serialize(Object words, JsonGenerator json, SerializerProvider context)
        throws IOException {
      if (words instanceof List<?> several) {
        json.writeStartArray();
        for (Object each : several) {
          serialize(each, json, context);
        }
        json.writeEndArray();
      } else {
        json.writeString(
            context.getAttribute(Commands.class) instanceof Commands commands
                ? commands.complete(words.toString())
                : words.toString());
      }
    }
  }
}
