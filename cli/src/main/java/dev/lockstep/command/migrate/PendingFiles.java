package dev.lockstep.command.migrate;

import dev.lockstep.client.Client;
import dev.lockstep.migrate.Directory;
import dev.lockstep.migrate.DirectoryOptions;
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

  @Mixin HistoryOptions past;

  /**
   * What a migration would do.
   *
   * @param scripts in the order in which they would run
   */
  public record Found(Directory directory, List<Script> scripts) {}

  /**
   * It records nothing, and refuses what migrate would refuse. An older file counts, as under
   * --out-of-order.
   */
  public Found find(
      Client client, List<Path> roots, DirectoryOptions files, boolean steps, boolean online) {
    MigrateRun run = new MigrateRun(client, roots, files, past, target, shared);
    run.takeMarks();
    run.requireNonePartlyUndone();
    run.agenda().check(true);
    return new Found(
        run.directory, run.scripts(null, new Script.Wishes(steps, online, run.isPerTenant())));
  }
}
