package dev.lockstep.saga;

import static java.util.Objects.requireNonNull;

import dev.lockstep.history.Comparison;
import dev.lockstep.input.Texts;
import dev.lockstep.reason.Code;
import dev.lockstep.reason.Why;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.FaultsNoted;
import dev.lockstep.schemas.Founders;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.schemas.TenancySet;
import dev.lockstep.schemas.TenantCensus;
import dev.lockstep.schemas.TenantRetryNoted;
import dev.lockstep.schemas.TenantsCounted;
import dev.lockstep.scope.Faults;
import dev.lockstep.state.Decision;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaView;
import java.time.Duration;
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
  /** A tenant that has just failed would only fail again. */
  private static final long AFTER_A_FAULT = Duration.ofSeconds(5).toMillis();

  TenantReports(Decision decision, SagaView saga) {
    super(decision, saga);
  }

  /** Every member has voted or rehearsed. */
  void warn() {
    censuses().forEach(this::warn);
    if (outline.getPerTenant()
        && !saga.hasMember(part -> part.tenants() == null)
        && sum(TenantCensus::getActive) == 0
        && saga.faults().count() == 0) {
      warn(Code.NO_TENANT_RAN.with(tenancy().getPattern()));
    }
  }

  private void warn(String node, TenantCensus census) {
    if (census.getLeftOut() > 0) {
      warn(
          Code.TENANTS_LEFT_OUT.with(
              node,
              Texts.count(census.getLeftOut(), "tenant"),
              some(census.getExamples(), census.getLeftOut())));
    }
    if (census.getActive() == 0 && saga.hasCanaries() && saga.wave().getNodes().contains(node)) {
      warn(Code.CANARY_WITHOUT_TENANTS.with(node));
    }
    warnOfGone(node, census);
  }

  /** A wave's vote forgets them, so no later vote would tell. */
  void warnOfGone() {
    censuses().forEach(this::warnOfGone);
  }

  private void warnOfGone(String node, TenantCensus census) {
    if (census.getGone() > 0) {
      warn(
          Code.TENANTS_GONE.with(
              node,
              Texts.count(census.getGone(), "tenant"),
              some(census.getGoneExamples(), census.getGone())));
    }
  }

  /**
   * A member has confirmed the saga or a wave. It may have run the script since the verdict, and
   * met what no rehearsal had.
   */
  void read(Participant part, Committed committed) {
    if (committed.getTenants() != null) {
      decision.record(new TenantsCounted(number, part.node(), committed.getTenants()));
    }
    Faults late = new Faults(committed.getFaults());
    late.first()
        .ifPresent(
            first ->
                warn(
                    (saga.isCommitted() ? Code.FAILED_AFTER_VERDICT : Code.FAILED_IN_A_WAVE)
                        .with(part.node(), Texts.count(late.count(), "tenant"))
                        .because(Why.of(first))));
    if (saga.isCommitted() && late.count() > 0) {
      decision.record(new FaultsNoted(number, late.list()));
      decision.record(new TenantRetryNoted(part.node(), decision.now + AFTER_A_FAULT, 0));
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
    } else if (saga.options().getTenantInit()) {
      decision.record(
          new TenancySet(Tenancy.newBuilder(tenancy()).setInitAt(saga.version()).build()));
    }
    Map<String, TenantCensus> censuses = censuses();
    boolean mayLeaveOut = outline.getPerTenant() && saga.options().getLeaveOutFailed() > 0;
    for (NodeView node : fleet.nodes()) {
      TenantCensus census = censuses.get(node.name());
      // A node that catches up on this version later may leave tenants out then.
      if (saga.isBatched() || (census == null ? mayLeaveOut : census.getCanCatchUp())) {
        decision.record(
            new TenantRetryNoted(
                node.name(), decision.now + (saga.faults().count() > 0 ? AFTER_A_FAULT : 0), 0));
      }
    }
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

  Map<String, TenantCensus> censuses() {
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
