package dev.lockstep.request;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.lockstep.input.Refused;
import dev.lockstep.reason.Code;
import dev.lockstep.schemas.AlterTenant;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.TenantAction;
import org.jspecify.annotations.Nullable;

/** A tenant to add, or with {@code all} every unknown one of the node. */
public record NewTenant(
    @Nullable String name,
    @JsonProperty(required = true) String node,
    boolean all,
    boolean adopt,
    @Nullable Long at,
    boolean asIs) {
  AlterTenant intent() {
    String own = requireNonNullElse(name, "");
    if (all ? !adopt || !own.isEmpty() : own.isEmpty()) {
      throw new Refused(
          (all ? Code.TENANT_FLAGS : Code.TENANT_NAME_INVALID).with().refusal(Objection.INVALID));
    }
    return new AlterTenant(node, own, TenantAction.ADD, adopt, at, asIs);
  }
}
