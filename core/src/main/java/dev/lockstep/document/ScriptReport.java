package dev.lockstep.document;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_NULL;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.lockstep.schemas.Treatment;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What was submitted: all that an approver reads, with the passwords masked. {@code options} lacks
 * those that have their defaults.
 */
public record ScriptReport(
    @JsonUnwrapped Script script,
    int step,
    @Nullable Script undo,
    @JsonInclude(NON_NULL) @Nullable String undoWarning,
    Map<String, Object> options) {
  public record Script(
      String sql,
      boolean masked,
      @JsonInclude(NON_NULL) @Nullable Integer mayHideCodeAt,
      List<Step> steps,
      int hazardCount,
      List<HazardReport> hazards,
      List<Treated> treatments) {}

  /** The first and the last line of each run of its statements. */
  public record Step(List<List<Integer>> lines) {}

  public record Treated(int line, Treatment treatment) {}
}
