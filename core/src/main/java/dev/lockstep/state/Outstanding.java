package dev.lockstep.state;

import dev.lockstep.schemas.Debt;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Intake;
import dev.lockstep.schemas.Join;
import dev.lockstep.schemas.TenantRequest;
import dev.lockstep.schemas.Trace;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * An order that a node has to answer, and how it has fared. A node's joining, its trial marker, a
 * join window, a debt and a request about tenants each have one, and store it in fields of their
 * own.
 *
 * @param call what the answer repeats
 * @param dueAt when it may be sent again
 */
public record Outstanding(long call, int failures, long dueAt, @Nullable Failure failure) {
  /** What a stored record has for a call, a version or an OID that it lacks. */
  public static final long UNSET = -1;

  public static final Outstanding NONE = new Outstanding(UNSET, 0, 0, null);

  public boolean isOut() {
    return call != UNSET;
  }

  public boolean isAnsweredBy(long answer) {
    return isOut() && answer == call;
  }

  public Outstanding sent(long as) {
    return new Outstanding(as, failures, dueAt, failure);
  }

  /** Its answer has come, or will not. It may be sent again at once. */
  public Outstanding withdrawn() {
    return new Outstanding(UNSET, failures, 0, failure);
  }

  public Outstanding failed(Failure why, long now, Duration longestPause) {
    return new Outstanding(UNSET, failures + 1, now + Decision.pause(failures, longestPause), why);
  }

  public static Outstanding of(Join join) {
    return new Outstanding(join.getCall(), join.getAttempts(), join.getDueAt(), join.getFailure());
  }

  public static Outstanding of(Trace marker) {
    return new Outstanding(
        marker.getCall(), marker.getAttempts(), marker.getDueAt(), marker.getFailure());
  }

  public static Outstanding of(Intake window) {
    return NONE.sent(window.getCall());
  }

  /** Its answer names the saga. */
  public static Outstanding of(Debt debt) {
    return new Outstanding(
        debt.getSent() ? debt.getSaga() : UNSET,
        debt.getAttempts(),
        debt.getDueAt(),
        debt.getFailure());
  }

  /** Only the epoch that was told can answer. */
  public static Outstanding of(TenantRequest request) {
    return NONE.sent(request.getSentTo());
  }

  public Join.Builder in(Join join) {
    return Join.newBuilder(join)
        .setCall(call)
        .setAttempts(failures)
        .setDueAt(dueAt)
        .setFailure(failure);
  }

  /** With no comparison under way. */
  public Trace.Builder in(Trace marker) {
    return Trace.newBuilder(marker)
        .setAfter(null)
        .setAsked(Map.of())
        .setCall(call)
        .setAttempts(failures)
        .setDueAt(dueAt)
        .setFailure(failure);
  }

  public Debt in(Debt debt) {
    return new Debt(debt.getSaga(), debt.getReindexed(), isOut(), failures, dueAt, failure);
  }
}
