package dev.lockstep.document;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_DEFAULT;
import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_NULL;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.IndexBuild;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One node's share of a saga. It was {@code interrupted} if it stopped for another node's error.
 * {@code rows} are those that its backfill has changed.
 */
@RecordBuilder
public record PartReport(
    String name,
    String state,
    CommitMode commit,
    @Nullable String why,
    boolean bystander,
    @JsonInclude(NON_NULL) @Nullable Integer tenants,
    @JsonInclude(NON_NULL) @Nullable Integer tenantsLeftOut,
    @JsonInclude(NON_DEFAULT) int tenantsAhead,
    @JsonInclude(NON_NULL) @Nullable Rehearsal rehearsal,
    @Nullable FailureReport error,
    boolean interrupted,
    @JsonInclude(NON_NULL) @Nullable Long rows,
    @JsonProperty("build") @JsonInclude(NON_NULL) @Nullable Build progress)
    implements PartReportBuilder.With {
  @RecordBuilder
  public record Rehearsal(
      String result,
      @Nullable Long stagingMillis,
      @Nullable Long millis,
      List<Lock> locks,
      List<String> rewritten,
      List<String> reshaped,
      @Nullable FailureReport error)
      implements PartReportRehearsalBuilder.With {}

  public record Lock(String object, String mode) {}

  /** How far an index build, a copy, a backfill or upkeep has come. */
  public record Build(
      String phase,
      @Nullable Integer percent,
      @Nullable Long rows,
      @JsonInclude(NON_NULL) @Nullable Long rowsPerSecond,
      @Nullable Long secondsLeft,
      @JsonInclude(NON_NULL) @Nullable String blocker,
      @JsonInclude(NON_NULL) @Nullable String tenant,
      @JsonInclude(NON_DEFAULT) int tenantNumber,
      @JsonInclude(NON_DEFAULT) int tenants) {
    public static Build of(IndexBuild build) {
      return new Build(
          build.getPhase(),
          build.getPercent(),
          build.getRows(),
          build.getRowsPerSecond(),
          build.getSecondsLeft(),
          build.getBlocker(),
          build.getTenant(),
          build.getTenantNumber(),
          build.getTenants());
    }
  }
}
