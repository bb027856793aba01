package dev.lockstep.command.migrate;

import static java.util.Objects.requireNonNull;

import dev.lockstep.client.Client;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.client.SagaOptions;
import dev.lockstep.client.UndoOption;
import dev.lockstep.document.HistoryReport;
import dev.lockstep.input.Problem;
import dev.lockstep.migrate.Agenda;
import dev.lockstep.migrate.DirectoryOptions;
import dev.lockstep.migrate.Recorded;
import dev.lockstep.migrate.Script;
import dev.lockstep.migrate.State;
import dev.lockstep.request.FleetApi;
import dev.lockstep.serverless.NodeOptions;
import dev.lockstep.submission.SubmitOption;
import dev.lockstep.submission.SubmitOptions;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code lockstep migrate}. */
@CommandLine.Command(
    name = "migrate",
    description = "Apply the pending files of a migration directory, each as one saga.",
    footer =
        "%nExamples:%n  lockstep migrate db/migration --node eu=env:EU_URL --node us=env:US_URL%n  lockstep migrate db/migration%n  lockstep migrate --dry-run db/migration%n  lockstep migrate --import db/migration")
public final class MigrateCommand implements Callable<Integer> {
  @Parameters(
      paramLabel = "DIR",
      arity = "1..*",
      description = "Folders of one of the tools that --format lists.")
  List<Path> roots;

  @Option(names = "--list", description = "Show applied and pending files, and change nothing.")
  boolean list;

  @Option(
      names = "--check",
      description = "Change nothing, and exit 1 if a file is edited, late, failed or missing.")
  boolean check;

  @Option(
      names = "--dry-run",
      description = "Rehearse as many pending files as can share a transaction, and roll back.")
  boolean dryRun;

  @Option(
      names = "--hold",
      description =
          "Queue the files, stage the first, and return. One lockstep approve then lets them all run.")
  boolean hold;

  @Option(names = "--target", paramLabel = "VERSION", description = "Stop after this version.")
  @Nullable String target;

  @Option(
      names = "--urgent",
      paramLabel = "VERSION",
      description =
          "Apply only this file, ahead of older files and of sagas that are queued, staging, held or in upkeep.")
  @Nullable String urgent;

  @Option(
      names = "--out-of-order",
      description = "Also apply files that are older than one already applied.")
  boolean outOfOrder;

  @Option(
      names = "--steps",
      description =
          "Run a file that cannot be atomic as a chain of atomic steps. A file's own no-transaction marker does so too.")
  boolean steps;

  @Option(names = "--detach", description = "Return once the files are queued.")
  boolean detach;

  @Option(
      names = "--timeout",
      paramLabel = "D",
      description =
          "Stop waiting after this long. The chain goes on; without a server it is cancelled.")
  @Nullable Duration timeout;

  @Mixin UndoOption undo;
  @Mixin HistoryOptions past;
  @Mixin DirectoryOptions files;

  @Mixin
  SagaOptions how =
      new SagaOptions(SubmitOption.Use.MIGRATE, SubmitOption.HOLD, SubmitOption.URGENT);

  @Mixin NodeOptions nodes;
  @Mixin ClientOptions options;

  @Override
  public Integer call() throws Exception {
    checkFlags();
    return nodes.run(
        options,
        list || check ? NodeOptions.Use.READS : NodeOptions.Use.CHANGES,
        timeout,
        client -> migrate(client, nodes.areGiven() ? null : timeout));
  }

  private int migrate(Client client, @Nullable Duration patience) {
    MigrateRun run =
        new MigrateRun(client, roots, files, past, target, how.has(SubmitOption.SHARED));
    MigrateReport report = new MigrateReport(options.output(), run.directory.tool);
    if (list) {
      return new MigrateList(report, run, !nodes.areGiven()).list();
    }
    if (how.has(SubmitOption.REQUIRE_ALL)) {
      report.requireAll(client.api().nodes());
    }
    Map<State, List<Recorded>> marks = run.takeMarks();
    run.requireNonePartlyUndone();
    Script.Wishes wishes =
        new Script.Wishes(steps, how.has(SubmitOption.ONLINE), run.isPerTenant());
    report.noteSchema(run.schema());
    if (check) {
      return new MigrateList(report, run, !nodes.areGiven()).check(outOfOrder, wishes);
    }
    HistoryReport history = run.history();
    for (Map.Entry<State, List<Recorded>> mark :
        dryRun ? Set.<Map.Entry<State, List<Recorded>>>of() : marks.entrySet()) {
      history = run.record(mark.getKey(), mark.getValue());
      report.marked(mark.getKey(), mark.getValue());
    }
    run.agenda().check(outOfOrder);
    List<Script> scripts = run.scripts(urgent, wishes);
    MigrateTrial trial =
        undo.isTrial(how)
            ? MigrateTrial.of(scripts, run.agenda(), client, how.canaries(), report)
            : null;
    SubmitOptions flags =
        how.given()
            .with(SubmitOption.URGENT, urgent != null)
            .with(SubmitOption.HOLD, hold)
            .with(SubmitOption.CANARY, trial == null ? null : how.canaries());
    if (trial != null) {
      Optional<Script> down =
          run.downPart(
              trial.tried().file(), undo.undo(files.choices(DirectoryOptions::standIn)), wishes);
      down.flatMap(script -> UndoOption.warningAbout(script.numbered())).ifPresent(report::warn);
      flags = flags.with(SubmitOption.UNDO, down.map(script -> script.source().sql()).orElse(null));
      trial.announce(report);
      scripts = dryRun ? trial.rehearsed() : trial.scripts();
    }
    if (urgent != null) {
      report.noteUrgent(urgent);
    }

    report.noteAgenda(run.agenda(), run.target);
    if (dryRun) {
      return new MigrateRehearsal(client, report, flags, patience).run(run.agenda(), scripts);
    }
    Optional<String> held = hold ? heldAlready(client, run.agenda()) : Optional.empty();
    if (held.isPresent()) {
      return report.held(held.get());
    }
    MigrateProgress progress =
        new MigrateProgress(
            client, options.output(), scripts, how.has(SubmitOption.SHARED), history.version());
    if (!scripts.isEmpty()) {
      boolean anyOrder = outOfOrder || run.agenda().isOutOfRank();
      history =
          trial == null ? run.submit(scripts, flags, anyOrder) : trial.submit(run, flags, anyOrder);
    }
    if (!detach && !scripts.isEmpty()) {
      history = progress.follow(history, patience, hold || trial != null);
      progress.warnings.forEach((warning, saga) -> report.warn(saga + ": " + warning));
    }
    report.noteLeftOut(client.poll(FleetApi::nodes), detach || scripts.isEmpty());
    return report.end(run.agenda(), scripts, history, client, detach, hold || trial != null);
  }

  private void checkFlags() {
    if (Stream.of(list, check, dryRun, hold).filter(given -> given).count() > 1) {
      throw new Problem("give only one of --list, --check, --dry-run and --hold");
    }
    if (list && past.recordsAny()) {
      throw new Problem(
          "--list changes nothing, so it does not go with --baseline, --import or --mark-applied");
    }
    if (past.importing && past.baseline != null) {
      throw new Problem("give --baseline or --import, not both");
    }
    if (urgent != null && (list || check || hold || target != null)) {
      throw new Problem(
          "--urgent applies one file at once, so it does not go with --list, --check, --hold or --target");
    }
    if (undo.isTrial(how) && (list || check || hold || urgent != null)) {
      throw new Problem("--canary does not go with --list, --check, --hold or --urgent");
    }
    if (dryRun && detach) {
      throw new Problem("--dry-run waits for its result, so it does not go with --detach");
    }
  }

  /**
   * The id of an earlier run that waits with the same files. A file that another run has queued
   * keeps that run's flags.
   */
  private static Optional<String> heldAlready(Client client, Agenda agenda) {
    Optional<Recorded> queued =
        agenda.lines.stream()
            .map(Agenda.Line::record)
            .filter(Objects::nonNull)
            .filter(record -> record.state() == State.QUEUED)
            .findFirst();
    if (queued.isEmpty()) {
      return Optional.empty();
    }
    String id = requireNonNull(queued.get().saga());
    if (!client.status(id).awaitsApproval()) {
      throw new Problem(
          queued.get().name()
              + " is queued already and not held, so --hold would hold nothing back; wait for it, or cancel it");
    }
    if (Stream.of(State.PENDING, State.CHANGED, State.LATE)
        .flatMap(state -> agenda.inState(state).stream())
        .anyMatch(line -> requireNonNull(line.file()).role().isMigration())) {
      throw new Problem(id + " is held already, with fewer files; approve it, or cancel it");
    }
    return Optional.of(id);
  }
}
