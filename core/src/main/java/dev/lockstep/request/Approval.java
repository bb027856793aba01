package dev.lockstep.request;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_NULL;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import dev.lockstep.input.Refused;
import dev.lockstep.schemas.Approve;
import dev.lockstep.schemas.ApproveIf;
import dev.lockstep.schemas.ApproveWave;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** With {@code to}, it gives a trial its next wave, and does not end it. */
public record Approval(
    @JsonInclude(NON_NULL) @Nullable String ifState,
    @JsonInclude(NON_NULL) @JsonSetter(nulls = Nulls.SET) @Nullable List<String> to) {
  public static final Approval PLAIN = new Approval(null, null);

  Object intent(String id) {
    if (to != null && ifState != null && !ifState.equalsIgnoreCase("trial")) {
      throw Refused.invalid(
          "--to is for a saga that is on trial, so it goes with no other --if-state");
    }
    return to != null
        ? new ApproveWave(id, to)
        : ifState != null ? new ApproveIf(id, ifState) : new Approve(id);
  }
}
