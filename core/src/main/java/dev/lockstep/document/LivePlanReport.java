package dev.lockstep.document;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_NULL;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.lockstep.schemas.Way;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What some scripts would do to a fleet as it is now. They are {@code refused} if any statement has
 * an obstacle.
 *
 * @param silent the members that have not answered, and why
 */
public record LivePlanReport(boolean refused, List<Script> scripts, List<FailureReport> silent) {
  /** {@code lockTable} is absent unless it runs in tenants. */
  public record Script(
      String name, List<Entry> statements, @JsonInclude(NON_NULL) @Nullable LockTable lockTable) {}

  /**
   * A statement, where its table is largest.
   *
   * @param bytes of the table with its indexes
   * @param rowsChanged those that it would update or delete, if that is known
   * @param way the heaviest on any node
   * @param disk the most that any node needs
   */
  @RecordBuilder
  public record Entry(
      int step,
      int line,
      String sql,
      @Nullable String table,
      @Nullable String node,
      @Nullable String tenant,
      long bytes,
      long rows,
      @Nullable Long rowsChanged,
      @Nullable String lock,
      Way way,
      long disk,
      List<Obstacle> obstacles)
      implements LivePlanReportEntryBuilder.With {}

  public record Obstacle(
      List<String> nodes,
      @Nullable String tenant,
      @Prose String message,
      @Prose @Nullable String hint) {}

  /** Of the step and the instance where the most of it is needed. */
  public record LockTable(List<String> nodes, long locks, long room, boolean fits) {}
}
