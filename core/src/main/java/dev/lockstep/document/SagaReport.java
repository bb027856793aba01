package dev.lockstep.document;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_DEFAULT;
import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_EMPTY;
import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_NULL;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import dev.lockstep.schemas.Phase;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A saga. The last step of a chain speaks for all of it, and shows the nodes of the step that it
 * has reached. Only the answer to a submit has {@code repeated} and {@code ignored}.
 */
@RecordBuilder
public record SagaReport(
    @JsonProperty(required = true) String id,
    String fleet,
    @JsonProperty(required = true) Phase state,
    @Nullable Long version,
    List<PartReport> nodes,
    @Nullable FailureReport error,
    @Prose List<String> warnings,
    List<String> reshaped,
    @Prose String summary,
    int round,
    @Nullable FailureReport lastFailure,
    @JsonInclude(NON_EMPTY) List<Step> steps,
    @JsonInclude(NON_EMPTY) List<String> canary,
    @JsonInclude(NON_NULL) @Nullable WaveReport wave,
    @JsonInclude(NON_EMPTY) List<FaultReport> failed,
    @JsonInclude(NON_DEFAULT) int tenantBatch,
    @JsonInclude(NON_NULL) @Nullable Boolean hasUndo,
    @Nullable String sender,
    boolean cancelled,
    @Nullable String submittedBy,
    @Nullable String approvedBy,
    @Nullable String cancelledBy,
    boolean secondApprover,
    @Nullable String partOf,
    @Nullable String migration,
    @JsonInclude(NON_NULL) @Nullable History history,
    boolean online,
    @JsonInclude(NON_NULL) @Nullable Backfill backfill,
    boolean urgent,
    boolean perTenant,
    @Nullable String waitingFor,
    boolean inUpkeep,
    boolean upkeepCancelled,
    boolean recovered,
    boolean awaitsApproval,
    boolean dryRun,
    @Nullable Instant at,
    @Nullable Instant submittedAt,
    @Nullable Instant startedAt,
    @Nullable Instant endedAt,
    @JsonInclude(NON_NULL) @Nullable Long millis,
    long revision,
    @Nullable String behind,
    long followers,
    @JsonInclude(NON_NULL) @Nullable Boolean repeated,
    @JsonInclude(NON_EMPTY) List<String> ignored)
    implements SagaReportBuilder.With {
  /** How the backfill of the step that it has reached stands. */
  public enum Backfill {
    WAITING,
    REHEARSING,
    RUNNING,
    PAUSING,
    PAUSED,
    STOPPED,
    DONE
  }

  /**
   * The one that its migration belongs to. {@code group} has the files, if it applies several.
   * {@code command} sends it again.
   */
  public record History(
      @Nullable String name,
      boolean shared,
      boolean undo,
      @Prose String command,
      List<GroupFile> group) {}

  /** It begins at a line of the group's script, or at 0 if that is not known. */
  public record GroupFile(String name, int line) {}

  public record Step(String id, Phase state, @Nullable Long version) {}

  /** {@code counts} are of all the fleet's sagas, by state. */
  public record Page(List<SagaReport> sagas, long count, Map<String, Long> counts) {}

  public boolean hasEnded() {
    return state == Phase.COMMITTED || state == Phase.ABORTED || state == Phase.REHEARSED;
  }

  public boolean isOnTrial() {
    return state == Phase.TRIAL;
  }

  /** Whether it, or a step before it, may be at a long task, or is held up. */
  public boolean isAtWork() {
    return lastFailure != null
        || Stream.concat(Stream.of(state), steps.stream().map(Step::state))
            .anyMatch(
                each ->
                    each == Phase.STAGING
                        || each == Phase.COMPENSATING
                        || each == Phase.COMMITTING
                        || (each == Phase.PREPARING && tenantBatch > 0));
  }

  /** Whether it, or a step before it, is held or on trial. */
  public boolean waitsForPerson() {
    return Stream.concat(Stream.of(state), steps.stream().map(Step::state))
        .anyMatch(each -> each == Phase.HELD || each == Phase.TRIAL);
  }

  /** With another place for each of its errors. */
  public SagaReport relocated(UnaryOperator<FailureReport> place) {
    UnaryOperator<@Nullable FailureReport> ifAny =
        failure -> failure == null ? null : place.apply(failure);
    return withError(ifAny.apply(error))
        .withLastFailure(ifAny.apply(lastFailure))
        .withFailed(failed.stream().map(fault -> fault.reworded(place)).toList())
        .withWave(
            wave == null
                ? null
                : new WaveReport(
                    wave.number(),
                    wave.nodes(),
                    wave.tenants(),
                    wave.share(),
                    wave.tenantsAhead(),
                    ifAny.apply(wave.error())))
        .withNodes(nodes.stream().map(node -> node.withError(ifAny.apply(node.error()))).toList());
  }

  public SagaReport warning(Stream<String> more) {
    return withWarnings(Stream.concat(warnings.stream(), more).toList());
  }
}
