package dev.lockstep.command.migrate;

import dev.lockstep.alone.NodeOptions;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.client.SagaOptions;
import dev.lockstep.flow.UndoFlow;
import dev.lockstep.flow.UndoFlowBuilder;
import dev.lockstep.serverless.Use;
import dev.lockstep.submission.SubmitOption;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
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

  @Mixin FolderOptions folders;
  @Mixin SagaOptions how = new SagaOptions(SubmitOption.Use.UNDO);
  @Mixin NodeOptions nodes;
  @Mixin ClientOptions options;

  @Override
  public Integer call() throws Exception {
    UndoFlow undo =
        UndoFlowBuilder.builder()
            .subject(folders.subject(roots, how.has(SubmitOption.SHARED)))
            .version(version)
            .dryRun(dryRun)
            .allowEdited(allowEdited)
            .steps(steps)
            .detach(detach)
            .showsScripts(!options.json)
            .patience(nodes.areGiven() ? null : timeout)
            .options(how.given())
            .build();
    return nodes.run(
        options,
        dryRun ? Use.READS : Use.CHANGES,
        timeout,
        client -> undo.run(client, options.output()));
  }
}
