package dev.lockstep.command.migrate;

import static java.util.Objects.requireNonNull;

import dev.lockstep.client.Client;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.client.NodeProgress;
import dev.lockstep.client.SagaOptions;
import dev.lockstep.client.Waiting;
import dev.lockstep.document.SagaReport;
import dev.lockstep.migrate.Agenda;
import dev.lockstep.migrate.DirectoryOptions;
import dev.lockstep.migrate.Script;
import dev.lockstep.migrate.UndoRange;
import dev.lockstep.migrate.Undone;
import dev.lockstep.request.FilesRequest;
import dev.lockstep.request.SentFile;
import dev.lockstep.serverless.NodeOptions;
import dev.lockstep.submission.SubmitOption;
import dev.lockstep.terminal.Exit;
import dev.lockstep.terminal.Meter;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code lockstep undo}. */
@CommandLine.Command(
    name = "undo",
    description =
        "Run the down parts of the applied files above a version, the last applied first, each as one saga. Those files are then pending again.",
    footer =
        "%nExamples:%n  lockstep undo db/migration --to 41 --dry-run%n  lockstep undo db/migration --to 41")
public final class UndoCommand implements Callable<Integer> {
  @Parameters(
      paramLabel = "DIR",
      arity = "1..*",
      description = "The folders that migrate was given.")
  List<Path> roots;

  @Option(
      names = "--to",
      paramLabel = "VERSION",
      required = true,
      description = "The last version that stays applied. With none, all are undone.")
  String version;

  @Option(names = "--dry-run", description = "Show what would run, and run nothing.")
  boolean dryRun;

  @Option(
      names = "--allow-edited",
      description = "Run the down part of a file that has changed since it was applied.")
  boolean allowEdited;

  @Option(
      names = "--steps",
      description = "Run a down part that cannot be atomic as a chain of atomic steps.")
  boolean steps;

  @Option(names = "--detach", description = "Return once the down parts are queued.")
  boolean detach;

  @Option(
      names = "--timeout",
      paramLabel = "D",
      description =
          "Stop waiting after this long. The sagas go on; without a server they are cancelled.")
  @Nullable Duration timeout;

  @Mixin DirectoryOptions files;
  @Mixin SagaOptions how = new SagaOptions(SubmitOption.Use.UNDO);
  @Mixin NodeOptions nodes;
  @Mixin ClientOptions options;

  @Override
  public Integer call() throws Exception {
    return nodes.run(
        options, dryRun ? NodeOptions.Use.READS : NodeOptions.Use.CHANGES, timeout, this::undo);
  }

  private int undo(Client client) {
    MigrateRun run =
        new MigrateRun(
            client, roots, files, new HistoryOptions(), null, how.has(SubmitOption.SHARED));
    List<Agenda.Line> range =
        run.undoOrder()
            .of(UndoRange.above(version, run.directory, run.agenda(), run.undone, allowEdited));
    List<Script> scripts =
        run.downParts(
            range.stream().map(line -> requireNonNull(line.file())).toList(),
            new Script.Wishes(steps, how.has(SubmitOption.ONLINE), run.isPerTenant()));
    UndoReport report = new UndoReport(options.output(), run, scripts, options.json);
    if (scripts.isEmpty() || dryRun) {
      return report.unchanged(version);
    }
    List<SentFile> sent =
        IntStream.range(0, range.size())
            .mapToObj(
                i ->
                    requireNonNull(range.get(i).record())
                        .sent(scripts.get(i).source().sql(), scripts.get(i).steps()))
            .toList();
    Undone queued = new Undone(client.api().undo(new FilesRequest(sent, false, how.given())));
    List<String> ids =
        scripts.stream().map(script -> queued.attempt(script.file().key()).orElseThrow()).toList();
    return detach ? report.queued(ids, Exit.DONE) : follow(client, report, ids);
  }

  private int follow(Client client, UndoReport report, List<String> ids) {
    Instant deadline = timeout == null || nodes.areGiven() ? null : Instant.now().plus(timeout);
    Meter meter = new Meter(options.output());

    for (int i = 0; i < ids.size(); i++) {
      SagaReport saga =
          client.follow(
              ids.get(i),
              deadline == null ? null : Duration.between(Instant.now(), deadline),
              progress -> {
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
