package dev.lockstep.document;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_NULL;

import com.fasterxml.jackson.annotation.JsonInclude;
import io.soabase.recordbuilder.core.RecordBuilder;
import org.jspecify.annotations.Nullable;

/** What a statement may do to the application. It is {@code online} if that option removes it. */
@RecordBuilder
public record HazardReport(
    @JsonInclude(NON_NULL) @Nullable String file,
    String type,
    int line,
    String message,
    String safer,
    boolean allowed,
    @Nullable String table,
    @Nullable String lock,
    @Nullable String work,
    boolean online)
    implements HazardReportBuilder.With {}
