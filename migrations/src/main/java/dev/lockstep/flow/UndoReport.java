package dev.lockstep.flow;

import dev.lockstep.document.SagaReport;
import dev.lockstep.follow.SagaText;
import dev.lockstep.input.Secrets;
import dev.lockstep.input.Texts;
import dev.lockstep.migrate.Script;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Output;
import dev.lockstep.sql.Lexer;
import dev.lockstep.tools.MigrationFile.Role;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** What {@code lockstep undo} says, as JSON or as text, and its exit code. */
final class UndoReport {
  private static final int LINES_SHOWN = 20;

  private final Output output;
  private final MigrateReport report;
  private final List<Script> scripts;
  private final List<String> undone = new ArrayList<>();

  /** Shows what is going to run. */
  UndoReport(Output output, MigrateRun run, List<Script> scripts, boolean json) {
    this.output = output;
    this.scripts = scripts;
    report = new MigrateReport(output, run.directory.tool);
    List<MigrateResult.DownPart> plan = new ArrayList<>();
    report.fields.marked(null).version(run.history().version()).undone(undone).plan(plan);
    for (Script script : scripts) {
      String sql =
          Secrets.mask(script.body().plain())
              .lines()
              .filter(line -> !line.isBlank() && !line.equals(";"))
              .collect(Collectors.joining("\n"));
      plan.add(
          new MigrateResult.DownPart(
              script.file().name(), script.body().path().toString(), sql, script.steps()));
      if (!json) {
        output.line(
            "To undo "
                + script.file().name()
                + ", from "
                + script.body().path()
                + (script.steps() ? ", in steps" : "")
                + ":\n"
                + excerpt(sql).indent(4).stripTrailing());
      }
    }
    scripts.forEach(script -> script.dataDropped().ifPresent(report::warn));
    if (run.directory.files.stream().anyMatch(file -> file.role() == Role.REPEATABLE)
        && scripts.stream()
            .flatMap(script -> Lexer.statements(script.body().plain()))
            .anyMatch(sql -> sql.names().contains("cascade"))) {
      report.warn(
          "CASCADE may drop what a repeatable file has made, and such a file runs again only once it has changed");
    }
    if (!scripts.isEmpty()) {
      run.directory.tool.notesOnUndoing().forEach(report::warn);
    }
  }

  int unchanged(String version) {
    return scripts.isEmpty()
        ? report.finish(
            "up-to-date",
            "Nothing to undo: no migration above " + version + " is applied.",
            Exit.DONE)
        : report.finish(
            "planned",
            "This would undo " + Texts.count(scripts.size(), "migration") + ". Nothing was run.",
            Exit.DONE);
  }

  /** The next one has committed. */
  void noteUndone(SagaReport saga) {
    String name = scripts.get(undone.size()).file().name();
    undone.add(name);
    report.fields.version(saga.version());
    output.progress("Undid " + name + ".");
    saga.warnings().forEach(warning -> report.warn(name + ": " + warning));
  }

  int queued(List<String> ids, int exit) {
    String last = ids.get(ids.size() - 1);
    report.about(last);
    return report.finish(
        exit == Exit.DONE ? "queued" : "running",
        "Queued "
            + Texts.count(ids.size(), "down part")
            + ", which go on without this client; the id to ask about is "
            + last
            + ".",
        exit);
  }

  int failed(SagaReport aborted) {
    Script script = scripts.get(undone.size());
    SagaReport saga = script.source().relocate(aborted);
    report.fields.saga(saga).error(saga.error());
    boolean partly = saga.steps().stream().anyMatch(step -> step.version() != null);
    return report.finish(
        "failed",
        SagaText.describe(saga)
            + "\n"
            + script.file().name()
            + (partly ? " is partly undone. " : " is still applied on every node. ")
            + (undone.isEmpty()
                ? ""
                : "This run undid " + Texts.count(undone.size(), "file") + " before it. ")
            + "Remove the cause above, and run undo again.",
        Exit.FAILED);
  }

  int done() {
    return report.finish(
        "undone",
        "Undid "
            + Texts.count(undone.size(), "migration")
            + ", which the next migrate applies again; the fleet is at version "
            + report.fields.version()
            + ".",
        Exit.DONE);
  }

  private static String excerpt(String sql) {
    long more = sql.lines().count() - LINES_SHOWN;
    return sql.lines()
            .limit(LINES_SHOWN)
            .map(line -> Texts.clip(line, 200))
            .collect(Collectors.joining("\n"))
        + (more > 0 ? "\n... and " + Texts.count(more, "more line") : "");
  }
}
