package dev.lockstep.flow;

import static java.util.Objects.requireNonNull;

import dev.lockstep.document.HistoryReport;
import dev.lockstep.document.SagaReport;
import dev.lockstep.document.WaveReport;
import dev.lockstep.follow.Client;
import dev.lockstep.hazard.Losses;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.migrate.Agenda;
import dev.lockstep.migrate.Recorded;
import dev.lockstep.migrate.Rehearsal;
import dev.lockstep.migrate.Script;
import dev.lockstep.migrate.State;
import dev.lockstep.scope.Waves;
import dev.lockstep.submission.SubmitOptions;
import dev.lockstep.tools.Body;
import dev.lockstep.tools.MigrationFile.Role;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * {@code migrate --canary}: the first pending file is tried, and the others stay pending, unless
 * they are a group. A trial is one transaction, and the next file would need this one on every
 * node.
 *
 * @param before the schema, and what runs in every run, which every node gets first
 * @param after what ends a run, if this is its last file; it waits behind the trial
 */
record MigrateTrial(
    List<Script> before, List<Script> tried, List<Script> after, List<String> deferred) {
  /** Null if no migration is due. */
  static @Nullable MigrateTrial of(
      List<Script> due,
      boolean group,
      Agenda agenda,
      Client client,
      List<String> canaries,
      MigrateReport report) {
    List<Script> migrations =
        due.stream()
            .filter(
                script ->
                    script.file().role().isMigration() && !script.file().content().runsAlways())
            .toList();
    if (migrations.isEmpty()) {
      return null;
    }
    Script first = migrations.get(0);
    int count = group ? migrations.size() : 1;
    int end = due.indexOf(migrations.get(count - 1)) + 1;
    List<Script> tried = due.subList(due.indexOf(first), end);
    List<String> deferred =
        migrations.stream().skip(count).map(script -> script.file().name()).toList();
    Optional<Recorded> queued =
        agenda.inState(State.QUEUED).stream()
            .filter(line -> first.file().equals(line.file()))
            .map(line -> requireNonNull(line.record()))
            .findFirst();
    if (queued.isEmpty()) {

      return new MigrateTrial(
          due.subList(0, due.indexOf(first)),
          tried,
          deferred.isEmpty() ? due.subList(end, due.size()) : List.of(),
          deferred);
    }
    // It keeps the flags of the run that has queued it, and anything more would wait behind it.
    SagaReport saga = client.status(requireNonNull(queued.get().saga()));
    WaveReport wave = saga.wave();
    if (wave == null) {
      throw new Problem(
          first.file().name()
              + " is queued already for every node, so --canary would hold nothing back; wait for it, or cancel it");
    }
    if (!Waves.names(canaries).stream()
        .allMatch(name -> wave.nodes().contains(name) || wave.tenants().contains(name))) {
      report.warn(
          first.file().name()
              + " is on trial"
              + (wave.nodes().isEmpty() ? "" : " on " + Texts.names(wave.nodes()))
              + " already, so --canary is ignored");
    }
    return new MigrateTrial(List.of(), tried, List.of(), deferred);
  }

  List<Script> scripts() {
    return Stream.of(before, tried, after).flatMap(List::stream).toList();
  }

  /** What a dry run rehearses. The undo script would not take back anything before it. */
  List<Script> rehearsed() {
    if (before.stream().anyMatch(script -> script.file().role() == Role.SCHEMA)) {
      throw new Problem(
          "the fleet's schema is yet to be made, so --canary cannot be rehearsed; leave out --dry-run, since a trial begins with a rehearsal anyway");
    }
    return tried;
  }

  /** Returns the history afterwards. */
  HistoryReport submit(MigrateRun run, SubmitOptions withCanaries, boolean outOfOrder) {
    SubmitOptions plain = withCanaries.withoutTrial();
    run.submit(before, plain, outOfOrder, false);
    HistoryReport history = run.submit(tried, withCanaries, outOfOrder, tried.size() > 1);
    return after.isEmpty() ? history : run.submit(after, plain, outOfOrder, false);
  }

  /**
   * The script that takes the trial back: the {@code given} one, or else the files' down parts, the
   * last first.
   */
  Optional<String> undo(
      MigrateRun run, @Nullable Body given, Script.Wishes wishes, MigrateReport report) {
    List<Script> downs = new ArrayList<>();
    for (Script script : given == null ? tried : tried.subList(0, 1)) {
      Optional<Script> down = run.downPart(script.file(), Optional.ofNullable(given), wishes);
      if (down.isEmpty() && script.file().role().isMigration()) {
        if (tried.size() > 1) {
          report.warn(script.file().name() + " has no down part, so the group has no undo script");
        }
        return Optional.empty();
      }
      down.ifPresent(each -> downs.add(0, each));
    }
    Losses.warningAboutUndo(
            downs.stream().map(Script::numbered).collect(Collectors.joining("\n;\n")))
        .ifPresent(report::warn);
    return Optional.of((downs.size() == 1 ? downs.get(0).source() : Rehearsal.join(downs)).sql());
  }

  void announce(MigrateReport report) {
    report.fields.deferred(deferred);
    if (!deferred.isEmpty()) {
      report.noteDeferred(
          "Only "
              + tried.get(0).file().name()
              + " is tried; "
              + Texts.names(deferred)
              + (deferred.size() == 1 ? " stays" : " stay")
              + " pending until you run migrate again.");
    }
  }
}
