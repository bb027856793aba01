package dev.lockstep.query;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.events.Secrets;
import dev.lockstep.plan.Hazards;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import java.util.List;

/**
 * The JSON document about a script that has not run: its statements, its point of no return and its
 * hazards.
 */
public final class PlanReports {
  private PlanReports() {}

  public static ObjectNode of(String script, List<Plan> plans) {
    ObjectNode report = Reports.object().put("steps", plans.size());
    ArrayNode statements = report.putArray("statements");
    ArrayNode points = report.putArray("pointsOfNoReturn");
    ArrayNode hazards = report.putArray("hazards");
    ArrayNode warnings = report.putArray("warnings");
    for (int step = 1; step <= plans.size(); step++) {
      Plan plan = plans.get(step - 1);
      for (Statement statement : plan.getStatements()) {
        statements
            .addObject()
            .put("step", step)
            .put("line", statement.getLine())
            .put("treatment", Reports.word(statement.getTreatment()))
            .put("sql", Secrets.mask(script.substring(statement.getStart(), statement.getEnd())));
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
    Hazards.of(script)
        .forEach(
            hazard ->
                hazards
                    .addObject()
                    .put("type", Reports.word(hazard.type()))
                    .put("line", hazard.line())
                    .put("message", hazard.message())
                    .put("safer", hazard.safer()));
    return report;
  }
}
