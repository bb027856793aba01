package dev.lockstep.replay;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_NULL;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import org.jspecify.annotations.Nullable;

/** A fleet's whole journal, fed through the deciders again up to the first difference. */
public record JournalCheck(
    String fleet,
    boolean matches,
    @JsonInclude(NON_NULL) @Nullable Found difference,
    boolean decidedAnew,
    long olderInputs,
    long inputs,
    long sagas) {
  public record Found(@JsonUnwrapped Difference what, @JsonUnwrapped ReplayReport.Input at) {}
}
