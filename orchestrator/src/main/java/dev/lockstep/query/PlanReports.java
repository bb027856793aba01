package dev.lockstep.query;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.events.Secrets;
import dev.lockstep.hazard.Hazard;
import dev.lockstep.hazard.Review;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import java.util.List;
import java.util.Map;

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
                .putArray("locks");
        reviewed
            .locks()
            .getOrDefault(statement.getStart(), Map.of())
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
    reviewed.hazards().stream().map(PlanReports::hazard).forEach(hazards::add);
    reviewed.warnings().forEach(warnings::add);
    return report;
  }

  private static ObjectNode hazard(Hazard hazard) {
    Hazard.Impact impact = hazard.impact();
    return Reports.object()
        .put("type", hazard.type().word())
        .put("line", hazard.line())
        .put("message", hazard.message())
        .put("safer", hazard.advice().text())
        .put("allowed", hazard.allowed())
        .put("table", impact == null ? null : impact.table())
        .put("lock", impact == null ? null : impact.lock().words())
        .put("work", impact == null ? null : Reports.word(impact.work()));
  }
}
