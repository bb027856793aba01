package dev.lockstep.command.tenant;

import dev.lockstep.alone.NodeOptions;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.command.migrate.FolderOptions;
import dev.lockstep.document.SagaReport;
import dev.lockstep.flow.OwnBase;
import dev.lockstep.flow.Subject;
import dev.lockstep.follow.Client;
import dev.lockstep.follow.SagaText;
import dev.lockstep.input.Problem;
import dev.lockstep.migrate.Directory;
import dev.lockstep.migrate.Recorded;
import dev.lockstep.migrate.Source;
import dev.lockstep.migrate.TenantBase;
import dev.lockstep.migrate.ToolHistories;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Scripts;
import dev.lockstep.output.Stop;
import dev.lockstep.serverless.Use;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code lockstep tenant base}. */
@CommandLine.Command(
    name = "base",
    description =
        "Give the fleet the script that new tenants start from, where its history lacks their beginning, as after migrate --import. It changes no tenant.",
    footer =
        "%nThe script must make a tenant as tenants are today, seed rows included. New ones then get only the versions after it.%n%nExample:%n  lockstep tenant base db/migration")
final class BaseCommand implements Callable<Integer> {
  @Parameters(
      paramLabel = "DIR|FILE",
      arity = "1..*",
      description =
          "The tenants' migration folders, of which the applied files are taken; or one script.")
  List<Path> paths;

  @Mixin FolderOptions folders;
  @Mixin NodeOptions nodes;
  @Mixin ClientOptions options;

  @Override
  public Integer call() throws Exception {
    return nodes.run(options, Use.MANAGES, null, this::give);
  }

  private int give(Client client) {
    boolean isScript = paths.size() == 1 && !Files.isDirectory(paths.get(0));
    Source source = isScript ? null : applied(client);
    String sql = source == null ? Scripts.read(paths.get(0).toString()) : source.sql();
    SagaReport saga;
    try {
      saga = OwnBase.submit(client, sql);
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
    Subject subject = folders.subject(paths, false);
    ToolHistories members =
        new ToolHistories(() -> client.api().toolHistories(List.of(), false), true, table -> false);
    Directory directory =
        subject
            .reading()
            .read(
                paths,
                what -> what.equals("table") ? "flyway_schema_history" : members.session(what));
    return TenantBase.of(directory, Recorded.all(client.api().history(subject.history())));
  }
}
