package dev.lockstep.flow;

import dev.lockstep.document.PlanReport;
import dev.lockstep.hazard.Review;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Refused;
import dev.lockstep.migrate.Directory;
import dev.lockstep.migrate.Reading;
import dev.lockstep.migrate.SchemaSetting;
import dev.lockstep.migrate.Script;
import dev.lockstep.plan.Planner;
import dev.lockstep.report.PlanReports;
import dev.lockstep.tools.Body;
import dev.lockstep.tools.FilesRefused;
import dev.lockstep.tools.MigrationFile;
import dev.lockstep.tools.MigrationFile.Role;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Plans some files of a directory. The others only tell what the schema is. */
public record DirectoryPlanner(Script.Wishes wishes, @Nullable SchemaSetting schema) {
  /** The files from a version on, or all of them. */
  public DirectoryPlan from(Reading files, List<Path> roots, @Nullable String version) {
    Directory directory =
        files.read(
            roots,
            what ->
                what.equals("schema") && schema != null ? schema.first() : Reading.standIn(what));
    int first =
        version == null ? 0 : directory.files.indexOf(directory.require("--from", version).get(0));
    DirectoryPlan report = empty(directory);
    Review review = new Review();
    List<MigrationFile> planned = new ArrayList<>();
    for (int i = 0; i < directory.files.size(); i++) {
      MigrationFile file = directory.files.get(i);
      if (i < first && !directory.tool.runsLast(file)) {
        learn(review, file);
      } else if (file.role() == Role.CODE) {
        report.warnings().add(file.path() + " is not SQL; migrate stops before it");
      } else if (file.content().skipped() != null) {
        report.warnings().add(file.name() + " is skipped: " + file.content().skipped());
      } else {
        planned.add(file);
      }
    }
    return plan(directory, Script.of(directory.tool, planned, schema, wishes), review, report);
  }

  /** For the files that are pending. */
  public DirectoryPlan of(Directory directory, List<Script> scripts) {
    Review review = new Review();
    Set<String> due =
        scripts.stream().map(script -> script.file().name()).collect(Collectors.toSet());
    directory.files.stream()
        .takeWhile(file -> !due.contains(file.name()))
        .forEach(file -> learn(review, file));
    return plan(directory, scripts, review, empty(directory));
  }

  private static DirectoryPlan empty(Directory directory) {
    return new DirectoryPlan(
        directory.tool.word(),
        new ArrayList<>(),
        new ArrayList<>(),
        new ArrayList<>(directory.tool.notes));
  }

  private DirectoryPlan plan(
      Directory directory, List<Script> scripts, Review review, DirectoryPlan report) {
    Set<Path> callbacks = new HashSet<>();
    for (Script script : scripts) {
      for (Body body : directory.tool.frame(script.file(), script.body())) {
        if (body.equals(script.body())) {
          add(report, script.file().name(), body, script.steps(), review);
          warnOfDownPart(
              report.warnings(),
              () ->
                  Script.undoing(
                          directory.tool,
                          script.file(),
                          schema,
                          new Script.Wishes(true, wishes.online()))
                      .flatMap(Script::dataDropped));
        } else if (callbacks.add(body.path())) {
          add(report, String.valueOf(body.path().getFileName()), body, script.steps(), review);
        }
      }
    }
    return report;
  }

  /** A down part that cannot run keeps nobody from applying its migration. */
  public static void warnOfDownPart(List<String> warnings, Supplier<Optional<String>> warning) {
    try {
      warning.get().ifPresent(warnings::add);
    } catch (FilesRefused refused) {
      refused.faults.forEach(fault -> warnings.add("a down part could not run: " + fault));
    } catch (Refused refused) {
      warnings.add(
          "the down part could not run: line "
              + refused.refusal().getLine()
              + ": "
              + refused.getMessage());
    }
  }

  /** An older file need not be fit to run, and then teaches nothing. */
  private static void learn(Review review, MigrationFile file) {
    try {
      if (file.role() != Role.CODE && file.content().skipped() == null) {
        review.learn(file.content().body().plain());
      }
    } catch (Problem unreadable) {
      // At worst a later statement is taken for a hazard that it is not.
    }
  }

  private void add(DirectoryPlan report, String name, Body body, boolean inSteps, Review review) {
    String sql = "\n".repeat(body.firstLine() - 1) + body.plain();
    PlanReport plan;
    try {
      plan = PlanReports.of(sql, Planner.planMigration(sql, inSteps, wishes.online()), review);
    } catch (Refused refused) {
      throw new FilesRefused(
          body.path(), refused.refusal().getLine(), refused.refusal().getMessage());
    }
    report.files().add(new DirectoryPlan.File(name, plan));
    plan.hazards().forEach(hazard -> report.hazards().add(hazard.withFile(body.path().toString())));
    plan.warnings().forEach(warning -> report.warnings().add(body.path() + ", " + warning));
  }
}
