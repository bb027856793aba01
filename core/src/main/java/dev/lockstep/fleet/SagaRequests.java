package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.TenantPattern;
import dev.lockstep.reason.Code;
import dev.lockstep.reason.Why;
import dev.lockstep.saga.BackfillPhase;
import dev.lockstep.saga.Cancellation;
import dev.lockstep.saga.Members;
import dev.lockstep.schemas.CancelRequested;
import dev.lockstep.schemas.CancellerNoted;
import dev.lockstep.schemas.ConsentGiven;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.RequestRepeated;
import dev.lockstep.schemas.SagaApproved;
import dev.lockstep.schemas.Wave;
import dev.lockstep.schemas.WaveApproved;
import dev.lockstep.scope.Waves;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaStage;
import dev.lockstep.state.SagaView;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Users' requests about a saga that is under way: to cancel it, to approve it, and to pause or
 * resume its backfills. Each goes for a whole chain.
 */
final class SagaRequests {
  private final Decision decision;
  private final FleetView fleet;

  SagaRequests(Decision decision) {
    this.decision = decision;
    this.fleet = decision.fleet;
  }

  void cancel(String id) {
    SagaView saga = find(id);
    if (saga != null && saga.isCommitted() && !saga.hasUpkeepLeft()) {
      decision.refuse(
          Objection.CONFLICT,
          (saga.hasEnded() ? Code.CANCEL_AFTER_COMMIT : Code.CANCEL_WHILE_COMMITTING).with());
    } else if (saga != null) {
      decision.record(new RequestRepeated(saga.outline().getNumber(), List.of()));
      steps(saga)
          .filter(
              step ->
                  !step.hasEnded() && step.cancelledBy() == null && !decision.author().isEmpty())
          .forEach(step -> decision.record(new CancellerNoted(step.number(), decision.author())));
      // While a step runs or may run, the later ones end after it, so the last never ends first.
      boolean behindRunning = false;
      for (long step : saga.chain()) {
        if (behindRunning) {
          decision.record(new CancelRequested(step));
        } else {
          new Cancellation(decision, fleet.saga(step)).request();
          behindRunning = fleet.active(step).isPresent() || fleet.queuedRounds().contains(step);
        }
      }
    }
  }

  void steer(String id, boolean pause) {
    SagaView saga = find(id);
    if (saga == null) {
      return;
    }
    List<SagaView> backfills = steps(saga).filter(SagaView::isBackfill).toList();
    if (backfills.stream().noneMatch(SagaView::isUndecided)) {
      decision.refuse(
          Objection.CONFLICT,
          (backfills.isEmpty()
                  ? Code.NO_BACKFILL
                  : backfills.stream().allMatch(SagaView::isCommitted)
                      ? Code.BACKFILL_COMMITTED
                      : Code.BACKFILL_ABORTED)
              .with(id));
      return;
    }
    decision.record(new RequestRepeated(saga.number(), List.of()));
    backfills.stream()
        .filter(SagaView::isUndecided)
        .forEach(step -> new BackfillPhase(decision, step).steer(pause));
  }

  /** A trial can have two approvals, and one that was meant for its start must not end it. */
  void approveIf(String id, String meant) {
    SagaView saga = find(id);
    if (saga == null) {
      return;
    }
    String state = saga.phase().name().toLowerCase(Locale.ROOT);
    if (state.equalsIgnoreCase(meant)) {
      approve(id);
    } else {
      decision.refuse(Objection.CONFLICT, Code.APPROVE_IN_ANOTHER_STATE.with(saga.id(), state));
    }
  }

  /** It may come before the saga has got as far as its hold, but not before a trial has begun. */
  void approve(String id) {
    SagaView saga = find(id);
    if (saga == null) {
      return;
    }
    Why objection = objection(saga);
    if (objection != null) {
      decision.refuse(Objection.CONFLICT, objection);
      return;
    }
    decision.record(new RequestRepeated(saga.number(), List.of()));
    // A trial needs an approval of its own, once it has begun.
    boolean onlyConsents = saga.awaitsConsent() && !saga.options().getHold();
    if (saga.awaitsConsent()) {
      consent(saga);
    }
    steps(saga)
        .filter(step -> !onlyConsents && step.awaitsApproval())
        .forEach(step -> decision.record(new SagaApproved(step.number(), decision.author())));
  }

  /** A wave that adds nothing to the last changes nothing, so the request can be repeated. */
  void approveWave(String id, List<String> to) {
    SagaView saga = find(id);
    if (saga == null) {
      return;
    }
    Optional<Why> invalid =
        !saga.hasCanaries() || saga.options().getDryRun()
            ? Optional.of(Code.NOT_A_TRIAL.with(saga.id()))
            : (to.isEmpty() ? Optional.of("--to needs a name or a share") : Waves.problem(to))
                .map(Code.QUOTED::with);
    if (invalid.isPresent()) {
      decision.refuse(Objection.INVALID, invalid.get());
      return;
    }
    boolean ofTenants = !saga.options().getCanaryTenants().isEmpty();
    Map<Boolean, List<String>> byKind =
        to.stream().collect(Collectors.partitioningBy(word -> ofTenants && meansTenants(word)));
    List<String> nodes = requireNonNull(byKind.get(false));
    Wave next =
        Waves.next(
            saga.wave(),
            nodes,
            requireNonNull(byKind.get(true)),
            saga.parts().stream()
                .filter(part -> part.takesPart() || part.hasFailed())
                .map(Participant::node)
                .toList());
    boolean repeats =
        saga.wasTried() && saga.isUndecided() && Waves.haveOneReach(next, saga.wave());
    Why objection =
        repeats
            ? null
            : Optional.ofNullable(objection(saga))
                .or(
                    () ->
                        saga.is(SagaStage.ON_TRIAL)
                            ? Optional.empty()
                            : Optional.of(
                                (saga.approved()
                                        ? Code.WAVE_AFTER_APPROVAL
                                        : Code.APPROVE_BEFORE_TRIAL)
                                    .with(saga.id())))
                .or(() -> Members.absentCanary(fleet, Waves.names(nodes)))
                .or(() -> Waves.problem(next.getTenants()).map(Code.QUOTED::with))
                .orElse(null);
    if (objection != null) {
      decision.refuse(Objection.CONFLICT, objection);
      return;
    }
    decision.record(new RequestRepeated(saga.number(), List.of()));
    if (!repeats) {
      decision.record(new WaveApproved(saga.number(), next, decision.author()));
    }
  }

  /** A node's name means all its tenants, unless it could be a tenant's name too. */
  private boolean meansTenants(String word) {
    return fleet.node(word) == null
        || new TenantPattern(requireNonNull(fleet.tenancy()).getPattern()).matches(word);
  }

  private @Nullable Why objection(SagaView saga) {
    Outline outline = saga.outline();
    if (!outline.getSecondApprover() && !saga.needsApproval()) {
      return Code.NOT_HELD.with(saga.id());
    }
    if (saga.error() != null) {
      return Code.APPROVE_AFTER_ABORT.with(saga.id()).because(Why.of(requireNonNull(saga.error())));
    }
    if (outline.getSecondApprover()
        && (decision.user.isEmpty() || decision.user.equals(outline.getUser()))) {
      return Code.SECOND_APPROVER_NEEDED.with(saga.id(), outline.getUser());
    }
    return saga.hasCanaries()
            && !saga.is(SagaStage.ON_TRIAL)
            && !saga.approved()
            && !saga.awaitsConsent()
        ? (saga.wasTried() ? Code.APPROVE_DURING_WAVE : Code.APPROVE_BEFORE_TRIAL).with(saga.id())
        : null;
  }

  /** It also goes for the files that the same user has queued behind a migration so far. */
  private void consent(SagaView saga) {
    List<SagaView> covered = new ArrayList<>(steps(saga).toList());
    Set<String> ids = new HashSet<>(Set.of(saga.id()));
    for (SagaView next :
        saga.outline().getMigrating() == null ? List.<SagaView>of() : fleet.queuedSagas()) {
      Outline outline = next.outline();
      if (outline.getMigrating() != null
          && ids.contains(outline.getAfter())
          && outline.getUser().equals(saga.outline().getUser())) {
        covered.add(next);
        ids.add(next.id());
      }
    }
    covered.stream()
        .filter(SagaView::awaitsConsent)
        .forEach(each -> decision.record(new ConsentGiven(each.number(), decision.user)));
  }

  private Stream<SagaView> steps(SagaView saga) {
    return saga.chain().stream().map(step -> fleet.saga(step.longValue()));
  }

  private @Nullable SagaView find(String id) {
    SagaView saga = fleet.saga(id);
    if (saga == null) {
      decision.refuse(Objection.UNKNOWN, Code.UNKNOWN_SAGA.with(fleet.name()));
    }
    return saga;
  }
}
