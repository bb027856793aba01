package dev.lockstep.saga;

import static java.util.Objects.requireNonNull;

import dev.lockstep.cleanup.PendingCleanups;
import dev.lockstep.input.Texts;
import dev.lockstep.reason.Code;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.FailedTarget;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Fault;
import dev.lockstep.schemas.FaultsNoted;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.Scope;
import dev.lockstep.scope.Faults;
import dev.lockstep.state.Decision;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaStage;
import dev.lockstep.state.SagaView;
import java.util.List;
import java.util.Optional;

/**
 * What becomes of a saga whose script fails. By default it aborts. If it may leave targets out, or
 * is a dry run, it goes on without them until a rehearsal has found them all, and is judged then.
 */
final class LeavingOut extends PhaseDecider {
  LeavingOut(Decision decision, SagaView saga) {
    super(decision, saga);
  }

  /** No round is open. */
  void take(Failure failure) {
    if (canGoPast(failure)) {
      note(new Faults().add(failure).list());
    } else {
      giveUp(failure);
    }
  }

  /** Whether a failure of this node's is of a target that it can go on without. */
  boolean canGoPast(Failure failure) {
    Participant part =
        failure.getNode() == null ? null : saga.member(failure.getNode()).orElse(null);
    return part != null
        && saga.is(SagaStage.ATTEMPTING)
        && (limit() > 0 || (saga.options().getDryRun() && failure.getCause() == Cause.SCRIPT))
        && !saga.faults().has(failure)
        && (outline.getPerTenant()
            ? failure.getTenant() != null
            // What is shared by tenants, or by the nodes of an instance, has no target of its own.
            : fleet.tenancy() == null && outline.getScope() == Scope.DATABASE && !part.tried());
  }

  void note(List<Fault> faults) {
    if (faults.isEmpty()) {
      return;
    }
    decision.record(new FaultsNoted(number, faults));
    List<String> nodes =
        faults.stream()
            .flatMap(fault -> fault.getTargets().stream())
            .filter(target -> target.getTenant() == null)
            .map(FailedTarget::getNode)
            .toList();
    new PendingCleanups(decision)
        .owe(
            nodes.stream().filter(node -> requireNonNull(saga.part(node)).touched()).toList(),
            number,
            0);
    move(nodes, Progress.FAILED);
    if (!saga.roundOpen() && (members().isEmpty() || saga.faults().areTooMany())) {
      giveUp(objection().orElseThrow());
    }
  }

  /** Why it cannot go on without the targets that have failed so far. */
  Optional<Failure> objection() {
    Faults faults = saga.faults();
    Optional<Failure> refused = faults.refusal().filter(failure -> limit() > 0);
    if (refused.isPresent()) {
      return refused.map(Code.NEVER_LEFT_OUT.with()::addedTo);
    }
    boolean nonePassed =
        outline.getPerTenant()
            ? !saga.hasMember(part -> part.tenants() == null || part.tenants().getActive() > 0)
            : members().isEmpty();
    String targets = Texts.count(faults.count(), outline.getPerTenant() ? "tenant" : "node");
    return faults
        .first()
        .filter(first -> faults.count() > limit() || nonePassed)
        .map(
            first ->
                limit() == 0
                    ? first
                    : (faults.count() > limit()
                            ? Code.TOO_MANY_FAILED.with(targets, limit())
                            : Code.ALL_FAILED.with())
                        .addedTo(first));
  }

  void giveUp(Failure error) {
    if (saga.failsAlone()) {
      new TrialPhase(decision, saga).failWave(error);
    } else {
      abort(error);
    }
  }

  private int limit() {
    return saga.options().getLeaveOutFailed();
  }
}
