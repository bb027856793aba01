package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Digests;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Secrets;
import dev.lockstep.input.StepIds;
import dev.lockstep.membership.HistoryRecovery;
import dev.lockstep.plan.Plans;
import dev.lockstep.reason.Code;
import dev.lockstep.reason.Why;
import dev.lockstep.saga.Members;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.ChainResumed;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.RequestRepeated;
import dev.lockstep.schemas.SagaAccepted;
import dev.lockstep.schemas.SagaQueued;
import dev.lockstep.schemas.SagaScheduled;
import dev.lockstep.schemas.Scope;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.Submit;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.sql.Sql;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.SagaStage;
import dev.lockstep.state.SagaView;
import dev.lockstep.submission.Submissions;
import dev.lockstep.submission.SubmitOptions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Accepts a planned submit into the queue, as one saga or as a chain, or says why not. */
final class Admission {
  private static final Set<ActionKind> ENFORCED_WHILE_STAGED =
      Set.of(
          ActionKind.NOT_NULL,
          ActionKind.CHECK,
          ActionKind.UNIQUE,
          ActionKind.PRIMARY_KEY,
          ActionKind.UNIQUE_INDEX);

  private final Decision decision;
  private final FleetView fleet;

  Admission(Decision decision) {
    this.decision = decision;
    this.fleet = decision.fleet;
  }

  void submit(Planned planned, long offset) {
    Submit submit = planned.getSubmit();
    SagaView first = fleet.saga(submit.getId());
    if (first != null
        && first.outline().getOptions().getDryRun() != submit.getOptions().getDryRun()) {
      decision.record(
          conflict(
              (submit.getOptions().getDryRun() ? Code.ID_OF_A_REAL_RUN : Code.ID_OF_A_DRY_RUN)
                  .with(submit.getId())));
      return;
    }
    if (first != null && first.outline().getScriptDigest().equals(planned.getScriptDigest())) {
      decision.record(
          new RequestRepeated(
              first.outline().getNumber(),
              first.isRecovered() ? List.of() : differences(first.outline(), planned)));
      return;
    }
    if (first != null && first.outline().getScriptDigest().isEmpty()) {
      decision.record(conflict(Code.ID_OF_A_LOST_SCRIPT.with(submit.getId())));
      return;
    }
    Optional<Failure> absentee =
        first == null && submit.getOptions().getRequireAll() && submit.getAt() <= decision.now
            ? Members.absentee(fleet)
            : Optional.empty();
    if (absentee.isPresent()) {
      decision.refuse(Objection.CONFLICT, new Why(absentee.get().getReasons()));
      return;
    }
    List<Long> done = new ArrayList<>();
    Refusal refusal =
        first != null ? conflict(Code.ID_OF_ANOTHER_SCRIPT.with(submit.getId())) : check(planned);
    if (refusal == null && submit.getResume() != null) {
      refusal = resume(submit.getResume(), planned.getPlans(), done);
    }
    if (refusal != null) {
      decision.record(refusal);
      return;
    }
    accept(planned, offset, done);
  }

  /**
   * The flags in which a repeated submit differs from the first. An outline has only the digest of
   * an undo script.
   */
  private static List<String> differences(Outline first, Planned planned) {
    Submit again =
        Submit.newBuilder(planned.getSubmit())
            .setUndo(undoDigest(planned))
            .setSteps(planned.getPlans().size() > 1)
            .build();
    // The last step of a chain comes after the step before it.
    return SubmitOptions.differences(
        again,
        Submit.newBuilder(again)
            .setOptions(first.getOptions())
            .setAt(first.getAt())
            .setAfter(first.getSteps() == 1 ? first.getAfter() : again.getAfter())
            .setUndo(first.getUndoDigest())
            .setSteps(first.getSteps() > 1)
            .build());
  }

  private @Nullable Refusal check(Planned planned) {
    List<Plan> plans = planned.getPlans();
    List<NodeView> nodes = fleet.nodes();
    if (nodes.stream().allMatch(node -> node.standing() == Standing.REMOVED)) {
      return Code.NO_NODES.with(fleet.name()).refusal(Objection.INVALID);
    }
    if (needsConsent(planned.getSubmit()) && decision.user.isEmpty()) {
      return conflict(Code.SENDER_UNNAMED.with(fleet.name()));
    }
    if (fleet.queued() + plans.size() > Limits.QUEUE) {
      return Code.QUEUE_FULL.with(Limits.QUEUE).refusal(Objection.BUSY);
    }
    if (planned.getSubmit().getOptions().getUrgent()
        && fleet.urgentQueue().size() + fleet.activeSagas().size() + plans.size() > Limits.URGENT) {
      return Code.TOO_MANY_URGENT.with(Limits.URGENT).refusal(Objection.BUSY);
    }
    if (planned.getSubmit().getAt() > decision.now
        && fleet.schedule().size() + plans.size() > Limits.SCHEDULED) {
      return Code.SCHEDULE_FULL.with(Limits.SCHEDULED).refusal(Objection.BUSY);
    }
    for (int step = 1; step < plans.size(); step++) {
      String id = stepId(planned, step);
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

  private void accept(Planned planned, long offset, List<Long> done) {
    Submit submit = planned.getSubmit();
    int steps = planned.getPlans().size();
    List<Long> earlier = new ArrayList<>(done);
    boolean holdsPassword = Secrets.holdsPassword(submit.getSql());
    String after = submit.getAfter();
    if (submit.getResume() != null) {
      decision.record(
          new ChainResumed(
              requireNonNull(fleet.saga(submit.getResume())).outline().getNumber(),
              submit.getId()));
    }
    for (int step = done.size() + 1; step <= steps; step++) {
      Plan plan = planned.getPlans().get(step - 1);
      long number = offset * Limits.STEPS + step - 1;
      boolean online = Plans.has(plan, Treatment.ONLINE);
      // Otherwise its first round shows whether any table is big enough to need it.
      boolean stages =
          Plans.stages(plan)
              || (online
                  && (submit.getOptions().getHold()
                      || Plans.isTrial(submit.getOptions())
                      || mayDraw(submit, plan)));
      String id = stepId(planned, step);
      decision.record(
          new SagaAccepted(
              Outline.newBuilder()
                  .setNumber(number)
                  .setId(id)
                  .setScriptDigest(planned.getScriptDigest())
                  .setPlanDigest(plan.getDigest())
                  .setOptions(submit.getOptions())
                  .setScope(plan.getScope())
                  .setMixedAt(plan.getMixedAt())
                  .setStages(stages)
                  .setSweeps(stages || Plans.hasWorkAfterCommit(plan))
                  .setReindexes(Plans.has(plan, Kind.REINDEX_CONCURRENTLY))
                  .setAfter(after)
                  .setStep(step)
                  .setSteps(steps)
                  .setEarlier(step == steps ? List.copyOf(earlier) : List.of())
                  .setAt(submit.getAt())
                  .setMigrating(submit.getMigrating())
                  .setSender(decision.sender)
                  .setUid(Digests.of(fleet.id() + "/" + number + "/" + decision.now, 12))
                  .setUpkeep(Plans.hasUpkeep(plan))
                  .setOnline(online)
                  .setAutocommit(Plans.has(plan, Treatment.AUTOCOMMIT))
                  .setBackfill(Plans.isBackfill(plan))
                  .setPerTenant(TenantScripts.runsInTenants(fleet, submit.getOptions()))
                  .setUndoDigest(undoDigest(planned))
                  .setUser(decision.user)
                  .setSecondApprover(needsConsent(submit))
                  .build()));
      decision.record(
          submit.getAt() > decision.now
              ? new SagaScheduled(number, submit.getAt())
              : new SagaQueued(number));
      if (submit.getAt() > 0 && submit.getAt() < decision.now - Duration.ofMinutes(1).toMillis()) {
        decision.record(Code.TIME_HAD_PASSED.with().warning(number));
      }
      plan.getWarnings()
          .forEach(warning -> decision.record(Code.QUOTED.with(warning).warning(number)));
      if (holdsPassword
          && !submit.getOptions().getDryRun()
          && Secrets.holdsPassword(Submissions.work(planned, id, step).getSql())) {
        decision.record(Code.SCRIPT_NOT_KEPT.with().warning(number));
      }
      if (Plans.isTrial(submit.getOptions())) {
        warnOfTrial(planned, number);
      }
      earlier.add(number);
      after = id;
    }
  }

  private static String stepId(Planned planned, int step) {
    return StepIds.of(planned.getSubmit().getId(), step, planned.getPlans().size());
  }

  /** A round that is released does not give back what its small nodes have drawn from sequences. */
  private static boolean mayDraw(Submit submit, Plan plan) {
    return plan.getStatements().stream()
        .anyMatch(statement -> Sql.of(submit.getSql(), statement).effects().runsCode());
  }

  private void warnOfTrial(Planned planned, long saga) {
    if (planned.getUndo() == null) {
      decision.record(
          (fleet.saga(saga).triesByTenant() ? Code.WAVES_WITHOUT_UNDO : Code.TRIAL_WITHOUT_UNDO)
              .with()
              .warning(saga));
    }
    planned.getPlans().get(0).getStatements().stream()
        .filter(
            statement ->
                !fleet.saga(saga).triesByTenant()
                    && statement.getAlteration() != null
                    && !statement.getAlteration().getCopies()
                    && statement.getAlteration().getActions().stream()
                        .anyMatch(action -> ENFORCED_WHILE_STAGED.contains(action.getKind())))
        .findFirst()
        .ifPresent(
            statement ->
                decision.record(Code.STAGED_DURING_TRIAL.with(statement.getLine()).warning(saga)));
  }

  private boolean needsConsent(Submit submit) {
    return fleet.needsSecondApprover() && !submit.getOptions().getDryRun();
  }

  private static String undoDigest(Planned planned) {
    return planned.getUndo() == null ? "" : planned.getUndo().getDigest();
  }

  private static Refusal conflict(Why why) {
    return why.refusal(Objection.CONFLICT);
  }
}
