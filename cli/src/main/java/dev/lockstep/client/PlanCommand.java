package dev.lockstep.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.cli.Exit;
import dev.lockstep.cli.Output;
import dev.lockstep.cli.Scripts;
import dev.lockstep.cli.Stop;
import dev.lockstep.events.Secrets;
import dev.lockstep.events.Texts;
import dev.lockstep.plan.Planner;
import dev.lockstep.plan.ScriptRefused;
import dev.lockstep.query.Reports;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code lockstep plan}. */
@CommandLine.Command(
    name = "plan",
    description = "Show a script's statements and their treatments. Needs no server.")
public final class PlanCommand implements Callable<Integer> {
  private static final int EXCERPT = 80;

  @Parameters(paramLabel = "FILE", description = "The script; - reads standard input.")
  String file;

  @Option(names = "--steps", description = "Plan the script as a chain of sagas.")
  boolean steps;

  @Mixin ClientOptions options;

  @Override
  public Integer call() {
    String script = Scripts.read(file);
    List<Plan> plans = plan(script, steps);
    ObjectNode report = Reports.object().put("steps", plans.size());
    ArrayNode statements = report.putArray("statements");
    ArrayNode warnings = report.putArray("warnings");
    for (int step = 1; step <= plans.size(); step++) {
      for (Statement statement : plans.get(step - 1).getStatements()) {
        statements
            .addObject()
            .put("step", step)
            .put("line", statement.getLine())
            .put("treatment", Reports.word(statement.getTreatment()))
            .put("sql", Secrets.mask(script.substring(statement.getStart(), statement.getEnd())));
      }
      plans.get(step - 1).getWarnings().forEach(warnings::add);
    }
    options.output().result(report, PlanCommand::describe);
    return Exit.DONE;
  }

  static List<Plan> plan(String script, boolean steps) {
    try {
      return Planner.plan(script, steps);
    } catch (ScriptRefused refused) {
      throw new Stop(Exit.REFUSED, refused.refusal().getMessage(), refused.refusal().getLine())
          .showing(script);
    }
  }

  private static String describe(JsonNode report) {
    int steps = report.path("steps").asInt();
    int first = steps > 1 ? 0 : 1;
    List<List<String>> rows = new ArrayList<>();
    rows.add(List.of("STEP", "LINE", "TREATMENT", "STATEMENT").subList(first, 4));
    for (JsonNode statement : report.path("statements")) {
      rows.add(
          List.of(
                  SagaText.field(statement, "step"),
                  SagaText.field(statement, "line"),
                  SagaText.field(statement, "treatment"),
                  Texts.clip(SagaText.field(statement, "sql").replaceAll("\\s+", " "), EXCERPT))
              .subList(first, 4));
    }
    StringBuilder text = new StringBuilder(Output.table(rows));
    report
        .path("warnings")
        .forEach(warning -> text.append("Warning: ").append(warning.asText()).append('\n'));
    return text.append(
            steps > 1
                ? steps + " steps, each applied on every node or on none."
                : "One saga, applied on every node or on none.")
        .toString();
  }
}
