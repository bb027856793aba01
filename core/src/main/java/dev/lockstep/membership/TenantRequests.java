package dev.lockstep.membership;

import static java.util.Objects.requireNonNull;

import dev.lockstep.cleanup.PendingCleanups;
import dev.lockstep.history.LedgerFit;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Names;
import dev.lockstep.input.TenantPattern;
import dev.lockstep.reason.Code;
import dev.lockstep.reason.Why;
import dev.lockstep.round.Epochs;
import dev.lockstep.schemas.AlterTenant;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.ChangeTenant;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.Seated;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.schemas.TenancySet;
import dev.lockstep.schemas.TenantAction;
import dev.lockstep.schemas.TenantChanged;
import dev.lockstep.schemas.TenantRequest;
import dev.lockstep.schemas.TenantRequestEnded;
import dev.lockstep.schemas.TenantRequestNoted;
import dev.lockstep.schemas.TenantRetryNoted;
import dev.lockstep.schemas.Trace;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.Outstanding;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Users' requests about tenants. Each goes to one node, which does it beside the sagas and keeps it
 * in order with them by itself. The fleet only repeats it until that node has answered.
 */
public final class TenantRequests {
  private static final Duration LONGEST_PAUSE = Duration.ofMinutes(5);
  private static final Duration AFTER_ARRIVAL = Duration.ofSeconds(10);

  private final Decision decision;
  private final FleetView fleet;

  public TenantRequests(Decision decision) {
    this.decision = decision;
    this.fleet = decision.fleet;
  }

  /** Takes a server's pattern. Returns false if it has refused it. */
  public boolean declare(@Nullable String pattern) {
    Tenancy tenancy = fleet.tenancy();
    if (pattern == null || pattern.equals(tenancy == null ? "" : tenancy.getPattern())) {
      return true;
    }
    Optional<String> problem =
        pattern.isEmpty() ? Optional.empty() : TenantPattern.problem(pattern);
    if (problem.isPresent()) {
      decision.refuse(Objection.INVALID, Code.PATTERN_INVALID.with(problem.get()));
      return false;
    }
    if (pattern.isEmpty() && isInUse(requireNonNull(tenancy))) {
      decision.refuse(Objection.CONFLICT, Code.TENANTS_IN_USE.with());
      return false;
    }
    decision.record(
        new TenancySet(
            pattern.isEmpty()
                ? null
                : (tenancy == null ? Tenancy.newBuilder() : Tenancy.newBuilder(tenancy))
                    .setPattern(pattern)
                    .build()));
    return true;
  }

  public void accept(AlterTenant request) {
    Optional<Refusal> refusal = objection(request);
    if (refusal.isPresent()) {
      decision.record(refusal.get());
      return;
    }
    // It has what the node had when it was asked for, and lacks whatever commits from now on.
    AlterTenant dated =
        request.getAdopt() && request.getAt() == null
            ? AlterTenant.newBuilder(request)
                .setAt(requireNonNull(fleet.node(request.getNode())).version())
                .build()
            : request;
    decision.record(
        new TenantRequestNoted(new TenantRequest(decision.callId(), dated, Epochs.NONE)));
  }

  public void read(NodeView node, TenantChanged changed) {
    if (changed.getLeftovers()) {
      new PendingCleanups(decision).noteLeftovers(node, Limits.NO_SAGA);
    }
    fleet.tenantRequests().stream()
        .filter(
            each ->
                each.getCall() == changed.getCall()
                    && each.getRequest().getNode().equals(node.name()))
        .forEach(
            each -> {
              end(each, changed.getFailure());
              if (each.getRequest().getAction() == TenantAction.CATCH_UP
                  && changed.getFailure() != null) {
                retryLater(node, changed);
              }
            });
  }

  /**
   * A node that has connected or joined may have tenants that are behind, as after a restore, and
   * only it knows.
   */
  void lookSoon(NodeView node) {
    Tenancy tenancy = fleet.tenancy();
    if (tenancy != null
        && tenancy.getSince() > 0
        && node.isMember()
        && node.tenantCatchUp().dueAt() == 0) {
      decision.record(
          new TenantRetryNoted(node.name(), decision.now + AFTER_ARRIVAL.toMillis(), 0));
    }
  }

  /**
   * An attempt locks the tenant that it fails in, so attempts take at most a hundredth of the time.
   */
  private void retryLater(NodeView node, TenantChanged changed) {
    int attempts = node.tenantCatchUp().failures();
    long pause =
        Math.max(
            5 * Decision.pause(attempts, LONGEST_PAUSE.dividedBy(5)), 100 * changed.getMillis());
    decision.record(new TenantRetryNoted(node.name(), decision.now + pause, attempts + 1));
  }

  /**
   * Not beside batches, which would do the same work, nor in a trial of whole nodes, whose change
   * they would lack.
   */
  private void catchUpWhereDue() {
    boolean mustWait =
        fleet.activeSagas().stream()
            .anyMatch(
                saga ->
                    (saga.isBatched() && saga.isCommitted())
                        || (saga.wasTried() && !saga.triesByTenant()));
    for (NodeView node :
        mustWait || fleet.tenancy() == null ? List.<NodeView>of() : fleet.nodes()) {
      Outstanding retry = node.tenantCatchUp();
      if (retry.dueAt() != 0 && node.isActive() && decision.isDue(retry.dueAt())) {
        decision.record(new TenantRetryNoted(node.name(), 0L, retry.failures()));
        AlterTenant catchUp =
            new AlterTenant(node.name(), "", TenantAction.CATCH_UP, false, null, false);
        if (fleet.tenantRequests().stream().noneMatch(each -> each.getRequest().equals(catchUp))) {
          decision.record(
              new TenantRequestNoted(new TenantRequest(callFor(node), catchUp, Epochs.NONE)));
        }
      }
    }
  }

  /** This input may itself be a request for that node. */
  private long callFor(NodeView node) {
    long call = decision.callId();
    return fleet.tenantRequests().stream()
            .anyMatch(
                each -> each.getCall() == call && each.getRequest().getNode().equals(node.name()))
        ? -call
        : call;
  }

  /** Sends each node its next request. {@code before} is the tenancy before this input. */
  public void advance(@Nullable Tenancy before) {
    if (!Objects.equals(before, fleet.tenancy())) {
      tellWorkers();
    }
    catchUpWhereDue();
    Set<String> busy = new HashSet<>();
    for (TenantRequest next : fleet.tenantRequests()) {
      NodeView node = requireNonNull(fleet.node(next.getRequest().getNode()));
      // One that is out may still succeed, so only the node can end it, unless that is gone for
      // good.
      boolean isOut =
          Outstanding.of(next).isAnsweredBy(node.epoch()) && node.standing() != Standing.REMOVED;
      if (!node.isMember() && !isOut) {
        end(next, absent(node).failure(Cause.TRANSIENT, node.name()));
      } else if (busy.add(node.name()) && node.up() && !isOut) {
        decision.record(
            new TenantRequestNoted(
                new TenantRequest(next.getCall(), next.getRequest(), node.epoch())));
        decision.send(
            List.of(node.name()),
            new ChangeTenant(
                next.getCall(),
                next.getRequest(),
                requireNonNull(fleet.tenancy()),
                List.copyOf(fleet.ignore()),
                fleet.roles()));
      }
    }
  }

  /** They keep count of their tenants between sagas too. */
  private void tellWorkers() {
    List<String> seated =
        fleet.nodes().stream()
            .filter(
                node ->
                    node.announced() != null
                        && node.standing() != Standing.REMOVED
                        && LedgerFit.objection(fleet, node) == null)
            .map(NodeView::name)
            .toList();
    if (!seated.isEmpty()) {
      decision.send(seated, new Seated(fleet.tenancy()));
    }
  }

  private void end(TenantRequest request, @Nullable Failure failure) {
    decision.record(new TenantRequestEnded(request.getCall(), request.getRequest(), failure));
  }

  private boolean isInUse(Tenancy tenancy) {
    return tenancy.getSince() > 0
        || fleet.queued() > 0
        || !fleet.activeSagas().isEmpty()
        || !fleet.schedule().isEmpty()
        || !fleet.tenantRequests().isEmpty();
  }

  private Optional<Refusal> objection(AlterTenant request) {
    NodeView node = fleet.node(request.getNode());
    Optional<Why> invalid = fault(request);
    if (invalid.isPresent()) {
      return Optional.of(invalid.get().refusal(Objection.INVALID));
    }
    if (node == null) {
      return Optional.of(
          (Names.isValid(request.getNode())
                  ? Code.UNKNOWN_NODE.with(fleet.name(), request.getNode())
                  : Code.UNKNOWN_NODE_NAME.with(fleet.name()))
              .refusal(Objection.UNKNOWN));
    }
    if (!node.isMember() || !node.up()) {
      return Optional.of(absent(node).refusal(Objection.CONFLICT));
    }
    Trace marker = node.trialMarker();
    // A new tenant gets the trial's change with the rest, and the node knows which tenants are
    // ahead.
    if (marker != null
        && !marker.getTrial().getByTenant()
        && (request.getAction() != TenantAction.ADD || request.getAdopt())) {
      return Optional.of(
          Code.TENANTS_OF_A_CANARY
              .with(node.name(), marker.getTrial().getId())
              .refusal(Objection.CONFLICT));
    }
    return fleet.tenantRequests().stream()
                .filter(each -> each.getRequest().getAction() != TenantAction.CATCH_UP)
                .count()
            < Limits.TENANT_REQUESTS
        ? Optional.empty()
        : Optional.of(
            Code.TOO_MANY_TENANT_REQUESTS.with(Limits.TENANT_REQUESTS).refusal(Objection.BUSY));
  }

  private Optional<Why> fault(AlterTenant request) {
    Tenancy tenancy = fleet.tenancy();
    String name = request.getName();
    if (tenancy == null || tenancy.getPattern().isEmpty()) {
      return Optional.of(
          tenancy == null
              ? Code.NO_TENANTS.with(fleet.name())
              : Code.TENANT_PATTERN_UNKNOWN.with());
    }
    boolean adds = request.getAction() == TenantAction.ADD;
    if (request.getAt() != null && (!request.getAdopt() || request.getAt() < 0)) {
      return Optional.of(Code.TENANT_FLAGS.with());
    }
    if (request.getAction() == TenantAction.CATCH_UP
        || (name.isEmpty() && adds && request.getAdopt())) {
      return Optional.empty();
    }
    if (!TenantPattern.isName(name)) {
      return Optional.of(Code.TENANT_NAME_INVALID.with());
    }
    return !adds || new TenantPattern(tenancy.getPattern()).matches(name)
        ? Optional.empty()
        : Optional.of(Code.TENANT_OUTSIDE_PATTERN.with(name, tenancy.getPattern()));
  }

  private static Why absent(NodeView node) {
    return Code.TENANT_NODE_ABSENT.with(
        node.name(), node.isMember() ? "down" : node.standing().name().toLowerCase(Locale.ROOT));
  }
}
