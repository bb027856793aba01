package dev.lockstep.command.node;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.client.Client;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.client.SagaText;
import dev.lockstep.input.Ignored;
import dev.lockstep.input.Texts;
import dev.lockstep.serverless.NodeOptions;
import dev.lockstep.terminal.Exit;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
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
    return nodes.run(options, NodeOptions.Use.COMPARES, null, this::compare);
  }

  private int compare(Client client) {
    JsonNode report =
        client.get(
            "/drift"
                + Ignored.join(ignore, anyOrder ? List.of(Ignored.COLUMN_ORDER + ":*") : List.of())
                    .stream()
                    .map(pattern -> "ignore=" + Client.encode(pattern))
                    .collect(Collectors.joining("&", "?", "")));
    options.output().result(report, DriftCommand::describe);
    return report.path("drift").asBoolean()
        ? Exit.FAILED
        : report.path("complete").asBoolean() && !report.path("compared").isEmpty()
            ? Exit.DONE
            : Exit.NO_ANSWER;
  }

  private static String describe(JsonNode report) {
    StringBuilder text = new StringBuilder();
    report
        .path("differences")
        .valueStream()
        .limit(SHOWN)
        .forEach(difference -> text.append(difference(difference)));
    long more = report.path("count").asLong() - SHOWN;
    text.append(more > 0 ? "... and " + more + " more; --json lists up to 1000.\n" : "");
    report
        .path("skipped")
        .forEach(
            node ->
                text.append(
                    "Not compared: node "
                        + SagaText.field(node, "node")
                        + " ("
                        + SagaText.field(node, "why")
                        + ")\n"));
    report
        .path("behind")
        .forEach(
            node ->
                text.append(
                    "Node "
                        + SagaText.field(node, "node")
                        + " is at version "
                        + node.path("version")
                        + ", behind the others.\n"));
    text.append(groups(report.path("tenants")));
    if (report.has("behind")) {
      return text + "The nodes are not level.";
    }
    int compared = report.path("compared").size();
    boolean tie =
        report
            .path("differences")
            .valueStream()
            .anyMatch(
                difference ->
                    difference.path("tie").asBoolean() && !difference.path("advisory").asBoolean());
    if (report.path("drift").asBoolean()
        && report
            .path("differences")
            .valueStream()
            .allMatch(
                difference ->
                    difference.has("tenants") || difference.path("advisory").asBoolean())) {
      return text
          + "Drift: the tenants have "
          + report.at("/tenants/groupCount")
          + " different schemas.";
    }
    if (report.has("tenants") && !report.path("drift").asBoolean() && compared > 0) {
      return text
          + "No drift: "
          + Texts.count(compared, "node")
          + " and "
          + Texts.count(report.at("/tenants/count").asLong(), "tenant")
          + " are alike at version "
          + report.path("version")
          + (report.path("count").asLong() > 0 ? ", but for the advisory differences above." : ".");
    }
    if (report.path("drift").asBoolean()) {
      return text
          + "Drift: "
          + (tie
              ? "the nodes disagree, and on some objects there is no majority."
              : nodes(report.path("differing"))
                  + (report.path("differing").size() == 1 ? " differs" : " differ")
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
                + report.path("version")
                + (report.path("count").asLong() > 0
                    ? ", but for the advisory differences above."
                    : "."));
  }

  private static String difference(JsonNode difference) {
    String change = SagaText.field(difference, "change");
    StringBuilder text =
        new StringBuilder(
            SagaText.field(difference, "kind")
                + " "
                + SagaText.field(difference, "object")
                + ": "
                + change
                + (difference.has("tenants")
                    ? " in "
                        + tenants(
                            difference.path("tenants"), difference.path("tenantCount").asInt())
                    : " on " + nodes(difference.path("nodes")))
                + (difference.path("tie").asBoolean() && difference.has("tenants")
                    ? ", against as many others"
                    : difference.path("tie").asBoolean()
                        ? ", against " + nodes(difference.path("against"))
                        : "")
                + (difference.path("advisory").asBoolean()
                    ? " (advisory: another major version of PostgreSQL)"
                    : "")
                + "\n");
    for (JsonNode facet : difference.path("facets")) {
      for (List<String> side : List.of(List.of("-", "expected"), List.of("+", "found"))) {
        String value =
            facet.hasNonNull(side.get(1))
                ? facet.path(side.get(1)).asText().replaceAll("\\s*\\n\\s*", " ").strip()
                : "(not set)";
        text.append("  " + side.get(0) + " " + SagaText.field(facet, "name") + ": " + value + "\n");
      }
    }
    if (difference.hasNonNull("mend")) {
      text.append("  To mend it, run there:\n").append(difference.path("mend").asText().indent(4));
    }
    return text.toString();
  }

  /** Empty unless the tenants differ, or some are left out of sagas. */
  private static String groups(JsonNode tenants) {
    StringBuilder text = new StringBuilder();
    int count = tenants.path("groupCount").asInt();
    int shown = count < 2 ? 0 : tenants.path("groupsCompared").asInt();
    for (int i = 0; i < shown; i++) {
      JsonNode group = tenants.path("groups").path(i);
      text.append(
          "Group "
              + (i + 1)
              + ": "
              + tenants(group.path("tenants"), group.path("count").asInt())
              + "\n");
    }
    if (shown > 0 && count > shown) {
      text.append(
          "... and "
              + Texts.count(count - shown, "smaller group")
              + ", whose differences are not shown.\n");
    }
    if (tenants.path("leftOutCount").asInt() > 0) {
      text.append(
          "Left out of sagas: "
              + tenants(tenants.path("leftOut"), tenants.path("leftOutCount").asInt())
              + "; see lockstep tenant list.\n");
    }
    return text.toString();
  }

  private static String tenants(JsonNode first, int count) {
    String names =
        first
            .valueStream()
            .limit(TENANTS_SHOWN)
            .map(tenant -> SagaText.field(tenant, "name") + " on " + SagaText.field(tenant, "node"))
            .collect(Collectors.joining(", "));
    return count == 1
        ? "tenant " + names
        : count + " tenants: " + names + (count > TENANTS_SHOWN ? ", ..." : "");
  }

  private static String nodes(JsonNode names) {
    return (names.size() == 1 ? "node " : "nodes ") + SagaText.join(names);
  }
}
