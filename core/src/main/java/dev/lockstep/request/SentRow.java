package dev.lockstep.request;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.lockstep.schemas.HistoryTool;
import dev.lockstep.schemas.ToolRow;
import org.jspecify.annotations.Nullable;

/** The fields of a {@link ToolRow}, as a request has them. One that is absent is empty. */
public record SentRow(
    @JsonProperty(required = true) HistoryTool tool,
    @Nullable String schema,
    @JsonProperty(required = true) String table,
    @Nullable String version,
    @Nullable String description,
    @Nullable String script,
    @Nullable String checksum,
    @Nullable String previous) {
  public static SentRow of(ToolRow row) {
    return new SentRow(
        row.getTool(),
        row.getTableSchema(),
        row.getTable(),
        row.getVersion(),
        row.getDescription(),
        row.getScript(),
        row.getChecksum(),
        row.getPrevious());
  }

  ToolRow row() {
    return new ToolRow(
        tool,
        text(schema),
        table,
        text(version),
        text(description),
        text(script),
        text(checksum),
        text(previous));
  }

  private static String text(@Nullable String given) {
    return requireNonNullElse(given, "");
  }
}
