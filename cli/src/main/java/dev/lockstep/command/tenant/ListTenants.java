package dev.lockstep.command.tenant;

import dev.lockstep.client.ClientOptions;
import dev.lockstep.document.TenantsReport;
import dev.lockstep.follow.Client;
import dev.lockstep.input.Texts;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Output;
import dev.lockstep.probe.Tenants;
import dev.lockstep.schemas.TenantState;
import dev.lockstep.serverless.Use;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code lockstep tenant list}. */
@CommandLine.Command(
    name = "list",
    description = "Show each tenant's node, state and version. Exits 3 if a node cannot be asked.")
final class ListTenants implements Callable<Integer> {
  @Mixin Where where;

  @Option(
      names = "--state",
      paramLabel = "STATE",
      description =
          "Only those that are active, ahead, new, behind, adding, unknown, barred, missing or removed.")
  String state = "";

  @Option(
      names = "--search",
      paramLabel = "TEXT",
      description = "Only those with this in their name, in any letter case.")
  @Nullable String search;

  @Mixin ClientOptions options;

  @Override
  public Integer call() throws Exception {
    String node = where.node();
    return where.nodes.run(options, Use.LOOKS, null, client -> list(client, node));
  }

  private int list(Client client, @Nullable String node) {
    TenantsReport report =
        client
            .api()
            .tenants(
                new Tenants.Filter(
                    node,
                    null,
                    state.isEmpty()
                        ? null
                        : Texts.constant(List.of(TenantState.values()), "state", state),
                    search,
                    0,
                    Long.MAX_VALUE));
    options.output().result(report, ListTenants::describe);
    return report.complete() ? Exit.DONE : Exit.NO_ANSWER;
  }

  /** Those that need something come last, where a long list ends. */
  private static String describe(TenantsReport report) {
    List<List<String>> rows =
        new ArrayList<>(List.of(List.of("TENANT", "NODE", "STATE", "VERSION", "NOTE")));
    report.tenants().stream()
        .sorted(Comparator.comparing(tenant -> tenant.state() != TenantState.ACTIVE))
        .forEach(
            tenant ->
                rows.add(
                    Output.row(
                        tenant.name(),
                        tenant.node(),
                        tenant.state(),
                        tenant.version(),
                        tenant.note())));
    String counts =
        report.counts().entrySet().stream()
            .map(count -> count.getValue() + " " + count.getKey())
            .collect(Collectors.joining(", "));
    return (rows.size() == 1 ? "" : Output.table(rows))
        + report.skipped().stream()
            .map(
                node ->
                    "Not listed: node "
                        + Output.cell(node.node())
                        + " ("
                        + Output.cell(node.why())
                        + ")\n")
            .collect(Collectors.joining())
        + "Tenants under the pattern "
        + Output.cell(report.pattern())
        + ": "
        + (counts.isEmpty() ? "none" : counts)
        + ".";
  }
}
