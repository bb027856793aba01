package dev.lockstep.command.tenant;

import dev.lockstep.alone.NodeOptions;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.document.SagaReport;
import dev.lockstep.follow.Client;
import dev.lockstep.follow.SagaText;
import dev.lockstep.input.Problem;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Scripts;
import dev.lockstep.output.Stop;
import dev.lockstep.serverless.Use;
import dev.lockstep.submission.SubmitOption;
import dev.lockstep.submission.SubmitOptions;
import java.util.UUID;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code lockstep tenant init}. */
@CommandLine.Command(
    name = "init",
    description =
        "Give the fleet a script that runs last in each new tenant, before that is active. It changes no tenant now.",
    footer =
        "%nA later script replaces an earlier one.%n%nExample:%n  lockstep tenant init db/new-tenant.sql")
final class InitCommand implements Callable<Integer> {
  @Parameters(paramLabel = "FILE", description = "The script; - reads standard input.")
  String file;

  @Mixin NodeOptions nodes;
  @Mixin ClientOptions options;

  @Override
  public Integer call() throws Exception {
    String sql = Scripts.read(file);
    return nodes.run(options, Use.MANAGES, null, client -> give(client, sql));
  }

  private int give(Client client, String sql) {
    String id = "tenant-init-" + UUID.randomUUID();
    try {
      client.submit(id, sql, new SubmitOptions().with(SubmitOption.TENANT_INIT, true));
    } catch (Problem e) {
      throw Stop.of(e).showing(sql);
    }
    SagaReport saga = client.follow(id, null, progress -> {});
    options
        .output()
        .result(
            saga,
            same ->
                saga.error() == null
                    ? "This script now runs in each new tenant. It has not run yet; lockstep tenant add tries it."
                    : SagaText.describe(saga));
    return saga.error() == null ? Exit.DONE : Exit.FAILED;
  }
}
