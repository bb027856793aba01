package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Digests;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Secrets;
import dev.lockstep.input.StepIds;
import dev.lockstep.plan.Plans;
import dev.lockstep.reason.Code;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.ChainResumed;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.RequestRepeated;
import dev.lockstep.schemas.SagaAccepted;
import dev.lockstep.schemas.SagaQueued;
import dev.lockstep.schemas.SagaScheduled;
import dev.lockstep.schemas.Submit;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.sql.Sql;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.SagaView;
import dev.lockstep.submission.Submissions;
import dev.lockstep.submission.SubmitOptions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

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
  private final Admissibility rules;

  Admission(Decision decision) {
    this.decision = decision;
    this.fleet = decision.fleet;
    rules = new Admissibility(fleet, decision.now, decision.user);
  }

  void submit(Planned planned, long offset) {
    SagaView first = rules.repeated(planned).orElse(null);
    if (first != null) {
      decision.record(
          new RequestRepeated(
              first.number(),
              first.isRecovered() ? List.of() : differences(first.outline(), planned)));
      return;
    }
    List<Long> done = new ArrayList<>();
    Refusal refusal = rules.objection(planned, done);
    if (refusal != null) {
      decision.record(refusal);
    } else {
      accept(planned, offset, done);
    }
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
                  .setSecondApprover(rules.needsConsent(submit))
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

  private static String undoDigest(Planned planned) {
    return planned.getUndo() == null ? "" : planned.getUndo().getDigest();
  }
}
