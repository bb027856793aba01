package dev.lockstep.command.tenant;

import dev.lockstep.client.Client;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.client.SagaText;
import dev.lockstep.document.SagaReport;
import dev.lockstep.input.Problem;
import dev.lockstep.migrate.Directory;
import dev.lockstep.migrate.DirectoryOptions;
import dev.lockstep.migrate.Recorded;
import dev.lockstep.migrate.Source;
import dev.lockstep.migrate.TenantBase;
import dev.lockstep.migrate.ToolHistories;
import dev.lockstep.submission.SubmitOption;
import dev.lockstep.submission.SubmitOptions;
import dev.lockstep.terminal.Exit;
import dev.lockstep.terminal.Scripts;
import dev.lockstep.terminal.Stop;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code lockstep tenant base}. */
@CommandLine.Command(
    name = "base",
    description =
        "Give the fleet the script that new tenants start from, where its log lacks their beginning, as after migrate --import. It changes no tenant.",
    footer =
        "%nThe script must make a tenant as tenants are today, seed rows included. New ones then get only the versions after it.%n%nExample:%n  lockstep tenant base db/migration")
final class BaseCommand implements Callable<Integer> {
  @Parameters(
      paramLabel = "DIR|FILE",
      arity = "1..*",
      description =
          "The tenants' migration folders, of which the applied files are taken; or one script.")
  List<Path> paths;

  @Mixin DirectoryOptions files;
  @Mixin ClientOptions options;

  @Override
  public Integer call() {
    Client client = options.client();
    boolean isScript = paths.size() == 1 && !Files.isDirectory(paths.get(0));
    Source source = isScript ? null : applied(client);
    String sql = source == null ? Scripts.read(paths.get(0).toString()) : source.sql();
    String id = "tenant-base-" + UUID.randomUUID();
    try {
      client.submit(
          id,
          sql,
          new SubmitOptions().with(SubmitOption.STEPS, true).with(SubmitOption.TENANT_BASE, true));
    } catch (Problem e) {
      Stop stop = Stop.of(e);
      Integer line = stop.line();
      if (source == null || line == null) {
        throw stop.showing(sql);
      }
      throw new Problem(
          source.locate(line).path()
              + ", line "
              + source.locate(line).line()
              + ": "
              + stop.document.error().message(),
          stop);
    }
    SagaReport saga = client.follow(id, null, progress -> {});
    boolean committed = saga.error() == null;
    options
        .output()
        .result(
            saga,
            same ->
                committed
                    ? "New tenants now start from this script. It has not run yet; lockstep tenant add tries it."
                    : SagaText.describe(saga));
    return committed ? Exit.DONE : Exit.FAILED;
  }

  private Source applied(Client client) {
    ToolHistories members =
        new ToolHistories(() -> client.api().toolHistories(List.of(), false), true);
    Directory directory =
        files.read(
            paths, what -> what.equals("table") ? "flyway_schema_history" : members.session(what));
    return TenantBase.of(directory, Recorded.all(client.api().history(false)));
  }
}
