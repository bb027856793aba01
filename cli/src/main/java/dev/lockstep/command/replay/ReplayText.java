package dev.lockstep.command.replay;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.client.SagaText;
import dev.lockstep.input.Texts;
import dev.lockstep.terminal.Output;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** A replay's report as text. */
public final class ReplayText {
  private static final int EVENT = 60;

  private ReplayText() {}

  public static String describe(JsonNode report) {
    StringBuilder text =
        new StringBuilder(
                "Saga "
                    + SagaText.field(report, "id")
                    + " of fleet "
                    + SagaText.field(report, "fleet")
                    + ", from "
                    + report.at("/timeline/0/time").asText()
                    + "\n")
            .append(timeline(report.path("timeline").valueStream().toList()));
    if (report.has("difference")) {
      return text + difference(report.path("difference")) + SagaText.field(report, "cause");
    }
    if (report.has("after")) {
      return text
          + "State after input "
          + report.path("until")
          + ":\n"
          + report.path("after").toPrettyString();
    }
    JsonNode waiting = report.path("unjournalled");
    text.append(comparison(report) + ".\n")
        .append(
            waiting.has("crash")
                ? "The deciders fail on an input that is not journalled yet, at "
                    + SagaText.field(waiting, "crash")
                    + "\n"
                : waiting.path("inputs").asInt() > 0
                    ? Texts.count(waiting.path("inputs").asInt(), "input")
                        + " of this fleet still await a server.\n"
                    : "");
    return text + SagaText.field(report, "cause");
  }

  static String describeAll(JsonNode report) {
    JsonNode difference = report.path("difference");
    return report.path("matches").asBoolean()
        ? (report.path("olderInputs").asLong() > 0
                ? comparison(report) + ".\nIn all: "
                : "The replay matches the record: ")
            + Texts.count(report.path("inputs").asLong(), "input")
            + " and "
            + Texts.count(report.path("sagas").asLong(), "saga")
            + " of fleet "
            + SagaText.field(report, "fleet")
            + "."
        : difference(difference)
            + "The replay differs from the record at input "
            + difference.path("input")
            + " ("
            + SagaText.field(difference, "time")
            + ", "
            + SagaText.field(difference, "event")
            + ").";
  }

  private static String comparison(JsonNode report) {
    long older = report.path("olderInputs").asLong();
    if (older == 0) {
      return "The replay matches the record";
    }
    return older == report.path("inputs").asLong()
        ? "This was recorded under older rules, so it is shown from its recorded facts and was not decided anew"
        : "The first "
            + Texts.count(older, "input")
            + " of "
            + report.path("inputs")
            + ", recorded under older rules, "
            + (older == 1 ? "was" : "were")
            + " not decided anew. For the rest the replay matches the record";
  }

  static String timeline(List<JsonNode> steps) {
    List<List<String>> rows =
        new ArrayList<>(List.of(List.of("#", "TIME", "NODE", "INPUT", "DECISION (WHY)")));
    for (JsonNode step : steps) {
      String why = SagaText.field(step, "why");
      rows.add(
          List.of(
              SagaText.field(step, "n"),
              SagaText.field(step, "time").replaceAll(".*T|Z", ""),
              SagaText.field(step, "node"),
              Texts.clip(SagaText.field(step, "event"), EVENT),
              SagaText.field(step, "decision") + (why.isEmpty() ? "" : " (" + why + ")")));
    }
    return Output.table(rows);
  }

  static String difference(JsonNode difference) {
    return difference.hasNonNull("crash")
        ? "The deciders fail on this input: " + SagaText.field(difference, "crash") + "\n"
        : "--- recorded fact "
            + difference.path("fact")
            + "\n+++ recomputed\n"
            + difference
                .path("diff")
                .valueStream()
                .map(line -> line.asText() + "\n")
                .collect(Collectors.joining());
  }
}
