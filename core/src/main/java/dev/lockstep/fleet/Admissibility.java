package dev.lockstep.fleet;

import dev.lockstep.input.Limits;
import dev.lockstep.input.StepIds;
import dev.lockstep.membership.HistoryRecovery;
import dev.lockstep.reason.Code;
import dev.lockstep.reason.Why;
import dev.lockstep.saga.Members;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.Scope;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.Submit;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.SagaStage;
import dev.lockstep.state.SagaView;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Whether a fleet takes a submit. It records nothing, so a preview can ask too. {@code user} is
 * empty unless a server has checked a token.
 */
public record Admissibility(FleetView fleet, long now, String user) {
  /** The saga that it only repeats, if there is one. */
  public Optional<SagaView> repeated(Planned planned) {
    return Optional.ofNullable(fleet.saga(planned.getSubmit().getId()))
        .filter(
            first ->
                first.options().getDryRun() == planned.getSubmit().getOptions().getDryRun()
                    && first.outline().getScriptDigest().equals(planned.getScriptDigest()));
  }

  /** For one that repeats none. Adds to {@code done} the steps that it would skip. */
  public @Nullable Refusal objection(Planned planned, List<Long> done) {
    Submit submit = planned.getSubmit();
    SagaView first = fleet.saga(submit.getId());
    if (first != null) {
      Code code =
          first.options().getDryRun() != submit.getOptions().getDryRun()
              ? (submit.getOptions().getDryRun() ? Code.ID_OF_A_REAL_RUN : Code.ID_OF_A_DRY_RUN)
              : first.outline().getScriptDigest().isEmpty()
                  ? Code.ID_OF_A_LOST_SCRIPT
                  : Code.ID_OF_ANOTHER_SCRIPT;
      return conflict(code.with(submit.getId()));
    }
    Optional<Failure> absentee =
        submit.getOptions().getRequireAll() && submit.getAt() <= now
            ? Members.absentee(fleet)
            : Optional.empty();
    if (absentee.isPresent()) {
      return conflict(new Why(absentee.get().getReasons()));
    }
    Refusal refusal = check(planned);
    return refusal == null && submit.getResume() != null
        ? resume(submit.getResume(), planned.getPlans(), done)
        : refusal;
  }

  public boolean needsConsent(Submit submit) {
    return fleet.needsSecondApprover() && !submit.getOptions().getDryRun();
  }

  private @Nullable Refusal check(Planned planned) {
    List<Plan> plans = planned.getPlans();
    List<NodeView> nodes = fleet.nodes();
    if (nodes.stream().allMatch(node -> node.standing() == Standing.REMOVED)) {
      return Code.NO_NODES.with(fleet.name()).refusal(Objection.INVALID);
    }
    if (needsConsent(planned.getSubmit()) && user.isEmpty()) {
      return conflict(Code.SENDER_UNNAMED.with(fleet.name()));
    }
    if (fleet.queued() + plans.size() > Limits.QUEUE) {
      return Code.QUEUE_FULL.with(Limits.QUEUE).refusal(Objection.BUSY);
    }
    if (planned.getSubmit().getOptions().getUrgent()
        && fleet.urgentQueue().size() + fleet.activeSagas().size() + plans.size() > Limits.URGENT) {
      return Code.TOO_MANY_URGENT.with(Limits.URGENT).refusal(Objection.BUSY);
    }
    if (planned.getSubmit().getAt() > now
        && fleet.schedule().size() + plans.size() > Limits.SCHEDULED) {
      return Code.SCHEDULE_FULL.with(Limits.SCHEDULED).refusal(Objection.BUSY);
    }
    for (int step = 1; step < plans.size(); step++) {
      String id = StepIds.of(planned.getSubmit().getId(), step, plans.size());
      if (fleet.saga(id) != null) {
        return conflict(Code.STEP_ID_TAKEN.with(id));
      }
    }
    Optional<Refusal> unfit = TenantScripts.objection(fleet, planned);
    if (unfit.isPresent()) {
      return unfit.get();
    }
    Optional<Why> canaries = Members.unfitCanaries(fleet, planned.getSubmit().getOptions());
    if (canaries.isPresent()) {
      return canaries.get().refusal(Objection.INVALID);
    }
    Plan plan = plans.get(0);
    if (plan.getScope() == Scope.MIXED) {
      List<String> sharing =
          Members.bystanders(nodes.stream().filter(node -> node.isMember() && node.up()).toList());
      if (!sharing.isEmpty()) {
        Refusal refusal =
            Code.MIXED_ON_A_SHARED_SERVER.with(sharing.get(0)).refusal(Objection.INVALID);
        refusal.setLine(plan.getMixedAt());
        return refusal;
      }
    }
    return null;
  }

  /** Collects the committed steps of an earlier attempt, which the script must still begin with. */
  private @Nullable Refusal resume(String id, List<Plan> plans, List<Long> done) {
    SagaView last = fleet.saga(id);
    if (last == null) {
      return Code.NOTHING_TO_RESUME.with(id).refusal(Objection.INVALID);
    }
    if (last.outline().getStep() != last.outline().getSteps()) {
      return conflict(Code.RESUME_OF_A_STEP.with(id, StepIds.chainOf(id)));
    }
    if (!last.is(SagaStage.ABORTED)) {
      return conflict(Code.RESUME_NOT_ABORTED.with(id));
    }
    for (long number : last.outline().getEarlier()) {
      SagaView step = fleet.saga(number);
      if (step.is(SagaStage.ABORTED)) {
        break;
      }
      if (!step.is(SagaStage.COMMITTED)) {
        return conflict(Code.RESUME_TOO_EARLY.with(step.id()));
      }
      if (done.size() >= plans.size() - 1
          || !plans.get(done.size()).getDigest().equals(step.outline().getPlanDigest())) {
        Why why = Code.RESUME_CHANGES_A_STEP.with(done.size() + 1, id);
        return conflict(
            last.outline().getMigrating() == null
                ? why
                : Code.RESUME_CHANGES_A_MIGRATION.with().because(why));
      }
      done.add(number);
    }
    // Resuming the same attempt twice would run twice whatever the first resumption committed.
    if (last.resumedBy() != null) {
      return conflict(Code.RESUMED_ALREADY.with(id, last.resumedBy()));
    }
    return HistoryRecovery.possibleResumption(fleet, last, done.size())
        .map(by -> conflict(Code.RESUMED_PERHAPS.with(by, id)))
        .orElse(null);
  }

  private static Refusal conflict(Why why) {
    return why.refusal(Objection.CONFLICT);
  }
}
