package dev.lockstep.query;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.input.Secrets;
import dev.lockstep.hazard.Hazard;
import dev.lockstep.hazard.Review;
import dev.lockstep.plan.Planner;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.Alteration;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.input.Refused;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * The JSON document about a script that has not run: its statements, its point of no return and its
 * hazards.
 */
public final class PlanReports {
  private PlanReports() {}

  /** {@code review} knows the scripts that come before this one. */
  public static ObjectNode of(String script, List<Plan> plans, Review review) {
    Review.Result reviewed = review.of(script, plans);
    ObjectNode report = Reports.object().put("steps", plans.size());
    ArrayNode statements = report.putArray("statements");
    ArrayNode points = report.putArray("pointsOfNoReturn");
    ArrayNode hazards = report.putArray("hazards");
    ArrayNode warnings = report.putArray("warnings");
    for (int step = 1; step <= plans.size(); step++) {
      Plan plan = plans.get(step - 1);
      for (Statement statement : plan.getStatements()) {
        ArrayNode locks =
            statements
                .addObject()
                .put("step", step)
                .put("line", statement.getLine())
                .put("treatment", Reports.word(statement.getTreatment()))
                .put(
                    "sql", Secrets.mask(script.substring(statement.getStart(), statement.getEnd())))
                .<ObjectNode>set("stages", stages(statement))
                .putArray("locks");
        reviewed
            .of(statement)
            .locks()
            .forEach(
                (object, lock) ->
                    locks.addObject().put("object", object).put("mode", lock.words()));
      }
      ObjectNode point =
          points
              .addObject()
              .put("step", step)
              .put(
                  "afterLine",
                  plan.getStatements().stream()
                      .filter(statement -> statement.getTreatment() != Treatment.UPKEEP)
                      .mapToInt(Statement::getLine)
                      .max()
                      .orElse(0));
      plan.getStatements().stream()
          .filter(
              statement ->
                  statement.getTreatment() == Treatment.UPKEEP
                      || statement.getTreatment() == Treatment.RETIRED)
          .map(Statement::getLine)
          .distinct()
          .forEach(point.putArray("linesBeyond")::add);
      plan.getWarnings().forEach(warnings::add);
    }
    hazards.addAll(hazards(script, plans, reviewed));
    reviewed.warnings().forEach(warnings::add);
    return report;
  }

  /** Those that remain once the online statements are staged. */
  static List<ObjectNode> hazards(String script, List<Plan> plans, Review.Result reviewed) {
    Set<Hazard> staged = stagedAway(plans, reviewed);
    Set<Hazard> avoidable =
        reviewed.hazards().stream().noneMatch(Hazard::growsWithTable)
            ? Set.of()
            : stagedAway(online(script, plans), reviewed);
    return reviewed.hazards().stream()
        .filter(hazard -> !staged.contains(hazard))
        .map(hazard -> hazard(hazard).put("online", avoidable.contains(hazard)))
        .toList();
  }

  /** The hazards of the statements that are online. */
  private static Set<Hazard> stagedAway(List<Plan> plans, Review.Result reviewed) {
    return plans.stream()
        .flatMap(plan -> plan.getStatements().stream())
        .filter(statement -> statement.getTreatment() == Treatment.ONLINE)
        .flatMap(statement -> reviewed.of(statement).slow().stream())
        .collect(Collectors.toSet());
  }

  private static List<Plan> online(String script, List<Plan> plans) {
    try {
      return Planner.planMigration(script, plans.size() > 1, true);
    } catch (Refused needsSteps) {
      return plans;
    }
  }

  private static ObjectNode hazard(Hazard hazard) {
    Hazard.Impact impact = hazard.impact();
    return Reports.object()
        .put("type", hazard.type().word())
        .put("line", hazard.line())
        .put("message", hazard.message())
        .put("safer", hazard.advice().text())
        .put("allowed", hazard.allowed())
        .put("table", impact == null ? null : impact.table().toString())
        .put("lock", impact == null ? null : impact.lock().words())
        .put("work", impact == null ? null : Reports.word(impact.work()));
  }

  /** What an online statement does before the transaction, on a table that is big. */
  private static ArrayNode stages(Statement statement) {
    ArrayNode stages = Reports.object().arrayNode();
    Alteration alteration = statement.getAlteration();
    if (statement.getTreatment() != Treatment.ONLINE || alteration == null) {
      return stages;
    }
    if (alteration.getCopies()) {
      return stages.add("a copy of the table");
    }
    alteration.getActions().stream()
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
        .forEach(stages::add);
    return stages;
  }
}
