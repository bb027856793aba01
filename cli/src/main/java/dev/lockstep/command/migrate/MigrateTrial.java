package dev.lockstep.command.migrate;

import static java.util.Objects.requireNonNull;

import dev.lockstep.client.Client;
import dev.lockstep.document.HistoryReport;
import dev.lockstep.document.SagaReport;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.migrate.Agenda;
import dev.lockstep.migrate.Recorded;
import dev.lockstep.migrate.Script;
import dev.lockstep.migrate.State;
import dev.lockstep.submission.SubmitOption;
import dev.lockstep.submission.SubmitOptions;
import dev.lockstep.tools.MigrationFile.Role;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * {@code migrate --canary}: the first pending file is tried, and the others stay pending. A trial
 * is one transaction, and the next file would need this one on every node.
 *
 * @param before the schema, and what runs in every run, which every node gets first
 * @param after what ends a run, if this is its last file; it waits behind the trial
 */
record MigrateTrial(List<Script> before, Script tried, List<Script> after, List<String> deferred) {
  /** Null if no migration is due. */
  static @Nullable MigrateTrial of(
      List<Script> due, Agenda agenda, Client client, List<String> canaries, MigrateReport report) {
    List<Script> migrations =
        due.stream()
            .filter(
                script ->
                    script.file().role().isMigration() && !script.file().content().runsAlways())
            .toList();
    if (migrations.isEmpty()) {
      return null;
    }
    Script tried = migrations.get(0);
    List<String> deferred =
        migrations.stream().skip(1).map(script -> script.file().name()).toList();
    Optional<Recorded> queued =
        agenda.inState(State.QUEUED).stream()
            .filter(line -> tried.file().equals(line.file()))
            .map(line -> requireNonNull(line.record()))
            .findFirst();
    if (queued.isEmpty()) {
      int at = due.indexOf(tried);
      return new MigrateTrial(
          due.subList(0, at),
          tried,
          deferred.isEmpty() ? due.subList(at + 1, due.size()) : List.of(),
          deferred);
    }
    // It keeps the flags of the run that has queued it, and anything more would wait behind it.
    SagaReport saga = client.status(requireNonNull(queued.get().saga()));
    if (saga.canary().isEmpty()) {
      throw new Problem(
          tried.file().name()
              + " is queued already for every node, so --canary would hold nothing back; wait for it, or cancel it");
    }
    if (!Set.copyOf(canaries).equals(Set.copyOf(saga.canary()))) {
      report.warn(
          tried.file().name()
              + " is on trial on "
              + String.join(", ", saga.canary())
              + " already, so --canary is ignored");
    }
    return new MigrateTrial(List.of(), tried, List.of(), deferred);
  }

  List<Script> scripts() {
    return Stream.of(before, List.of(tried), after).flatMap(List::stream).toList();
  }

  /** What a dry run rehearses. The undo script would not take back anything before it. */
  List<Script> rehearsed() {
    if (before.stream().anyMatch(script -> script.file().role() == Role.SCHEMA)) {
      throw new Problem(
          "the fleet's schema is yet to be made, so --canary cannot be rehearsed; leave out --dry-run, since a trial begins with a rehearsal anyway");
    }
    return List.of(tried);
  }

  /** Returns the history afterwards. */
  HistoryReport submit(MigrateRun run, SubmitOptions withCanaries, boolean outOfOrder) {
    SubmitOptions plain =
        withCanaries.with(SubmitOption.CANARY, null).with(SubmitOption.UNDO, null);
    run.submit(before, plain, outOfOrder);
    HistoryReport history = run.submit(List.of(tried), withCanaries, outOfOrder);
    return after.isEmpty() ? history : run.submit(after, plain, outOfOrder);
  }

  void announce(MigrateReport report) {
    report.fields.deferred(deferred);
    if (!deferred.isEmpty()) {
      report.noteDeferred(
          "Only "
              + tried.file().name()
              + " is tried; "
              + Texts.names(deferred)
              + (deferred.size() == 1 ? " stays" : " stay")
              + " pending until you run migrate again.");
    }
  }
}
