package dev.lockstep.document;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_EMPTY;
import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_NULL;

import com.fasterxml.jackson.annotation.JsonInclude;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What other migration tools have recorded on each member. */
public record ToolHistoriesReport(List<Node> nodes) {
  /**
   * {@code table} and {@code rows} are those of the first table that was asked for. One that has
   * not answered has only a {@code problem}.
   */
  @JsonInclude(NON_NULL)
  @RecordBuilder
  public record Node(
      String name,
      @Nullable String table,
      @Nullable List<Map<String, String>> rows,
      @Nullable Map<String, String> session,
      @Nullable List<Table> tables,
      @JsonInclude(NON_EMPTY) List<Tenants> tenants,
      @Nullable String problem) {}

  /** Tenants whose tables say the same. */
  public record Tenants(List<String> names, List<Table> tables) {}

  /**
   * It is {@code current} if its schema is the first of the search path, and {@code named} if it
   * was asked for. A row lacks its null columns.
   */
  public record Table(
      String schema,
      String name,
      boolean current,
      boolean named,
      @Nullable String problem,
      List<String> columns,
      List<Map<String, String>> rows) {}
}
