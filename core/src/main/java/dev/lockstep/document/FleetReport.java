package dev.lockstep.document;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_NULL;

import com.fasterxml.jackson.annotation.JsonInclude;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A fleet with its nodes. {@code tenants} is their pattern. */
public record FleetReport(
    long version,
    @Nullable String tenants,
    boolean secondApprover,
    List<NodeReport> nodes,
    @JsonInclude(NON_NULL) @Nullable String discoveryProblem,
    List<FindingReport> findings) {
  /** A fleet among the others. {@code states} counts its nodes. */
  public record Summary(String name, long version, int nodes, Map<String, Long> states) {}

  /** The version that every member has, and the trial that an application can meet. */
  public record Version(long version, @JsonInclude(NON_NULL) @Nullable Trial trial) {}

  public record Trial(
      String id, long version, List<String> nodes, List<String> reshaped, WaveReport wave) {}

  /** A number that grows with every input of the fleet. */
  public record Revision(long revision, boolean exists) {}

  public record Changes(long version, List<Change> changes) {}

  public record Change(
      String fleet,
      long version,
      String id,
      @Nullable Instant startedAt,
      List<String> reshaped,
      @Prose List<String> warnings) {}
}
