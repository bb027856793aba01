package dev.lockstep.command.plan;

import dev.lockstep.document.HazardReport;
import dev.lockstep.document.PlanReport;
import dev.lockstep.flow.DirectoryPlan;
import dev.lockstep.input.Texts;
import dev.lockstep.output.Output;
import dev.lockstep.schemas.Treatment;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A plan's report as text. */
final class PlanText {
  private static final int EXCERPT = 80;

  private PlanText() {}

  static String ofScript(PlanReport report) {
    int steps = report.steps();
    int first = steps > 1 ? 0 : 1;
    List<List<String>> rows = new ArrayList<>();
    rows.add(List.of("STEP", "LINE", "TREATMENT", "STATEMENT").subList(first, 4));
    for (PlanReport.Entry statement : report.statements()) {
      rows.add(
          List.of(
                  Output.cell(statement.step()),
                  Output.cell(statement.line()),
                  Output.cell(statement.treatment()),
                  Texts.clip(Output.cell(statement.sql()).replaceAll("\\s+", " "), EXCERPT))
              .subList(first, 4));
    }
    StringBuilder text = new StringBuilder(Output.table(rows));
    for (PlanReport.Entry statement : report.statements()) {
      if (statement.treatment() == Treatment.BACKFILL) {
        text.append(
            "Line "
                + statement.line()
                + " runs in batches. Each commits, and stays if the saga aborts.\n");
      }
      if (!statement.stages().isEmpty()) {
        text.append(
            "Where the table is big, line "
                + statement.line()
                + " stages "
                + String.join("; ", statement.stages())
                + ".\n");
      }
    }
    for (PlanReport.PointOfNoReturn point : report.pointsOfNoReturn()) {
      text.append(
          "Point of no return"
              + (steps > 1 ? " of step " + point.step() : "")
              + ": when every node has "
              + (point.afterLine() > 0 ? "run line " + point.afterLine() + " and " : "")
              + "voted yes."
              + (point.linesBeyond().isEmpty()
                  ? ""
                  : " The drops and upkeep of line "
                      + point.linesBeyond().stream()
                          .map(String::valueOf)
                          .collect(Collectors.joining(", "))
                      + " follow it.")
              + "\n");
    }
    return text
        + remarks(report.hazards(), report.warnings())
        + (!notAtomic(Stream.of(report)).isEmpty()
            ? Texts.count(steps, "step")
                + ". Each, but for "
                + notAtomic(Stream.of(report))
                + ", is applied on every node or on none."
            : steps > 1
                ? steps + " steps, each applied on every node or on none."
                : "One saga, applied on every node or on none.");
  }

  static String ofDirectory(DirectoryPlan report) {
    List<List<String>> rows =
        new ArrayList<>(List.of(List.of("MIGRATION", "STEPS", "STATEMENTS", "HAZARDS")));
    for (DirectoryPlan.File named : report.files()) {
      PlanReport file = named.plan();
      String treatments =
          file.statements().stream()
              .collect(
                  Collectors.groupingBy(
                      statement -> Texts.word(statement.treatment()),
                      TreeMap::new,
                      Collectors.counting()))
              .entrySet()
              .stream()
              .map(count -> count.getValue() + " " + count.getKey())
              .collect(Collectors.joining(", "));
      rows.add(
          List.of(
              named.name(),
              Output.cell(file.steps()),
              treatments.isEmpty() ? "none" : treatments,
              file.hazards().isEmpty() ? "" : "" + file.hazards().size()));
    }
    String exceptions = notAtomic(report.files().stream().map(DirectoryPlan.File::plan));
    return Output.table(rows)
        + remarks(report.hazards(), report.warnings())
        + Texts.count(report.files().size(), "migration")
        + " of "
        + Output.cell(report.format())
        + ", with "
        + Texts.count(report.hazards().size(), "hazard")
        + ". Each step"
        + (exceptions.isEmpty() ? "" : ", but for " + exceptions + ",")
        + " is applied on every node or on none, and its commit is a point of no return.";
  }

  private static String remarks(List<HazardReport> hazards, List<String> warnings) {
    StringBuilder text = new StringBuilder();
    for (HazardReport hazard : hazards) {
      text.append(
          (hazard.allowed() ? "Allowed hazard " : "Hazard ")
              + Output.cell(hazard.type())
              + " at "
              + (hazard.file() != null ? Output.cell(hazard.file()) + ":" : "line ")
              + hazard.line()
              + ": "
              + Output.cell(hazard.message())
              + (hazard.allowed()
                  ? ""
                  : "\n  Safer: "
                      + Output.cell(hazard.safer())
                      + (hazard.online() ? "\n  Or give --online, which removes this hazard." : ""))
              + "\n");
    }
    warnings.forEach(warning -> text.append("Warning: ").append(warning).append('\n'));
    return text.toString();
  }

  private static String notAtomic(Stream<PlanReport> reports) {
    return reports
        .flatMap(report -> report.statements().stream())
        .map(PlanReport.Entry::treatment)
        .distinct()
        .flatMap(
            treatment ->
                treatment == Treatment.AUTOCOMMIT
                    ? Stream.of("an autocommit step")
                    : treatment == Treatment.BACKFILL ? Stream.of("a backfill") : Stream.empty())
        .collect(Collectors.joining(" or "));
  }
}
