package dev.lockstep.report;

import dev.lockstep.document.HazardReport;
import dev.lockstep.document.HazardReportBuilder;
import dev.lockstep.document.PartReport;
import dev.lockstep.document.PlanReport;
import dev.lockstep.hazard.Advice;
import dev.lockstep.hazard.Hazard;
import dev.lockstep.hazard.Review;
import dev.lockstep.input.Refused;
import dev.lockstep.input.Secrets;
import dev.lockstep.input.Texts;
import dev.lockstep.plan.Planner;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.Alteration;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Makes the report about a script that has not run. */
public final class PlanReports {
  private PlanReports() {}

  /** {@code review} knows the scripts that come before this one. */
  public static PlanReport of(String script, List<Plan> plans, Review review) {
    Review.Result reviewed = review.of(script, plans);
    List<PlanReport.Entry> statements = new ArrayList<>();
    List<PlanReport.PointOfNoReturn> points = new ArrayList<>();
    for (int step = 1; step <= plans.size(); step++) {
      List<Statement> own = plans.get(step - 1).getStatements();
      for (Statement statement : own) {
        statements.add(
            new PlanReport.Entry(
                step,
                statement.getLine(),
                statement.getTreatment(),
                Secrets.mask(script.substring(statement.getStart(), statement.getEnd())),
                stages(statement),
                reviewed.of(statement).locks().entrySet().stream()
                    .map(lock -> new PartReport.Lock(lock.getKey(), lock.getValue().words()))
                    .toList()));
      }
      points.add(
          new PlanReport.PointOfNoReturn(
              step,
              own.stream()
                  .filter(statement -> statement.getTreatment() != Treatment.UPKEEP)
                  .mapToInt(Statement::getLine)
                  .max()
                  .orElse(0),
              own.stream()
                  .filter(
                      statement ->
                          statement.getTreatment() == Treatment.UPKEEP
                              || statement.getTreatment() == Treatment.RETIRED)
                  .map(Statement::getLine)
                  .distinct()
                  .toList()));
    }
    return new PlanReport(
        plans.size(),
        statements,
        points,
        hazards(script, plans, reviewed),
        Stream.concat(
                plans.stream().flatMap(plan -> plan.getWarnings().stream()),
                reviewed.warnings().stream())
            .toList());
  }

  /** Those that remain once the online statements are staged. */
  static List<HazardReport> hazards(String script, List<Plan> plans, Review.Result reviewed) {
    Set<Hazard> staged = stagedAway(plans, reviewed);
    Set<Hazard> avoidable =
        reviewed.hazards().stream().noneMatch(Hazard::growsWithTable)
            ? Set.of()
            : stagedAway(online(script, plans), reviewed);
    return reviewed.hazards().stream()
        .filter(hazard -> !staged.contains(hazard))
        .map(hazard -> hazard(hazard, avoidable.contains(hazard)))
        .toList();
  }

  /**
   * The hazards of the statements that are online. A copy of a table fires no trigger, so it cannot
   * stand for an UPDATE that does.
   */
  private static Set<Hazard> stagedAway(List<Plan> plans, Review.Result reviewed) {
    return plans.stream()
        .flatMap(plan -> plan.getStatements().stream())
        .filter(statement -> statement.getTreatment() == Treatment.ONLINE)
        .flatMap(statement -> reviewed.of(statement).slow().stream())
        .filter(hazard -> hazard.advice() != Advice.FIRE_IN_BATCHES)
        .collect(Collectors.toSet());
  }

  private static List<Plan> online(String script, List<Plan> plans) {
    try {
      return Planner.planMigration(script, plans.size() > 1, true);
    } catch (Refused needsSteps) {
      return plans;
    }
  }

  private static HazardReport hazard(Hazard hazard, boolean avoidable) {
    Hazard.Impact impact = hazard.impact();
    return HazardReportBuilder.builder()
        .type(hazard.type().word())
        .line(hazard.line())
        .message(hazard.message())
        .safer(hazard.advice().text())
        .allowed(hazard.allowed())
        .table(impact == null ? null : impact.table().toString())
        .lock(impact == null ? null : impact.lock().words())
        .work(impact == null ? null : Texts.word(impact.work()))
        .online(avoidable)
        .build();
  }

  /** What an online statement does before the transaction, on a table that is big. */
  private static List<String> stages(Statement statement) {
    Alteration alteration = statement.getAlteration();
    if (statement.getTreatment() != Treatment.ONLINE || alteration == null) {
      return List.of();
    }
    if (alteration.getCopies()) {
      return List.of("a copy of the table");
    }
    return alteration.getActions().stream()
        .map(
            action ->
                switch (action.getKind()) {
                  case AS_WRITTEN, FILL, REBUILD, CLUSTER -> "";
                  case ADD_COLUMN, RETYPE ->
                      action.getKind() == ActionKind.RETYPE || action.getSlow()
                          ? "a copy of the table, unless the change needs no rewrite"
                          : "";
                  case NOT_NULL -> "a proof that " + action.getName() + " has no nulls";
                  case CHECK -> "a validated check";
                  case FOREIGN_KEY -> "a proof of the foreign key";
                  case INDEX -> "an index";
                  case UNIQUE, PRIMARY_KEY, UNIQUE_INDEX -> "a unique index";
                })
        .filter(words -> !words.isEmpty())
        .distinct()
        .toList();
  }
}
