package dev.lockstep.query;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.log.Codec;
import dev.lockstep.input.Durations;
import dev.lockstep.input.Secrets;
import dev.lockstep.input.Texts;
import dev.lockstep.hazard.Review;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Submit;
import dev.lockstep.schemas.Treatment;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * The JSON document about what was submitted: all that an approver reads, with the passwords
 * masked.
 */
public final class ScriptReports {
  private static final int MOST_HAZARDS = 1000;

  private ScriptReports() {}

  /** {@code planned} is the submit of the saga with this outline. */
  public static ObjectNode of(Outline outline, Planned planned) {
    Submit submit = planned.getSubmit();
    ObjectNode report = script(submit.getSql(), planned.getPlans()).put("step", outline.getStep());
    Plan undoPlan = planned.getUndo();
    report.set(
        "undo",
        undoPlan == null ? null : script(requireNonNull(submit.getUndo()), List.of(undoPlan)));
    return report.set("options", options(submit));
  }

  private static ObjectNode script(String sql, List<Plan> plans) {
    String shown = Secrets.mask(sql);
    ObjectNode report = Reports.object().put("sql", shown).put("masked", !shown.equals(sql));
    Secrets.lineOfMaskedCode(sql).ifPresent(line -> report.put("mayHideCodeAt", line));
    ArrayNode steps = report.putArray("steps");
    plans.forEach(plan -> steps.addObject().set("lines", lines(sql, plan)));
    List<ObjectNode> hazards = PlanReports.hazards(sql, plans, new Review().of(sql, plans));
    ArrayNode listed = report.put("hazardCount", hazards.size()).putArray("hazards");
    for (ObjectNode hazard : hazards.subList(0, Math.min(hazards.size(), MOST_HAZARDS))) {
      for (String field : List.of("message", "safer")) {
        hazard.put(field, Secrets.mask(hazard.path(field).asText()));
      }
      listed.add(hazard);
    }
    ArrayNode special = report.putArray("treatments");
    plans.stream()
        .flatMap(plan -> plan.getStatements().stream())
        .filter(statement -> statement.getTreatment() != Treatment.ORDINARY)
        .forEach(
            statement ->
                special
                    .addObject()
                    .put("line", statement.getLine())
                    .put("treatment", Reports.word(statement.getTreatment())));
    return report;
  }

  /** The first and the last line of each run of the step's statements. */
  private static ArrayNode lines(String sql, Plan plan) {
    ArrayNode runs = Reports.object().arrayNode();
    ArrayNode run = null;
    for (Statement statement : plan.getStatements()) {
      int end = statement.getData() == null ? statement.getEnd() : statement.getData().getEnd();
      int last = statement.getLine() + Texts.lineBreaks(sql.substring(statement.getStart(), end));
      if (run != null && statement.getLine() <= run.get(1).asInt() + 1) {
        run.set(1, Math.max(last, run.get(1).asInt()));
      } else {
        run = runs.addArray().add(statement.getLine()).add(last);
      }
    }
    return runs;
  }

  /** As fields of a request's body, without those that have their defaults. */
  private static ObjectNode options(Submit submit) {
    Options options = submit.getOptions();
    Options defaults = Codec.defaultOptions();
    ObjectNode body = Reports.object();
    for (String flag :
        List.of("dryRun", "hold", "urgent", "online", "shared", "requireAll", "tenantBase")) {
      if ((Boolean) options.get(flag)) {
        body.put(flag, true);
      }
    }
    for (String time : List.of("lockTimeout", "lockBudget", "retryFor", "statementTimeout")) {
      if (!options.get(time).equals(defaults.get(time))) {
        body.put(time, format((Long) options.get(time)));
      }
    }
    if (options.getAwaitReplicas() > 0) {
      body.put("awaitReplicas", true).put("replicaTimeout", format(options.getAwaitReplicas()));
    }
    if (options.getCommit() != defaults.getCommit()) {
      body.put("commit", Reports.word(options.getCommit()));
    }
    options.getCanary().forEach(node -> body.withArray("canary").add(node));
    if (submit.getSteps()) {
      body.put("steps", true);
    }
    Optional.ofNullable(submit.getAfter()).ifPresent(id -> body.put("after", id));
    Optional.ofNullable(submit.getResume()).ifPresent(id -> body.put("resume", id));
    Optional.ofNullable(Reports.time(submit.getAt())).ifPresent(time -> body.put("at", time));
    return body;
  }

  private static String format(long millis) {
    return Durations.format(Duration.ofMillis(millis));
  }
}
