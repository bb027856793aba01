package dev.lockstep.report;

import static java.util.Objects.requireNonNull;

import dev.lockstep.document.HazardReport;
import dev.lockstep.document.ScriptReport;
import dev.lockstep.hazard.Losses;
import dev.lockstep.hazard.Review;
import dev.lockstep.input.Secrets;
import dev.lockstep.input.Texts;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Submit;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.submission.SubmitOption;
import dev.lockstep.submission.SubmitOptions;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;

/** Makes the report about what was submitted. */
public final class ScriptReports {
  private static final int MOST_HAZARDS = 1000;

  private ScriptReports() {}

  /** {@code planned} is the submit of the saga with this outline. */
  public static ScriptReport of(Outline outline, Planned planned) {
    Submit submit = planned.getSubmit();
    Plan undo = planned.getUndo();
    return new ScriptReport(
        script(submit.getSql(), planned.getPlans()),
        outline.getStep(),
        undo == null ? null : script(requireNonNull(submit.getUndo()), List.of(undo)),
        Optional.ofNullable(submit.getUndo()).flatMap(Losses::warningAboutUndo).orElse(null),
        SubmitOptions.of(submit).with(SubmitOption.UNDO, null).asMap());
  }

  private static ScriptReport.Script script(String sql, List<Plan> plans) {
    String shown = Secrets.mask(sql);
    List<HazardReport> hazards = PlanReports.hazards(sql, plans, new Review().of(sql, plans));
    return new ScriptReport.Script(
        shown,
        !shown.equals(sql),
        Secrets.lineOfMaskedCode(sql).stream().boxed().findFirst().orElse(null),
        plans.stream().map(plan -> step(sql, plan)).toList(),
        hazards.size(),
        hazards.stream()
            .limit(MOST_HAZARDS)
            .map(
                hazard ->
                    hazard
                        .withMessage(Secrets.mask(hazard.message()))
                        .withSafer(Secrets.mask(hazard.safer())))
            .toList(),
        plans.stream()
            .flatMap(plan -> plan.getStatements().stream())
            .filter(statement -> statement.getTreatment() != Treatment.ORDINARY)
            .map(
                statement ->
                    new ScriptReport.Treated(statement.getLine(), statement.getTreatment()))
            .toList());
  }

  private static ScriptReport.Step step(String sql, Plan plan) {
    Deque<List<Integer>> runs = new ArrayDeque<>();
    for (Statement statement : plan.getStatements()) {
      int end = statement.getData() == null ? statement.getEnd() : statement.getData().getEnd();
      int last = statement.getLine() + Texts.lineBreaks(sql.substring(statement.getStart(), end));
      List<Integer> run =
          !runs.isEmpty() && statement.getLine() <= runs.getLast().get(1) + 1
              ? runs.removeLast()
              : List.of(statement.getLine(), last);
      runs.add(List.of(run.get(0), Math.max(last, run.get(1))));
    }
    return new ScriptReport.Step(List.copyOf(runs));
  }
}
