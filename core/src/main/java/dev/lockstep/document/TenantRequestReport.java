package dev.lockstep.document;

import dev.lockstep.schemas.AlterTenant;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.TenantAction;
import dev.lockstep.schemas.TenantRequest;
import dev.lockstep.schemas.TenantRequestEnded;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A request to add or remove a tenant. One about all of a node's tenants has no name. */
public record TenantRequestReport(
    long request, @Nullable String name, String node, State state, @Nullable FailureReport error) {
  public enum State {
    WAITING,
    ACTIVE,
    REMOVED,
    FAILED
  }

  public static TenantRequestReport of(TenantRequest waiting) {
    return of(waiting.getCall(), waiting.getRequest(), State.WAITING, null);
  }

  public static TenantRequestReport of(TenantRequestEnded ended) {
    State state =
        ended.getFailure() != null
            ? State.FAILED
            : Set.of(TenantAction.REMOVE, TenantAction.FORGET)
                    .contains(ended.getRequest().getAction())
                ? State.REMOVED
                : State.ACTIVE;
    return of(ended.getCall(), ended.getRequest(), state, ended.getFailure());
  }

  private static TenantRequestReport of(
      long call, AlterTenant request, State state, @Nullable Failure failure) {
    return new TenantRequestReport(
        call,
        request.getName().isEmpty() ? null : request.getName(),
        request.getNode(),
        state,
        FailureReport.of(failure));
  }
}
