package dev.lockstep.command.node;

import dev.lockstep.alone.NodeOptions;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.document.DriftReport;
import dev.lockstep.document.FindingReport;
import dev.lockstep.input.Ignored;
import dev.lockstep.input.Texts;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Output;
import dev.lockstep.probe.DriftFindings;
import dev.lockstep.serverless.Use;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code lockstep drift}. */
@CommandLine.Command(
    name = "drift",
    description =
        "Compare the nodes' schemas. Exits 1 if they differ, and 3 if a member cannot be read or is behind.",
    footer = "%nExample:%n  lockstep drift --ignore 'scratch.*' --ignore 'extension:pg_stat_*'")
public final class DriftCommand implements Callable<Integer> {
  private static final int SHOWN = 50;

  @Option(
      names = "--ignore",
      paramLabel = "PATTERN",
      description = "Node-local objects: [KIND:][SCHEMA.]NAME, with * and ?.")
  List<String> ignore = new ArrayList<>();

  @Option(names = "--ignore-column-order", description = "The same as --ignore 'column order:*'.")
  boolean anyOrder;

  @Mixin NodeOptions nodes;
  @Mixin ClientOptions options;

  @Override
  public Integer call() throws Exception {
    List<String> patterns =
        Ignored.join(ignore, anyOrder ? List.of(Ignored.COLUMN_ORDER + ":*") : List.of());
    return nodes.areGiven()
        ? nodes.alone(options, Use.COMPARES, null, null, run -> show(run.drift(patterns)))
        : nodes.run(options, Use.COMPARES, null, client -> show(client.api().drift(patterns)));
  }

  private int show(DriftReport report) {
    options.output().result(report, DriftCommand::describe);
    return report.drift()
        ? Exit.FAILED
        : report.complete() && !report.compared().isEmpty() ? Exit.DONE : Exit.NO_ANSWER;
  }

  private static String describe(DriftReport report) {
    int more = report.count() - SHOWN;
    return report.differences().stream()
            .limit(SHOWN)
            .map(DriftCommand::difference)
            .collect(Collectors.joining())
        + (more > 0 ? "... and " + more + " more; --json lists up to 1000.\n" : "")
        + (report.tenants() == null ? "" : groups(report.tenants()))
        + FindingReport.describe(report.findings());
  }

  private static String difference(DriftReport.Difference difference) {

    StringBuilder text =
        new StringBuilder(
            Output.cell(difference.kind())
                + " "
                + Output.cell(difference.object())
                + ": "
                + difference.summary()
                + "\n");
    for (DriftReport.Facet facet : difference.facets()) {
      text.append(side("-", facet.name(), facet.expected()))
          .append(side("+", facet.name(), facet.found()));
    }
    if (difference.mend() != null) {
      text.append("  To mend it, run there:\n").append(difference.mend().indent(4));
    }
    return text.toString();
  }

  /** Empty unless the tenants differ. */
  private static String groups(DriftReport.Tenants tenants) {
    StringBuilder text = new StringBuilder();
    int count = tenants.groupCount();
    int shown = count < 2 ? 0 : tenants.groupsCompared();
    for (int i = 0; i < shown; i++) {
      DriftReport.Group group = tenants.groups().get(i);
      text.append(
          "Group " + (i + 1) + ": " + DriftFindings.tenants(group.tenants(), group.count()) + "\n");
    }
    if (shown > 0 && count > shown) {
      text.append(
          "... and "
              + Texts.count(count - shown, "smaller group")
              + ", whose differences are not shown.\n");
    }
    if (shown > 0) {
      text.append("--json names every tenant of the odd groups.\n");
    }
    return text.toString();
  }

  private static String side(String sign, String name, @Nullable String value) {
    return "  "
        + sign
        + " "
        + name
        + ": "
        + (value == null ? "(not set)" : value.replaceAll("\\s*\\n\\s*", " ").strip())
        + "\n";
  }
}
