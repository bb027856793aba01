package dev.lockstep.flow;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_NULL;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.lockstep.document.Prose;
import dev.lockstep.document.SagaReport;
import dev.lockstep.tools.MigrationFile;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What {@code migrate} and {@code undo} print as JSON. Each kind of run has the components that it
 * has got to.
 */
@RecordBuilder
@JsonInclude(NON_NULL)
public record MigrateResult(
    String format,
    @Nullable List<String> marked,
    @Prose List<String> warnings,
    @Nullable List<Listed> migrations,
    @Nullable Boolean passed,
    @JsonUnwrapped @Nullable Schema schema,
    @Nullable List<String> deferred,
    @Nullable List<String> skipped,
    @Nullable List<String> leftOut,
    @Nullable Long version,
    @Nullable List<String> applied,
    @Nullable List<String> queued,
    @Nullable List<String> notApplied,
    @Nullable List<String> callbacks,
    @Nullable List<String> rehearsed,
    @Nullable List<String> notRehearsed,
    @JsonUnwrapped @Nullable Obstacle obstacle,
    @Nullable List<String> undone,
    @Nullable List<DownPart> plan,
    @JsonUnwrapped @Nullable Subject subject,
    @Nullable SagaReport saga,
    @Nullable Object error,
    @Nullable String state,
    @Prose @Nullable String summary) {
  public record Listed(
      String name,
      String state,
      MigrationFile.@Nullable Role kind,
      @Nullable String version,
      @Nullable String saga,
      @Nullable Instant time,
      @Prose @Nullable String note) {}

  /** The one that the files run in, if they have one. */
  public record Schema(@Nullable String schema) {}

  /** The file before which a dry run has stopped, if it has. */
  public record Obstacle(@Nullable String stoppedAt, @Nullable String why) {}

  public record DownPart(String name, String file, String sql, boolean steps) {}

  /** The saga to ask about, if there is one. */
  public record Subject(@Nullable String id) {}
}
