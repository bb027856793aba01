package dev.lockstep.fleet;

import dev.lockstep.plan.Plans;
import dev.lockstep.reason.Code;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.state.FleetView;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** Whether a script runs in a fleet's tenants, and whether it can. */
public final class TenantScripts {
  private TenantScripts() {}

  public static boolean runsInTenants(FleetView fleet, Options options) {
    return fleet.tenancy() != null && !options.getShared() && !Plans.isForNewTenants(options);
  }

  public static Optional<Refusal> objection(FleetView fleet, Planned planned) {
    Options options = planned.getSubmit().getOptions();
    Tenancy tenancy = fleet.exists() ? fleet.tenancy() : null;
    if (tenancy == null || options.getShared()) {
      boolean needsTenants =
          Plans.isForNewTenants(options)
              || !options.getCanaryTenants().isEmpty()
              || (tenancy == null && options.getTenantBatch() > 0);
      return Optional.of(
              tenancy == null
                  ? Code.NO_TENANTS.with(fleet.name())
                  : Code.SHARED_HAS_NO_TENANTS.with())
          .filter(any -> needsTenants)
          .map(why -> why.refusal(Objection.INVALID));
    }
    if (tenancy.getPattern().isEmpty()) {
      return Optional.of(Code.TENANT_PATTERN_UNKNOWN.with().refusal(Objection.CONFLICT));
    }
    return Stream.concat(planned.getPlans().stream(), Stream.ofNullable(planned.getUndo()))
        .map(Plan::getTenantObstacle)
        .filter(Objects::nonNull)
        .findFirst()
        .map(
            obstacle -> {
              Refusal refusal =
                  Code.NOT_PER_TENANT.with(obstacle.getMessage()).refusal(Objection.INVALID);
              refusal.setLine(obstacle.getLine());
              return refusal;
            });
  }
}
