package dev.lockstep.command.node;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.alone.NodeOptions;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.document.FindingReport;
import dev.lockstep.document.FleetReport;
import dev.lockstep.document.NodeReport;
import dev.lockstep.input.Texts;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Output;
import dev.lockstep.serverless.Use;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;

/** {@code lockstep nodes}. */
@CommandLine.Command(
    name = "nodes",
    description = "Show the fleet's version, and each node's state.",
    footer = "%nExample:%n  lockstep nodes --fleet shop")
public final class NodesCommand implements Callable<Integer> {
  @Mixin NodeOptions nodes;
  @Mixin ClientOptions options;

  @Override
  public Integer call() throws Exception {
    return nodes.run(
        options,
        Use.LOOKS,
        null,
        client -> {
          options.output().result(client.api().nodes(), this::describe);
          return Exit.DONE;
        });
  }

  static String note(NodeReport node) {
    String owed =
        node.owedCleanup().isEmpty()
            ? ""
            : "owes the cleanup of " + String.join(", ", node.owedCleanup());
    int leftOut = requireNonNullElse(node.tenantsLeftOut(), 0);
    String tenants =
        node.tenants() == null
            ? ""
            : Texts.count(node.tenants(), "tenant")
                + (node.tenantsAhead() == 0 ? "" : ", " + node.tenantsAhead() + " of them ahead")
                + (leftOut == 0 ? "" : ", and " + leftOut + " left out");
    return Stream.of(Output.cell(node.reason()), owed, tenants)
        .filter(text -> !text.isEmpty())
        .collect(Collectors.joining("; "));
  }

  private String name() {
    return nodes.areGiven() ? nodes.fleet(options).name() : options.fleet.name();
  }

  private String describe(FleetReport fleet) {
    if (fleet.nodes().isEmpty()) {
      return "Fleet " + name() + " has no nodes; check --fleet, or add one with lockstep node add.";
    }
    List<List<String>> rows = new ArrayList<>();
    rows.add(List.of("NODE", "STATE", "VERSION", "POSTGRES", "COMMIT", "NOTE"));
    fleet
        .nodes()
        .forEach(
            node ->
                rows.add(
                    Output.row(
                        node.name(),
                        node.state(),
                        node.postgres() == null && nodes.areGiven() ? null : node.version(),
                        node.postgres(),
                        node.commit(),
                        note(node))));
    return "Fleet "
        + name()
        + " is at version "
        + fleet.version()
        + ".\n"
        + Output.table(rows)
        + FindingReport.describe(fleet.findings());
  }
}
