package dev.lockstep.document;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_EMPTY;
import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_NULL;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import dev.lockstep.schemas.Objection;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Why a request or a command was not done. {@code id} is the saga to ask about, and {@code leftOut}
 * the nodes that are no members.
 */
@RecordBuilder
public record ErrorReport(
    @JsonProperty(required = true) Detail error,
    @JsonInclude(NON_NULL) @Nullable String id,
    @JsonInclude(NON_EMPTY) List<String> leftOut)
    implements ErrorReportBuilder.With {
  public record Detail(
      @JsonProperty(required = true) @Prose String message,
      @Nullable Integer line,
      @JsonInclude(NON_NULL) @Nullable String tenant) {}

  /** The HTTP status that it is sent with. */
  public static int status(Objection objection) {
    return switch (objection) {
      case INVALID -> 400;
      case UNKNOWN -> 404;
      case CONFLICT -> 409;
      case TOO_LARGE -> 413;
      case BUSY -> 429;
    };
  }

  public ErrorReport(String message, @Nullable Integer line) {
    this(new Detail(message, line, null), null, List.of());
  }
}
