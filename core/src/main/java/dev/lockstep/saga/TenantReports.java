package dev.lockstep.saga;

import static java.util.Objects.requireNonNull;

import dev.lockstep.history.Comparison;
import dev.lockstep.input.Texts;
import dev.lockstep.reason.Code;
import dev.lockstep.round.Epochs;
import dev.lockstep.schemas.AlterTenant;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Founders;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.schemas.TenancySet;
import dev.lockstep.schemas.TenantAction;
import dev.lockstep.schemas.TenantCensus;
import dev.lockstep.schemas.TenantRequest;
import dev.lockstep.schemas.TenantRequestNoted;
import dev.lockstep.state.Decision;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaView;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToIntFunction;

/**
 * What the members have said about their tenants, and what follows from that for the saga and the
 * fleet.
 */
final class TenantReports extends PhaseDecider {
  TenantReports(Decision decision, SagaView saga) {
    super(decision, saga);
  }

  /** Every member has voted or rehearsed. */
  void warn() {
    censuses()
        .forEach(
            (node, census) -> {
              if (census.getLeftOut() > 0) {
                warn(
                    Code.TENANTS_LEFT_OUT.with(
                        node,
                        Texts.count(census.getLeftOut(), "tenant"),
                        some(census.getExamples(), census.getLeftOut())));
              }
              if (census.getActive() == 0 && saga.options().getCanary().contains(node)) {
                warn(Code.CANARY_WITHOUT_TENANTS.with(node));
              }
              if (census.getGone() > 0) {
                warn(
                    Code.TENANTS_GONE.with(
                        node,
                        Texts.count(census.getGone(), "tenant"),
                        some(census.getGoneExamples(), census.getGone())));
              }
            });
    if (outline.getPerTenant()
        && !saga.hasMember(part -> part.tenants() == null)
        && sum(TenantCensus::getActive) == 0) {
      warn(Code.NO_TENANT_RAN.with(tenancy().getPattern()));
    }
  }

  /** The saga has just committed. */
  void commit() {
    warn();
    if (fleet.foundsTenants(saga)) {
      boolean beganFilled = sum(TenantCensus::getActive) > sum(TenantCensus::getEmptyFounders);
      decision.record(
          new TenancySet(
              Tenancy.newBuilder(tenancy())
                  .setSince(saga.version())
                  .setPartial(tenancy().getPartial() || beganFilled)
                  .build()));
    } else if (saga.options().getTenantBase() && outline.getStep() == outline.getSteps()) {
      long first = fleet.saga(saga.chain().get(0).longValue()).version();
      decision.record(
          new TenancySet(
              Tenancy.newBuilder(tenancy()).setBaseFrom(first).setBaseTo(saga.version()).build()));
    }
    censuses()
        .forEach(
            (node, census) -> {
              AlterTenant catchUp =
                  new AlterTenant(node, "", TenantAction.CATCH_UP, false, null, false);
              if (census.getCanCatchUp()
                  && fleet.tenantRequests().stream()
                      .noneMatch(each -> each.getRequest().equals(catchUp))) {
                decision.record(
                    new TenantRequestNoted(
                        new TenantRequest(decision.callId(), catchUp, Epochs.NONE)));
              }
            });
  }

  /**
   * Each node has compared its own tenants. This is the error if they differ from another node's.
   */
  Optional<Failure> compare(String node, Founders own) {
    for (Participant part : saga.parts()) {
      Founders other = part.founders();
      if (other != null && part.takesPart() && part.staged() && !Comparison.areAlike(own, other)) {
        return Optional.of(
            Code.FOUNDERS_DIFFER
                .with(own.getExample(), part.node(), other.getExample())
                .failure(Cause.SCRIPT, node));
      }
    }
    return Optional.empty();
  }

  private Map<String, TenantCensus> censuses() {
    Map<String, TenantCensus> censuses = new LinkedHashMap<>();
    for (Participant part : outline.getPerTenant() ? saga.parts() : List.<Participant>of()) {
      if (part.takesPart() && part.tenants() != null) {
        censuses.put(part.node(), part.tenants());
      }
    }
    return censuses;
  }

  private int sum(ToIntFunction<TenantCensus> number) {
    return censuses().values().stream().mapToInt(number).sum();
  }

  private Tenancy tenancy() {
    return requireNonNull(fleet.tenancy());
  }

  private static String some(List<String> examples, int all) {
    return String.join(", ", examples)
        + (all > examples.size() ? " and " + (all - examples.size()) + " more" : "");
  }
}
