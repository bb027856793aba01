package dev.lockstep.flow;

import static java.util.Objects.requireNonNull;

import dev.lockstep.document.HistoryReport;
import dev.lockstep.flow.MigrateWishes.Aim;
import dev.lockstep.follow.Client;
import dev.lockstep.input.Problem;
import dev.lockstep.migrate.Agenda;
import dev.lockstep.migrate.KeptTable;
import dev.lockstep.migrate.Recorded;
import dev.lockstep.migrate.Rehearsal;
import dev.lockstep.migrate.Script;
import dev.lockstep.migrate.State;
import dev.lockstep.output.Output;
import dev.lockstep.request.FleetApi;
import dev.lockstep.submission.SubmitOption;
import dev.lockstep.submission.SubmitOptions;
import dev.lockstep.tools.FilesRefused;
import dev.lockstep.tools.MigrationFile.Role;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One migrate, from the reading of its folders to its report. */
public final class MigrateFlow {
  private final Client client;
  private final Output output;
  private final MigrateWishes wishes;
  private final MigrateRun run;
  private final MigrateReport report;
  private final Script.Wishes planning;

  private MigrateFlow(Client client, Output output, MigrateWishes wishes) {
    this.client = client;
    this.output = output;
    this.wishes = wishes;
    run = new MigrateRun(client, wishes.subject(), wishes.past(), wishes.target());
    report = new MigrateReport(output, run.directory.tool);
    planning =
        new Script.Wishes(
            wishes.steps(), wishes.options().has(SubmitOption.ONLINE), run.isPerTenant());
  }

  /** Its result is a {@link MigrateResult}. Returns the exit code. */
  public static int run(Client client, Output output, MigrateWishes wishes) {
    return new MigrateFlow(client, output, wishes).run();
  }

  private int run() {
    MigrateList list = new MigrateList(report, run, wishes.hasServer());
    if (wishes.aim() == Aim.LIST) {
      return list.list();
    }
    if (wishes.options().has(SubmitOption.REQUIRE_ALL)) {
      report.requireAll(client.api().nodes());
    }
    Map<State, List<Recorded>> marks = run.takeMarks();
    run.requireNonePartlyUndone();
    report.noteSchema(run.schema());
    Optional<KeptTable> kept = run.keptTable();
    if (wishes.aim() == Aim.CHECK) {
      return list.check(wishes.outOfOrder(), planning);
    }
    HistoryReport history = wishes.aim() == Aim.APPLY ? record(marks) : run.history();
    run.agenda().check(wishes.outOfOrder());
    if (wishes.hasServer() && wishes.aim() == Aim.APPLY) {
      run.abandonRemoved();
    }
    List<Script> scripts = run.scripts(wishes.urgent(), planning);
    if (wishes.group()) {
      requireGroup(scripts);
    }
    if (kept.isPresent() && wishes.aim() == Aim.APPLY) {
      scripts = run.keeping(kept.get(), scripts, marks.containsKey(State.MARKED));
    }
    MigrateTrial trial =
        !wishes.options().hasCanaries()
            ? null
            : MigrateTrial.of(
                scripts, wishes.group(), run.agenda(), client, wishes.options().canaries(), report);
    SubmitOptions flags =
        (trial == null ? wishes.options().withoutTrial() : wishes.options())
            .with(SubmitOption.URGENT, wishes.urgent() != null)
            .with(SubmitOption.HOLD, wishes.hold());
    if (trial != null) {
      flags =
          flags.with(
              SubmitOption.UNDO, trial.undo(run, wishes.undo(), planning, report).orElse(null));
      trial.announce(report);
      scripts = wishes.aim() == Aim.REHEARSE ? trial.rehearsed() : trial.scripts();
    }
    Optional.ofNullable(wishes.urgent()).ifPresent(report::noteUrgent);
    report.noteAgenda(run.agenda(), run.target);
    return wishes.aim() == Aim.REHEARSE
        ? new MigrateRehearsal(client, report, flags, wishes.patience()).run(run.agenda(), scripts)
        : apply(scripts, flags, trial, history, !marks.isEmpty());
  }

  /** Returns the history afterwards. */
  private HistoryReport record(Map<State, List<Recorded>> marks) {
    HistoryReport history = run.history();
    for (Map.Entry<State, List<Recorded>> mark : marks.entrySet()) {
      history = run.record(mark.getKey(), mark.getValue());
      report.marked(mark.getKey(), mark.getValue());
    }

    if (run.forgetTable()) {
      output.progress("The old tool's history table is no longer kept. It stays as it is.");
    }
    return history;
  }

  private void requireGroup(List<Script> scripts) {
    run.agenda()
        .obstacle()
        .ifPresent(
            code -> {
              throw new FilesRefused(
                  code.path(),
                  null,
                  "it is not SQL, so it cannot be in the group. Nothing was run. Cut before it, with --target");
            });
    Rehearsal.requireGroup(
        scripts.stream().filter(script -> script.file().role() != Role.SCHEMA).toList(),
        planning.online());
  }

  private int apply(
      List<Script> scripts,
      SubmitOptions flags,
      @Nullable MigrateTrial trial,
      HistoryReport before,
      boolean hasMarked) {
    Optional<String> held = wishes.hold() ? heldAlready(run.agenda()) : Optional.empty();
    if (held.isPresent()) {
      return report.held(held.get());
    }
    HistoryReport history = before;
    boolean awaitsPerson = wishes.hold() || trial != null;
    if (!scripts.isEmpty()) {
      boolean anyOrder = wishes.outOfOrder() || run.agenda().isOutOfRank();
      history =
          trial == null ? submit(scripts, flags, anyOrder) : trial.submit(run, flags, anyOrder);
    }
    if (!wishes.detach() && !scripts.isEmpty()) {
      MigrateProgress progress =
          new MigrateProgress(client, output, scripts, run.which, before.version());
      history = progress.follow(history, wishes.patience(), awaitsPerson);
      progress.warnings.forEach((warning, saga) -> report.warn(saga + ": " + warning));
    }
    if (history.needsBase()
        && new OwnBase(client, report, output)
            .make(run.directory, history, wishes.hasServer(), hasMarked)) {
      history = client.api().history(run.which);
    }
    report.noteLeftOut(client.poll(FleetApi::nodes), wishes.detach() || scripts.isEmpty());
    report.noteWithout(wishes.without());
    return report.end(run.agenda(), scripts, history, client, wishes.detach(), awaitsPerson);
  }

  /**
   * A group's settings go before it, each by itself: it writes its rows before its first statement.
   */
  private HistoryReport submit(List<Script> scripts, SubmitOptions flags, boolean anyOrder) {
    int settings =
        !wishes.group()
            ? 0
            : (int)
                scripts.stream().takeWhile(script -> script.file().role() == Role.SCHEMA).count();
    HistoryReport history =
        run.submit(
            scripts.subList(0, settings), flags.with(SubmitOption.HOLD, false), anyOrder, false);
    return settings == scripts.size()
        ? history
        : run.submit(scripts.subList(settings, scripts.size()), flags, anyOrder, wishes.group());
  }

  /**
   * The id of an earlier run that waits with the same files. A file that another run has queued
   * keeps that run's flags.
   */
  private Optional<String> heldAlready(Agenda agenda) {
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
