package dev.lockstep.command.node;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.client.Client;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.client.SagaText;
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

  @Option(
      names = "--ignore",
      paramLabel = "PATTERN",
      description = "Node-local objects: [KIND:][SCHEMA.]NAME, with * and ?.")
  List<String> ignore = new ArrayList<>();

  @Mixin ClientOptions options;

  @Override
  public Integer call() {
    JsonNode report =
        options
            .client()
            .get(
                "/drift"
                    + ignore.stream()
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
    int compared = report.path("compared").size();
    boolean tie =
        report
            .path("differences")
            .valueStream()
            .anyMatch(
                difference ->
                    difference.path("tie").asBoolean() && !difference.path("advisory").asBoolean());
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
                + " on "
                + nodes(difference.path("nodes"))
                + (difference.path("tie").asBoolean()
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
    return text.toString();
  }

  private static String nodes(JsonNode names) {
    return (names.size() == 1 ? "node " : "nodes ") + SagaText.join(names);
  }
}
