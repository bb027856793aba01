package dev.lockstep.flow;

import dev.lockstep.document.FailureReport;
import dev.lockstep.document.SagaReport;
import dev.lockstep.follow.Client;
import dev.lockstep.follow.SagaText;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.migrate.Agenda;
import dev.lockstep.migrate.Rehearsal;
import dev.lockstep.migrate.Script;
import dev.lockstep.migrate.State;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Output;
import dev.lockstep.sql.Lexer;
import dev.lockstep.submission.SubmitOption;
import dev.lockstep.submission.SubmitOptions;
import dev.lockstep.tools.MigrationFile;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** {@code migrate --dry-run}: the pending files as one dry run, which leaves the history alone. */
final class MigrateRehearsal {
  /**
   * A new enum value, and a table with deferred checks, both wait for a commit that the real run
   * would have.
   */
  private static final Set<String> NEEDS_A_COMMIT = Set.of("55P04", "55006");

  private final Client client;
  private final MigrateReport report;
  private final SubmitOptions flags;
  private final @Nullable Duration timeout;

  MigrateRehearsal(
      Client client, MigrateReport report, SubmitOptions flags, @Nullable Duration timeout) {
    this.client = client;
    this.report = report;
    this.flags = flags;
    this.timeout = timeout;
  }

  int run(Agenda agenda, List<Script> due) {
    List<Agenda.Line> queued = agenda.inState(State.QUEUED);
    if (!queued.isEmpty() && !flags.has(SubmitOption.URGENT)) {
      throw new Problem(
          queued.get(0).name()
              + " is queued already; wait for it or cancel it, and then rehearse the rest");
    }
    Rehearsal rehearsal = Rehearsal.of(due, flags.has(SubmitOption.ONLINE));
    if (rehearsal.scripts().isEmpty() && !due.isEmpty()) {
      throw new Problem(
          due.get(0).file().name() + " is next, and cannot be rehearsed: " + rehearsal.obstacle());
    }
    while (Lexer.statements(rehearsal.source().sql()).findAny().isPresent()) {
      String id = "dry-run-" + UUID.randomUUID();
      client.submit(id, rehearsal.source().sql(), flags.with(SubmitOption.DRY_RUN, true));
      SagaReport saga = client.follow(id, timeout, progress -> {});
      FailureReport error = saga.error();
      Optional<Rehearsal> shorter =
          error != null
                  && error.line() != null
                  && NEEDS_A_COMMIT.contains(Output.cell(error.sqlstate()))
              ? rehearsal.before(
                  error.line(), "it needs the files before it committed: " + error.message())
              : Optional.empty();
      if (shorter.isEmpty()) {
        return end(agenda, due, rehearsal, rehearsal.source().relocate(saga));
      }
      rehearsal = shorter.get();
    }
    return end(agenda, due, rehearsal, null);
  }

  /** There is no saga if the files hold no statement. */
  private int end(Agenda agenda, List<Script> due, Rehearsal rehearsal, @Nullable SagaReport saga) {
    int count = rehearsal.scripts().size();
    List<String> names = due.stream().map(script -> script.file().name()).toList();
    report
        .fields
        .rehearsed(names.subList(0, count))
        .notRehearsed(names.subList(count, names.size()));
    String stop =
        count < due.size()
            ? due.get(count).file().name()
            : agenda.obstacle().map(MigrationFile::name).orElse(null);
    String why = count < due.size() ? rehearsal.obstacle() : "it is not SQL";
    report.fields.obstacle(new MigrateResult.Obstacle(stop, stop == null ? null : why));
    String stopped = stop == null ? "" : " It stopped before " + stop + ": " + why + ".";
    String text = "";
    if (saga != null) {
      report.about(saga.id()).saga(saga).error(saga.error());
      text = SagaText.describe(saga) + "\n";
      if (!saga.hasEnded()) {
        return report.finish(
            "running",
            text + "The dry run goes on; the id to ask about is " + saga.id() + ".",
            Exit.NO_ANSWER);
      }
      if (saga.error() != null) {

        return report.finish(
            "failed",
            text
                + "The dry run failed"
                + (saga.error().file() != null ? " in " + saga.error().file() : "")
                + ", and nothing was applied.",
            Exit.FAILED);
      }
    }
    return due.isEmpty() && stop == null
        ? report.finish("up-to-date", "Nothing to rehearse: no file is pending.", Exit.DONE)
        : report.finish(
            "rehearsed",
            text
                + "Rehearsed "
                + count
                + " of "
                + Texts.count(due.size(), "pending file")
                + ", and applied nothing."
                + stopped
                + report.deferred(),
            Exit.DONE);
  }
}
