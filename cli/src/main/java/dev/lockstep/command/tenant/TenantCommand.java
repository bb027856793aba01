package dev.lockstep.command.tenant;

import dev.lockstep.client.ClientOptions;
import dev.lockstep.document.ErrorReport;
import dev.lockstep.document.TenantRequestReport;
import dev.lockstep.follow.Client;
import dev.lockstep.follow.SagaText;
import dev.lockstep.input.Problem;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Output;
import dev.lockstep.output.Stop;
import dev.lockstep.request.NewTenant;
import dev.lockstep.serverless.Use;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code lockstep tenant}. */
@CommandLine.Command(
    name = "tenant",
    description = "List, add or remove the tenants of a fleet that has --tenants.",
    synopsisSubcommandLabel = "ACTION",
    subcommands = {
      ListTenants.class,
      TenantCommand.Add.class,
      TenantCommand.Remove.class,
      BaseCommand.class,
      InitCommand.class
    },
    footer =
        "%nExamples:%n  lockstep tenant list%n  lockstep tenant add t_acme --on eu%n  lockstep tenant add t_restored --on eu --adopt --at 41")
public final class TenantCommand {

  private TenantCommand() {}

  @CommandLine.Command(
      name = "add",
      description =
          "Make a tenant's schema and give it the whole history, or catch up one that is there. Returns when it is ready.")
  static final class Add implements Callable<Integer> {
    @Parameters(
        paramLabel = "NAME",
        arity = "0..1",
        description = "The schema, as the catalog spells it: without quotes.")
    @Nullable String name;

    @Mixin Where where;

    @Option(
        names = "--adopt",
        description =
            "Take in a schema that Lockstep has not made, or that was restored. It must match the node's other tenants.")
    boolean adopt;

    @Option(
        names = "--at",
        paramLabel = "VERSION",
        description =
            "With --adopt: the fleet's version that it has. It is given the later ones first.")
    @Nullable Long at;

    @Option(
        names = "--all",
        description = "With --adopt, in place of a name: every unknown tenant of the node.")
    boolean all;

    @Option(
        names = "--as-is",
        description = "Take it in even if it may differ from the other tenants.")
    boolean asIs;

    @Option(
        names = "--timeout",
        paramLabel = "D",
        description = "Stop waiting after this long. The request goes on.")
    @Nullable Duration timeout;

    @Mixin ClientOptions options;

    @Override
    public Integer call() throws Exception {
      if (all == (name != null)) {
        throw new Problem("give the tenant's NAME, or --all with --adopt");
      }
      String node = where.node();
      if (node == null) {
        throw new Problem("give the tenant's node with --on NODE");
      }
      return where.nodes.run(
          options,
          Use.MANAGES,
          timeout,
          client ->
              follow(
                  client,
                  options.output(),
                  where.nodes.areGiven() ? null : timeout,
                  about(
                      name,
                      () ->
                          client
                              .api()
                              .addTenant(new NewTenant(name, node, all, adopt, at, asIs)))));
    }
  }

  @CommandLine.Command(name = "remove", description = "Stop managing a tenant. Nothing is dropped.")
  static final class Remove implements Callable<Integer> {
    @Parameters(paramLabel = "NAME", description = "The tenant.")
    String name;

    @Option(
        names = "--forget",
        description =
            "It is gone for good. Forget its version, so that no report says that it is behind.")
    boolean forget;

    @Mixin Where where;

    @Option(
        names = "--timeout",
        paramLabel = "D",
        description = "Stop waiting after this long. The request goes on.")
    @Nullable Duration timeout;

    @Mixin ClientOptions options;

    @Override
    public Integer call() throws Exception {
      String node = where.node();
      return where.nodes.run(
          options,
          Use.MANAGES,
          timeout,
          client ->
              follow(
                  client,
                  options.output(),
                  where.nodes.areGiven() ? null : timeout,
                  about(name, () -> client.api().removeTenant(name, node, forget))));
    }
  }

  /** A refusal names the tenant too. */
  private static TenantRequestReport about(
      @Nullable String tenant, Supplier<TenantRequestReport> request) {
    try {
      return request.get();
    } catch (Problem e) {
      throw Stop.of(e)
          .with(
              document ->
                  document.withError(
                      new ErrorReport.Detail(
                          document.error().message(), document.error().line(), tenant)));
    }
  }

  private static int follow(
      Client client, Output output, @Nullable Duration timeout, TenantRequestReport accepted) {
    TenantRequestReport request = client.follow(accepted, timeout);
    output.result(request, TenantCommand::describe);
    return request.state() == TenantRequestReport.State.WAITING
        ? Exit.NO_ANSWER
        : request.error() != null ? Exit.FAILED : Exit.DONE;
  }

  private static String describe(TenantRequestReport request) {
    String subject =
        (request.name() != null ? "Tenant " + Output.cell(request.name()) : "Every unknown tenant")
            + " of node "
            + Output.cell(request.node());
    return switch (request.state()) {
      case ACTIVE -> subject + " is active.";
      case REMOVED -> subject + " is no longer managed. Nothing was dropped.";
      case WAITING ->
          "The wait timed out, and the request goes on; lockstep tenant list shows how far it is.";
      case FAILED -> SagaText.failure("Error", request.error());
    };
  }
}
