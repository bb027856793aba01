package dev.lockstep.command.tenant;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.client.Client;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.client.SagaText;
import dev.lockstep.input.Problem;
import dev.lockstep.query.Reports;
import dev.lockstep.terminal.Exit;
import dev.lockstep.terminal.Output;
import dev.lockstep.terminal.Stop;
import java.time.Duration;
import java.time.Instant;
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
    description = "List, add or remove the tenants of a fleet whose server has --tenants.",
    synopsisSubcommandLabel = "ACTION",
    subcommands = {
      ListTenants.class,
      TenantCommand.Add.class,
      TenantCommand.Remove.class,
      BaseCommand.class
    },
    footer =
        "%nExamples:%n  lockstep tenant list%n  lockstep tenant add t_acme --node eu%n  lockstep tenant add t_restored --node eu --adopt --at 41")
public final class TenantCommand {
  private static final Duration POLL = Duration.ofSeconds(20);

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

    @Option(
        names = "--node",
        paramLabel = "NODE",
        required = true,
        description = "The node that holds it.")
    String node;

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
    public Integer call() throws InterruptedException {
      if (all == (name != null)) {
        throw new Problem("give the tenant's NAME, or --all with --adopt");
      }
      Client client = options.client();
      return follow(
          client,
          options.output(),
          timeout,
          about(
              name,
              () ->
                  client.post(
                      "/tenants",
                      Reports.object()
                          .put("name", name)
                          .put("node", node)
                          .put("all", all)
                          .put("adopt", adopt)
                          .put("at", at)
                          .put("asIs", asIs))));
    }
  }

  @CommandLine.Command(name = "remove", description = "Stop managing a tenant. Nothing is dropped.")
  static final class Remove implements Callable<Integer> {
    @Parameters(paramLabel = "NAME", description = "The tenant.")
    String name;

    @Option(
        names = "--node",
        paramLabel = "NODE",
        description = "Its node, if several have a tenant of that name.")
    @Nullable String node;

    @Option(
        names = "--timeout",
        paramLabel = "D",
        description = "Stop waiting after this long. The request goes on.")
    @Nullable Duration timeout;

    @Mixin ClientOptions options;

    @Override
    public Integer call() throws InterruptedException {
      Client client = options.client();
      return follow(
          client,
          options.output(),
          timeout,
          about(
              name,
              () ->
                  client.delete(
                      "/tenants/"
                          + Client.encode(name)
                          + (node == null ? "" : "?node=" + Client.encode(node)))));
    }
  }

  /** A refusal names the tenant too. */
  private static JsonNode about(@Nullable String tenant, Supplier<JsonNode> request) {
    try {
      return request.get();
    } catch (Stop stop) {
      stop.document.withObjectProperty("error").put("tenant", tenant);
      throw stop;
    }
  }

  private static int follow(
      Client client, Output output, @Nullable Duration timeout, JsonNode accepted)
      throws InterruptedException {
    Instant deadline = timeout == null ? Instant.MAX : Instant.now().plus(timeout);
    JsonNode request = accepted;
    while (isWaiting(request) && Instant.now().isBefore(deadline)) {
      Duration wait =
          Instant.now().plus(POLL).isBefore(deadline)
              ? POLL
              : Duration.between(Instant.now(), deadline);
      request =
          client.poll(
              "/tenant-requests/"
                  + request.path("request")
                  + "?wait="
                  + Math.max(1, wait.toMillis())
                  + "ms");
    }
    output.result(request, TenantCommand::describe);
    return isWaiting(request)
        ? Exit.NO_ANSWER
        : request.hasNonNull("error") ? Exit.FAILED : Exit.DONE;
  }

  private static boolean isWaiting(JsonNode request) {
    return SagaText.field(request, "state").equals("waiting");
  }

  private static String describe(JsonNode request) {
    String subject =
        (request.hasNonNull("name")
                ? "Tenant " + SagaText.field(request, "name")
                : "Every unknown tenant")
            + " of node "
            + SagaText.field(request, "node");
    return switch (SagaText.field(request, "state")) {
      case "active" -> subject + " is active.";
      case "removed" -> subject + " is no longer managed. Nothing was dropped.";
      case "waiting" ->
          "The wait timed out, and the request goes on; lockstep tenant list shows how far it is.";
      default -> SagaText.failure("Error", request.path("error"));
    };
  }
}
