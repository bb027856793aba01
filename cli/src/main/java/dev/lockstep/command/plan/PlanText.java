package dev.lockstep.command.plan;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.client.SagaText;
import dev.lockstep.input.Texts;
import dev.lockstep.terminal.Output;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** A plan's report as text. */
final class PlanText {
  private static final int EXCERPT = 80;

  private PlanText() {}

  static String ofScript(JsonNode report) {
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
    for (JsonNode statement : report.path("statements")) {
      if (!statement.path("stages").isEmpty()) {
        text.append(
            "Where the table is big, line "
                + statement.path("line")
                + " stages "
                + statement
                    .path("stages")
                    .valueStream()
                    .map(JsonNode::asText)
                    .collect(Collectors.joining("; "))
                + ".\n");
      }
    }
    for (JsonNode point : report.path("pointsOfNoReturn")) {
      text.append(
          "Point of no return"
              + (steps > 1 ? " of step " + point.path("step") : "")
              + ": when every node has "
              + (point.path("afterLine").asInt() > 0
                  ? "run line " + point.path("afterLine") + " and "
                  : "")
              + "voted yes."
              + (point.path("linesBeyond").isEmpty()
                  ? ""
                  : " The drops and upkeep of line "
                      + SagaText.join(point.path("linesBeyond"))
                      + " follow it.")
              + "\n");
    }
    return text
        + remarks(report)
        + (hasAutocommit(report)
            ? Texts.count(steps, "step")
                + ". An autocommit step is not atomic; any other is applied on every node or on none."
            : steps > 1
                ? steps + " steps, each applied on every node or on none."
                : "One saga, applied on every node or on none.");
  }

  static String ofDirectory(JsonNode report) {
    List<List<String>> rows =
        new ArrayList<>(List.of(List.of("MIGRATION", "STEPS", "STATEMENTS", "HAZARDS")));
    for (JsonNode file : report.path("files")) {
      String treatments =
          file
              .path("statements")
              .valueStream()
              .collect(
                  Collectors.groupingBy(
                      statement -> statement.path("treatment").asText(),
                      TreeMap::new,
                      Collectors.counting()))
              .entrySet()
              .stream()
              .map(count -> count.getValue() + " " + count.getKey())
              .collect(Collectors.joining(", "));
      rows.add(
          List.of(
              SagaText.field(file, "name"),
              SagaText.field(file, "steps"),
              treatments.isEmpty() ? "none" : treatments,
              file.path("hazards").isEmpty() ? "" : "" + file.path("hazards").size()));
    }
    return Output.table(rows)
        + remarks(report)
        + Texts.count(report.path("files").size(), "migration")
        + " of "
        + SagaText.field(report, "format")
        + ", with "
        + Texts.count(report.path("hazards").size(), "hazard")
        + ". Each step"
        + (report.path("files").valueStream().anyMatch(PlanText::hasAutocommit)
            ? ", but for an autocommit step,"
            : "")
        + " is applied on every node or on none, and its commit is a point of no return.";
  }

  private static String remarks(JsonNode report) {
    StringBuilder text = new StringBuilder();
    for (JsonNode hazard : report.path("hazards")) {
      text.append(
          (hazard.path("allowed").asBoolean() ? "Allowed hazard " : "Hazard ")
              + SagaText.field(hazard, "type")
              + " at "
              + (hazard.has("file") ? SagaText.field(hazard, "file") + ":" : "line ")
              + hazard.path("line")
              + ": "
              + SagaText.field(hazard, "message")
              + (hazard.path("allowed").asBoolean()
                  ? ""
                  : "\n  Safer: "
                      + SagaText.field(hazard, "safer")
                      + (hazard.path("online").asBoolean()
                          ? "\n  Or give --online, which removes this hazard."
                          : ""))
              + "\n");
    }
    report
        .path("warnings")
        .forEach(warning -> text.append("Warning: ").append(warning.asText()).append('\n'));
    return text.toString();
  }

  private static boolean hasAutocommit(JsonNode report) {
    return report.path("statements").findValuesAsText("treatment").contains("autocommit");
  }
}
