package dev.lockstep.migrate;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Problem;
import dev.lockstep.sql.ScriptText;
import dev.lockstep.tools.MigrationFile;
import dev.lockstep.tools.Refusals;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The files that a fleet's tenants have had, as one script that makes another such tenant. */
public final class TenantBase {
  private TenantBase() {}

  public static Source of(Directory directory, Map<String, Recorded> history) {
    Agenda agenda = new Agenda(directory, history, null, Integer.MAX_VALUE);
    List<Agenda.Line> had =
        agenda.lines.stream()
            .filter(
                line ->
                    line.record() != null && line.record().stands() && line.record().isMigration())
            .toList();
    List<String> obstacles =
        had.stream()
            .flatMap(line -> obstacle(line).map(why -> line.name() + " " + why).stream())
            .toList();
    if (!obstacles.isEmpty()) {
      throw Refusals.of(
          "the folder cannot make a tenant as they are today; give one script that does",
          obstacles);
    }
    List<MigrationFile> files = had.stream().map(line -> requireNonNull(line.file())).toList();
    MigrationFile baseline =
        files.stream()
            .filter(file -> file.role() == MigrationFile.Role.BASELINE)
            .reduce((first, second) -> second)
            .orElse(null);
    List<MigrationFile> needed =
        files.stream()
            .filter(
                file ->
                    baseline == null
                        || file.equals(baseline)
                        || file.rank().isEmpty()
                        || file.rank().compareTo(baseline.rank()) > 0)
            .toList();
    List<Script> scripts =
        Script.of(directory.tool, needed, null, new Script.Wishes(true, false)).stream()
            .filter(script -> !ScriptText.saysShared(script.source().sql()))
            .toList();
    if (scripts.isEmpty()) {
      throw new Problem(
          "the tenants have had none of the folder's files; run migrate with --import or --baseline first");
    }
    Source source = new Source();
    scripts.forEach(script -> source.addFile("COMMIT; ", script.source()));
    KeptTable.Place.remembered(history)
        .ifPresent(
            place -> source.add("COMMIT; ", new KeptTable(directory.tool, place).body(agenda)));
    return source;
  }

  private static Optional<String> obstacle(Agenda.Line line) {
    return line.state() == State.MISSING
            || line.state() == State.EDITED
            || line.state() == State.QUEUED
            || line.state() == State.CHANGED
        ? Optional.of("is " + line.state().word())
        : Optional.of("is not SQL")
            .filter(why -> requireNonNull(line.file()).role() == MigrationFile.Role.CODE);
  }
}
