package dev.lockstep.command.migrate;

import dev.lockstep.alone.NodeOptions;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.client.SagaOptions;
import dev.lockstep.client.UndoOption;
import dev.lockstep.flow.MigrateFlow;
import dev.lockstep.flow.MigrateWishes;
import dev.lockstep.flow.MigrateWishes.Aim;
import dev.lockstep.flow.MigrateWishesBuilder;
import dev.lockstep.flow.Subject;
import dev.lockstep.input.Problem;
import dev.lockstep.migrate.Reading;
import dev.lockstep.serverless.Use;
import dev.lockstep.submission.SubmitOption;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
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

  @Option(
      names = "--group",
      description = "Apply the pending files as one saga: all of them, or none.")
  boolean group;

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
  @Mixin FolderOptions folders;

  @Mixin
  SagaOptions how =
      new SagaOptions(SubmitOption.Use.MIGRATE, SubmitOption.HOLD, SubmitOption.URGENT);

  @Mixin NodeOptions nodes;
  @Mixin ClientOptions options;

  @Override
  public Integer call() throws Exception {
    checkFlags();
    Subject subject = folders.subject(roots, how.has(SubmitOption.SHARED));
    MigrateWishes wishes =
        MigrateWishesBuilder.builder()
            .subject(subject)
            .past(past.past())
            .aim(list ? Aim.LIST : check ? Aim.CHECK : dryRun ? Aim.REHEARSE : Aim.APPLY)
            .target(target)
            .urgent(urgent)
            .outOfOrder(outOfOrder)
            .steps(steps)
            .group(group)
            .hold(hold)
            .detach(detach)
            .patience(nodes.areGiven() ? null : timeout)
            .options(how.given())
            .undo(undo.undo(subject.reading().choices(Reading::standIn)).orElse(null))
            .hasServer(!nodes.areGiven())
            .without(nodes.without())
            .build();
    return nodes.run(
        options,
        list ? Use.READS : check ? Use.CHECKS : dryRun ? Use.REHEARSES : Use.CHANGES,
        timeout,
        client -> MigrateFlow.run(client, options.output(), wishes));
  }

  private void checkFlags() {
    if (Stream.of(list, check, dryRun, hold).filter(given -> given).count() > 1) {
      throw new Problem("give only one of --list, --check, --dry-run and --hold");
    }
    if (list && past.past().recordsAny()) {
      throw new Problem(
          "--list changes nothing, so it does not go with --baseline, --import or --mark-applied");
    }
    if (group && (urgent != null || steps)) {
      throw new Problem(
          "--group applies all pending files in one transaction, so it does not go with --urgent or --steps");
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
}
