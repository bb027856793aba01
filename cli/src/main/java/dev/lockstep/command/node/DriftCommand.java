package dev.lockstep.command.node;

import dev.lockstep.alone.NodeOptions;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.document.DriftReport;
import dev.lockstep.input.Ignored;
import dev.lockstep.input.Texts;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Output;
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
        "Compare the nodes' schemas. Exits 1 if they differ, and 3 if a member cannot be read.",
    footer = "%nExample:%n  lockstep drift --ignore 'scratch.*' --ignore 'extension:pg_stat_*'")
public final class DriftCommand implements Callable<Integer> {
  private static final int SHOWN = 50;
  private static final int TENANTS_SHOWN = 5;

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
    StringBuilder text = new StringBuilder();
    report.differences().stream()
        .limit(SHOWN)
        .forEach(difference -> text.append(difference(difference)));
    int more = report.count() - SHOWN;
    text.append(more > 0 ? "... and " + more + " more; --json lists up to 1000.\n" : "");
    report
        .skipped()
        .forEach(
            node ->
                text.append(
                    "Not compared: node "
                        + Output.cell(node.node())
                        + " ("
                        + Output.cell(node.why())
                        + ")\n"));
    report
        .behind()
        .forEach(
            node ->
                text.append(
                    "Node "
                        + Output.cell(node.node())
                        + " is at version "
                        + node.version()
                        + ", behind the others.\n"));
    DriftReport.Tenants tenants = report.tenants();
    text.append(tenants == null ? "" : groups(tenants));
    if (!report.behind().isEmpty()) {
      return text + "The nodes are not level.";
    }
    int compared = report.compared().size();
    boolean tie =
        report.differences().stream()
            .anyMatch(difference -> difference.tie() && !difference.advisory());
    if (tenants != null
        && report.drift()
        && report.differences().stream()
            .allMatch(difference -> difference.tenantCount() > 0 || difference.advisory())) {
      return text + "Drift: the tenants have " + tenants.groupCount() + " different schemas.";
    }
    if (tenants != null && !report.drift() && compared > 0) {
      return text
          + "No drift: "
          + Texts.count(compared, "node")
          + " and "
          + Texts.count(tenants.count(), "tenant")
          + " are alike at version "
          + report.version()
          + (report.count() > 0 ? ", but for the advisory differences above." : ".");
    }
    if (report.drift()) {
      return text
          + "Drift: "
          + (tie
              ? "the nodes disagree, and on some objects there is no majority."
              : nodes(report.differing())
                  + (report.differing().size() == 1 ? " differs" : " differ")
                  + " from the majority.");
    }
    return text
        + (compared < 2
            ? "Nothing to compare: "
                + compared
                + (compared == 1 ? " node was" : " nodes were")
                + " read."
            : "No drift: "
                + compared
                + " nodes have the same schema at version "
                + report.version()
                + (report.count() > 0 ? ", but for the advisory differences above." : "."));
  }

  private static String difference(DriftReport.Difference difference) {
    String change = Output.cell(difference.change());
    StringBuilder text =
        new StringBuilder(
            Output.cell(difference.kind())
                + " "
                + Output.cell(difference.object())
                + ": "
                + change
                + (difference.tenantCount() > 0
                    ? " in " + tenants(difference.tenants(), difference.tenantCount())
                    : " on " + nodes(difference.nodes()))
                + (difference.tie() && difference.tenantCount() > 0
                    ? ", against as many others"
                    : difference.tie() ? ", against " + nodes(difference.against()) : "")
                + (difference.advisory() ? " (advisory: another major version of PostgreSQL)" : "")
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

  /** Empty unless the tenants differ, or some are ahead or left out of sagas. */
  private static String groups(DriftReport.Tenants tenants) {
    StringBuilder text = new StringBuilder();
    int count = tenants.groupCount();
    int shown = count < 2 ? 0 : tenants.groupsCompared();
    for (int i = 0; i < shown; i++) {
      DriftReport.Group group = tenants.groups().get(i);
      text.append("Group " + (i + 1) + ": " + tenants(group.tenants(), group.count()) + "\n");
    }
    if (shown > 0 && count > shown) {
      text.append(
          "... and "
              + Texts.count(count - shown, "smaller group")
              + ", whose differences are not shown.\n");
    }
    if (tenants.aheadCount() > 0) {
      text.append(
          "Ahead on purpose, with the change of a trial: "
              + tenants(tenants.ahead(), tenants.aheadCount())
              + ".\n");
    }
    if (tenants.leftOutCount() > 0) {
      text.append(
          "Left out of sagas: "
              + tenants(tenants.leftOut(), tenants.leftOutCount())
              + "; see lockstep tenant list.\n");
    }
    return text.toString();
  }

  private static String tenants(List<DriftReport.Tenant> first, int count) {
    String names =
        first.stream()
            .limit(TENANTS_SHOWN)
            .map(tenant -> Output.cell(tenant.name()) + " on " + Output.cell(tenant.node()))
            .collect(Collectors.joining(", "));
    return count == 1
        ? "tenant " + names
        : count + " tenants: " + names + (count > TENANTS_SHOWN ? ", ..." : "");
  }

  private static String nodes(List<String> names) {
    return (names.size() == 1 ? "node " : "nodes ") + String.join(", ", names);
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
