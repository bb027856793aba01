package dev.lockstep.flow;

import static java.util.Objects.requireNonNull;

import dev.lockstep.document.SagaReport;
import dev.lockstep.follow.Client;
import dev.lockstep.follow.NodeProgress;
import dev.lockstep.follow.Waiting;
import dev.lockstep.migrate.Agenda;
import dev.lockstep.migrate.Script;
import dev.lockstep.migrate.UndoRange;
import dev.lockstep.migrate.Undone;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Meter;
import dev.lockstep.output.Output;
import dev.lockstep.request.FilesRequest;
import dev.lockstep.request.SentFile;
import dev.lockstep.schemas.ToolRow;
import dev.lockstep.submission.SubmitOption;
import dev.lockstep.submission.SubmitOptions;
import dev.lockstep.tools.MigrationFile;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One undo, from the reading of its folders to its report.
 *
 * @param version the last that stays applied
 * @param showsScripts whether it prints the down parts before it runs them
 * @param patience how long to wait for a server
 */
@RecordBuilder
public record UndoFlow(
    Subject subject,
    String version,
    boolean dryRun,
    boolean allowEdited,
    boolean steps,
    boolean detach,
    boolean showsScripts,
    @Nullable Duration patience,
    SubmitOptions options) {
  /** Its result is a {@link MigrateResult}. Returns the exit code. */
  public int run(Client client, Output output) {
    MigrateRun run = new MigrateRun(client, subject, Past.NONE, null);
    List<Agenda.Line> range =
        run.undoOrder()
            .of(UndoRange.above(version, run.directory, run.agenda(), run.undone, allowEdited));
    List<MigrationFile> files = range.stream().map(line -> requireNonNull(line.file())).toList();
    List<Script> scripts =
        run.downParts(
            files, new Script.Wishes(steps, options.has(SubmitOption.ONLINE), run.isPerTenant()));
    UndoReport report = new UndoReport(output, run, scripts, !showsScripts);
    if (scripts.isEmpty() || dryRun) {
      return report.unchanged(version);
    }
    Map<String, ToolRow> rows = run.rowsToRemove(files);
    List<SentFile> sent =
        IntStream.range(0, range.size())
            .mapToObj(
                i ->
                    requireNonNull(range.get(i).record())
                        .sent(scripts.get(i), rows.get(files.get(i).key())))
            .toList();
    Undone queued =
        new Undone(
            client
                .api()
                .undo(new FilesRequest(sent, false, false, subject.history().given(), options)));
    List<String> ids =
        scripts.stream().map(script -> queued.attempt(script.file().key()).orElseThrow()).toList();
    return detach ? report.queued(ids, Exit.DONE) : follow(client, output, report, ids);
  }

  private int follow(Client client, Output output, UndoReport report, List<String> ids) {
    Instant deadline = patience == null ? null : Instant.now().plus(patience);
    Meter meter = new Meter(output);

    for (int i = 0; i < ids.size(); i++) {
      SagaReport saga =
          client.follow(
              ids.get(i),
              deadline == null ? null : Duration.between(Instant.now(), deadline),
              progress -> {
                output.working(progress);
                NodeProgress.tellBuilds(meter, progress.nodes());
                meter.tellIfNew("trouble", Waiting.trouble(progress).stripTrailing());
              });
      if (!saga.hasEnded()) {
        return report.queued(ids.subList(i, ids.size()), Exit.NO_ANSWER);
      }
      if (saga.version() == null) {
        // Those behind it abort too, and the next run must find them ended.
        client.follow(ids.get(ids.size() - 1), Duration.ofSeconds(10), progress -> {});
        return report.failed(saga);
      }
      report.noteUndone(saga);
    }
    return report.done();
  }
}
