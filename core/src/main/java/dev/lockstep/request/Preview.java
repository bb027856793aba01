package dev.lockstep.request;

import dev.lockstep.document.PlanReport;
import dev.lockstep.document.PreviewReport;
import dev.lockstep.document.TenantsReport;
import dev.lockstep.engine.Engine;
import dev.lockstep.fleet.Admissibility;
import dev.lockstep.hazard.Losses;
import dev.lockstep.hazard.Review;
import dev.lockstep.input.Refused;
import dev.lockstep.input.Texts;
import dev.lockstep.plan.Plans;
import dev.lockstep.reason.Code;
import dev.lockstep.report.PlanReports;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.Submit;
import dev.lockstep.state.SagaView;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Answers what a submit would do. It refuses what the submit would, and what is sure to abort
 * before it runs.
 */
final class Preview {
  private Preview() {}

  static PreviewReport of(Engine engine, Planned planned, String user) {
    Submit submit = planned.getSubmit();
    String effect =
        engine.query(
            fleet -> effect(new Admissibility(fleet, System.currentTimeMillis(), user), planned));
    PlanReport plan = PlanReports.of(submit.getSql(), planned.getPlans(), new Review());
    return new PreviewReport(
        new PlanReport(
            plan.steps(),
            plan.statements(),
            plan.pointsOfNoReturn(),
            plan.hazards(),
            Stream.concat(
                    plan.warnings().stream(),
                    Optional.ofNullable(submit.getUndo())
                        .flatMap(Losses::warningAboutUndo)
                        .stream())
                .toList()),
        effect);
  }

  /** Only the nodes know their tenants, so a submit finds this out in its rehearsal. */
  static void requireCanaries(List<String> names, TenantsReport active) {
    Set<String> known =
        active.tenants().stream().map(TenantsReport.Entry::name).collect(Collectors.toSet());
    List<String> absent = names.stream().filter(name -> !known.contains(name)).toList();
    if (active.complete() && !absent.isEmpty()) {
      throw new Refused(
          Code.CANARY_TENANTS_ABSENT.with(Texts.names(absent)).refusal(Objection.INVALID));
    }
  }

  private static String effect(Admissibility rules, Planned planned) {
    Submit submit = planned.getSubmit();
    if (rules.repeated(planned).isPresent()) {
      return "This id was used before for the same script, so nothing new runs.";
    }
    List<Long> done = new ArrayList<>();
    Refusal refusal = rules.objection(planned, done);
    if (refusal != null) {
      throw new Refused(refusal);
    }
    requirePredecessor(rules, submit);
    return (submit.getAt() > rules.now()
            ? "It enters the queue at " + Instant.ofEpochMilli(submit.getAt()) + ". "
            : "")
        + (rules.needsConsent(submit)
            ? "It waits until another user approves it. "
            : submit.getOptions().getHold() ? "It is staged, and waits for an approval. " : "")
        + (done.isEmpty()
            ? ""
            : "It skips the " + Texts.count(done.size(), "step") + " that committed before. ")
        + outcome(submit.getOptions(), planned.getPlans(), planned.getUndo() != null);
  }

  private static void requirePredecessor(Admissibility rules, Submit submit) {
    SagaView before = submit.getAfter() == null ? null : rules.fleet().saga(submit.getAfter());
    if (submit.getAfter() != null
        && (before == null
            ? submit.getAt() <= rules.now()
            : !before.isUndecided() && !before.isCommitted())) {
      throw new Refused(
          Objection.CONFLICT,
          "it would abort: "
              + (before == null ? Code.AFTER_UNKNOWN : Code.AFTER_UNCOMMITTED)
                  .with(submit.getAfter())
                  .words());
    }
  }

  private static String outcome(Options options, List<Plan> plans, boolean hasUndo) {
    if (options.getDryRun()) {
      return "It runs on every member, and is rolled back.";
    }
    List<String> exceptions = new ArrayList<>();
    if (Plans.isTrial(options)) {
      exceptions.add(
          "It commits on "
              + Texts.names(
                  options.getCanary().isEmpty() ? options.getCanaryTenants() : options.getCanary())
              + " first, and waits for an approval."
              + (hasUndo ? "" : " There is no undo script, so a cancel cannot take it back."));
    }
    if (options.getLeaveOutFailed() > 0) {
      exceptions.add(
          "It commits even if it fails in up to "
              + Texts.count(options.getLeaveOutFailed(), "target")
              + ". Those are then behind.");
    }
    if (options.getTenantBatch() > 0) {
      exceptions.add(
          "It is rehearsed in every tenant, and then commits batch by batch, which is not atomic.");
    }
    if (plans.stream().anyMatch(Plans::commitsByItself)) {
      exceptions.add(
          "It has "
              + (plans.stream().anyMatch(Plans::isBackfill) ? "a backfill" : "an autocommit step")
              + ", which is not atomic.");
    }
    return exceptions.isEmpty()
        ? (plans.size() > 1 ? "Each of " + plans.size() + " steps" : "It")
            + " is applied on every member or on none."
        : String.join(" ", exceptions);
  }
}
