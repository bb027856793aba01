package dev.lockstep.command.replay;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.document.Json;
import dev.lockstep.input.Texts;
import dev.lockstep.output.Output;
import dev.lockstep.replay.Difference;
import dev.lockstep.replay.JournalCheck;
import dev.lockstep.replay.ReplayReport;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** A replay's report as text. */
public final class ReplayText {
  private static final int EVENT = 60;

  private ReplayText() {}

  public static String describe(ReplayReport report) {
    StringBuilder text =
        new StringBuilder(
                "Saga "
                    + Output.cell(report.id())
                    + " of fleet "
                    + Output.cell(report.fleet())
                    + ", from "
                    + report.timeline().stream()
                        .findFirst()
                        .map(step -> step.input().time().toString())
                        .orElse("")
                    + "\n")
            .append(timeline(report.timeline()));
    if (report.difference() != null) {
      return text + difference(report.difference()) + Output.cell(report.cause());
    }
    if (report.after() != null) {
      return text
          + "State after input "
          + report.until()
          + ":\n"
          + Json.tree(report.after()).toPrettyString();
    }
    ReplayReport.Waiting waiting =
        requireNonNullElse(report.unjournalled(), new ReplayReport.Waiting(0, null));
    text.append(comparison(report.olderInputs(), report.inputs()) + ".\n")
        .append(
            waiting.crash() != null
                ? "The deciders fail on an input that is not journalled yet, at "
                    + Output.cell(waiting.crash())
                    + "\n"
                : waiting.inputs() > 0
                    ? Texts.count(waiting.inputs(), "input")
                        + " of this fleet still await a server.\n"
                    : "");
    return text + Output.cell(report.cause());
  }

  static String describeAll(JournalCheck report) {
    JournalCheck.Found found = report.difference();
    return found == null
        ? (report.olderInputs() > 0
                ? comparison(report.olderInputs(), report.inputs()) + ".\nIn all: "
                : "The replay matches the record: ")
            + Texts.count(report.inputs(), "input")
            + " and "
            + Texts.count(report.sagas(), "saga")
            + " of fleet "
            + Output.cell(report.fleet())
            + "."
        : difference(found.what())
            + "The replay differs from the record at input "
            + found.what().input()
            + " ("
            + found.at().time()
            + ", "
            + found.at().event()
            + ").";
  }

  private static String comparison(long older, long inputs) {
    if (older == 0) {
      return "The replay matches the record";
    }
    return older == inputs
        ? "This was recorded under older rules, so it is shown from its recorded facts and was not decided anew"
        : "The first "
            + Texts.count(older, "input")
            + " of "
            + inputs
            + ", recorded under older rules, "
            + (older == 1 ? "was" : "were")
            + " not decided anew. For the rest the replay matches the record";
  }

  static String timeline(List<ReplayReport.Step> steps) {
    List<List<String>> rows =
        new ArrayList<>(List.of(List.of("#", "TIME", "NODE", "INPUT", "DECISION (WHY)")));
    for (ReplayReport.Step step : steps) {
      String why = Output.cell(step.why());
      rows.add(
          List.of(
              Output.cell(step.n()),
              step.input().time().toString().replaceAll(".*T|Z", ""),
              Output.cell(step.input().node()),
              Texts.clip(Output.cell(step.input().event()), EVENT),
              Output.cell(step.decision()) + (why.isEmpty() ? "" : " (" + why + ")")));
    }
    return Output.table(rows);
  }

  static String difference(Difference difference) {
    return difference.crash() != null
        ? "The deciders fail on this input: " + Output.cell(difference.crash()) + "\n"
        : "--- recorded fact "
            + difference.fact()
            + "\n+++ recomputed\n"
            + difference.diff().stream().map(line -> line + "\n").collect(Collectors.joining());
  }
}
