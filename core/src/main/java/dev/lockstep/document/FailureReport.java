package dev.lockstep.document;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_NULL;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.lockstep.schemas.Failure;
import io.soabase.recordbuilder.core.RecordBuilder;
import org.jspecify.annotations.Nullable;

/**
 * An error with its place. A server knows the {@code file} only in a group, and then the line is
 * that file's.
 */
@RecordBuilder
public record FailureReport(
    @Nullable String node,
    @Nullable String tenant,
    @Nullable Integer line,
    @Nullable String sqlstate,
    @Prose String message,
    @Nullable String code,
    @Nullable String source,
    @Nullable String detail,
    @Prose @Nullable String hint,
    @Nullable String blocker,
    @JsonInclude(NON_NULL) @Nullable String file)
    implements FailureReportBuilder.With {
  public static @Nullable FailureReport of(@Nullable Failure failure) {
    return failure == null
        ? null
        : FailureReportBuilder.builder()
            .node(failure.getNode())
            .tenant(failure.getTenant())
            .line(failure.getLine())
            .sqlstate(failure.getSqlstate())
            .message(failure.getMessage())
            .code(failure.getReasons().isEmpty() ? null : failure.getReasons().get(0).getCode())
            .source(failure.getSource())
            .detail(failure.getDetail())
            .hint(failure.getHint())
            .blocker(failure.getBlocker())
            .build();
  }
}
