package dev.lockstep.flow;

import static java.util.Objects.requireNonNull;

import dev.lockstep.document.Commands;
import dev.lockstep.migrate.Agenda;
import dev.lockstep.migrate.Recorded;
import dev.lockstep.migrate.Script;
import dev.lockstep.migrate.State;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Output;
import dev.lockstep.tools.MigrationFile;
import dev.lockstep.tools.MigrationFile.Role;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** {@code migrate --list} and {@code --check}, which change nothing. */
final class MigrateList {
  private final MigrateReport report;
  private final MigrateRun run;
  private final boolean hasServer;

  MigrateList(MigrateReport report, MigrateRun run, boolean hasServer) {
    this.hasServer = hasServer;
    this.report = report;
    this.run = run;
  }

  int list() {
    List<Agenda.Line> lines = run.agenda().lines;
    describe(lines);
    report.print(table(lines) + counts(lines));
    return Exit.DONE;
  }

  int check(boolean outOfOrder, Script.Wishes wishes) {
    List<Agenda.Line> lines = run.agenda().lines;
    describe(lines);
    Set<State> faulty =
        EnumSet.of(
            State.EDITED, State.FAILED, State.MISSING, outOfOrder ? State.EDITED : State.LATE);
    List<Agenda.Line> faults =
        lines.stream().filter(line -> faulty.contains(line.state())).toList();
    report.fields.passed(faults.isEmpty());
    if (!faults.isEmpty()) {
      return report.finish(
          "failed", table(faults) + "The check failed: " + counts(faults), Exit.FAILED);
    }
    // A pending file that migrate would refuse is refused here too.
    run.scripts(null, wishes);
    return report.finish("passed", "The check passed: " + counts(lines), Exit.DONE);
  }

  private void describe(List<Agenda.Line> lines) {
    List<MigrateResult.Listed> migrations = new ArrayList<>();
    report.fields.migrations(migrations);
    for (Agenda.Line line : lines) {
      MigrationFile file = line.file();
      Recorded record = line.record();
      migrations.add(
          new MigrateResult.Listed(
              line.name(),
              line.state().word(),
              file == null ? null : file.role(),
              file == null ? null : file.version(),
              record == null ? null : record.saga(),
              record == null ? null : record.time(),
              note(line)));
    }
  }

  private String table(List<Agenda.Line> lines) {
    List<List<String>> rows =
        new ArrayList<>(List.of(List.of("MIGRATION", "STATE", "SINCE", "NOTE")));
    for (Agenda.Line line : lines) {
      rows.add(
          Output.row(
              line.name(),
              line.state().word(),
              line.record() == null ? null : line.record().time(),
              note(line)));
    }
    return Output.table(rows);
  }

  private @Nullable String note(Agenda.Line line) {
    MigrationFile file = line.file();
    Optional<String> undo = file == null ? Optional.empty() : run.undone.attempt(file.key());
    if (undo.isPresent()) {
      String key = requireNonNull(file).key();
      return (run.undone.has(key)
              ? "undone"
              : run.undone.partly().contains(key) ? "partly undone" : "not undone so far")
          + (hasServer ? "; see lockstep status " + Commands.quote(undo.get()) : "");
    }
    return switch (line.state()) {
      case FAILED ->
          !hasServer
              ? "only its first steps have committed; migrate goes on from there"
              : "see lockstep status "
                  + Commands.quote(requireNonNull(requireNonNull(line.record()).saga()));
      case QUEUED ->
          run.undone.isOnTrial(requireNonNull(file).key())
              ? "on trial; approve or cancel " + requireNonNull(line.record()).saga()
              : null;
      case BEHIND -> "did not run, because one before it failed";
      case SKIPPED -> requireNonNull(file).content().skipped();
      default -> file != null && file.role() == Role.CODE ? "not SQL" : null;
    };
  }

  private static String counts(List<Agenda.Line> lines) {
    return lines.stream()
        .collect(
            Collectors.groupingBy(Agenda.Line::state, LinkedHashMap::new, Collectors.counting()))
        .entrySet()
        .stream()
        .map(count -> count.getValue() + " " + count.getKey().word())
        .collect(Collectors.joining(", ", "", lines.isEmpty() ? "No migrations." : "."));
  }
}
