package dev.lockstep.replay;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_NULL;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.schemas.Phase;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.SagaView;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A saga's inputs, fed through the deciders again. It ends with a {@code difference}, with the
 * state {@code after} an input, or with the {@code cause} of the saga's end.
 */
@RecordBuilder
public record ReplayReport(
    String id,
    String fleet,
    int inputs,
    boolean matches,
    boolean decidedAnew,
    long olderInputs,
    List<Step> timeline,
    @JsonInclude(NON_NULL) @Nullable Difference difference,
    @JsonUnwrapped @Nullable Course course,
    @JsonInclude(NON_NULL) @Nullable String cause,
    @JsonInclude(NON_NULL) @Nullable Integer until,
    @JsonInclude(NON_NULL) @Nullable After after,
    @JsonInclude(NON_NULL) @Nullable String script,
    @JsonInclude(NON_NULL) @Nullable Waiting unjournalled)
    implements ReplayReportBuilder.With {
  /** What has come to the deciders. */
  public record Input(
      Instant time,
      @JsonInclude(NON_NULL) @Nullable String user,
      @Nullable String node,
      String event,
      @Nullable String sender) {}

  /** One that differs from the record has no decision. */
  public record Step(
      int n,
      @JsonUnwrapped Input input,
      @JsonInclude(NON_NULL) @Nullable String decision,
      @JsonInclude(NON_NULL) @Nullable String why) {}

  public record Course(@Nullable Phase state, List<Lanes.Round> rounds, List<Lanes.Lane> lanes) {}

  /** Inputs that the journal lacks, and the first on which the deciders fail. */
  public record Waiting(int inputs, @JsonInclude(NON_NULL) @Nullable String crash) {}

  /** The stored records, as an export shows them. */
  public record After(@JsonIgnore FleetView view, @JsonIgnore @Nullable SagaView own) {
    @JsonProperty
    @Nullable JsonNode saga() {
      return own == null ? null : AvroJson.write(own.snapshot());
    }

    @JsonProperty
    @Nullable JsonNode fleet() {
      return view.exists() ? AvroJson.write(view.snapshot()) : null;
    }
  }
}
