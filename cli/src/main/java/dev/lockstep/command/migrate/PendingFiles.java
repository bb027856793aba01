package dev.lockstep.command.migrate;

import dev.lockstep.flow.MigrateRun;
import dev.lockstep.follow.Client;
import dev.lockstep.migrate.Directory;
import dev.lockstep.migrate.Script;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The files that {@code migrate} would run now, for a command that only looks at them. */
public final class PendingFiles {
  @Option(
      names = "--target",
      paramLabel = "VERSION",
      description = "With --live: stop after this version.")
  @Nullable String target;

  @Option(
      names = "--shared",
      description = "With --live, in a fleet with tenants: plan as --shared would.")
  public boolean shared;

  @Option(
      names = "--tenant-batch",
      paramLabel = "N",
      description = "With --live: plan for at most N tenants in a transaction.")
  public int tenantBatch;

  @Mixin HistoryOptions past;

  /**
   * What a migration would do.
   *
   * @param scripts in the order in which they would run
   */
  public record Found(Directory directory, List<Script> scripts) {}

  public Found find(
      Client client, List<Path> roots, FolderOptions folders, boolean steps, boolean online) {
    MigrateRun run = new MigrateRun(client, folders.subject(roots, shared), past.past(), target);
    return new Found(run.directory, run.pending(steps, online));
  }
}
