package dev.lockstep.client;

import static dev.lockstep.client.SagaText.field;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.terminal.Meter;
import dev.lockstep.terminal.Output;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** How far a saga's nodes have got. Its length does not grow with a large fleet. */
public final class NodeProgress {
  private NodeProgress() {}

  /** A row for each node; in a large fleet, one for each group of nodes that are alike. */
  public static String table(JsonNode saga) {
    boolean many = hasMany(saga);
    Map<List<String>, List<JsonNode>> groups = new LinkedHashMap<>();
    for (JsonNode node : saga.path("nodes")) {
      List<String> key =
          List.of(
              field(node, "state"),
              field(node, "commit"),
              node.has("build") ? "building" : note(node),
              many ? "" : field(node, "name"));
      groups.computeIfAbsent(key, alike -> new ArrayList<>()).add(node);
    }
    return Output.table(groups.values().stream().map(NodeProgress::row).toList());
  }

  private static List<String> row(List<JsonNode> alike) {
    JsonNode node = slowest(alike);
    String note =
        (alike.size() > 1 && node.has("build")
                ? "the slowest is " + field(node, "name") + ": "
                : "")
            + note(node);
    return List.of(
        alike.size() > 3
            ? alike.size() + " nodes"
            : alike.stream().map(each -> field(each, "name")).collect(Collectors.joining(", ")),
        field(node, "state"),
        field(node, "commit"),
        note.isEmpty() ? "" : "(" + note + ")");
  }

  private static String note(JsonNode node) {
    return node.path("bystander").asBoolean()
        ? "ledger only; another node runs it on this instance"
        : node.has("build") ? progress(node.path("build")) : field(node, "why");
  }

  /** In a pipe, a line for each node's new state. A large fleet gets counts, by tenths. */
  public static void tellStates(Meter meter, JsonNode saga) {
    if (!hasMany(saga)) {
      for (JsonNode node : saga.path("nodes")) {
        meter.tellIfNew("node " + node.path("name"), line(node, field(node, "state")));
      }
      return;
    }
    Map<String, Integer> counts = new TreeMap<>();
    saga.path("nodes").forEach(node -> counts.merge(field(node, "state"), 1, Integer::sum));
    Map<String, Integer> tenths = new TreeMap<>(counts);
    tenths.replaceAll((state, count) -> 10 * count / saga.path("nodes").size());
    meter.tellIfNew(
        "nodes",
        tenths.toString(),
        counts.entrySet().stream()
            .map(each -> each.getValue() + " " + each.getKey())
            .collect(Collectors.joining(", ", "  nodes: ", "")));
  }

  /**
   * In a pipe, a line for each phase of a copy or build and for each tenth of it. In a large fleet,
   * only the slowest node is told.
   */
  public static void tellBuilds(Meter meter, JsonNode saga) {
    List<JsonNode> building =
        saga.path("nodes").valueStream().filter(node -> node.path("build").isObject()).toList();
    if (!hasMany(saga)) {
      building.forEach(node -> tellBuild(meter, "build " + node.path("name"), node, ""));
    } else if (!building.isEmpty()) {
      tellBuild(
          meter,
          "builds",
          slowest(building),
          building.size() > 1 ? " (the slowest of " + building.size() + ")" : "");
    }
  }

  private static void tellBuild(Meter meter, String subject, JsonNode node, String remark) {
    JsonNode build = node.path("build");
    meter.tellIfNew(
        subject,
        build.path("tenants").asInt() > 10
            ? "" + 10 * build.path("tenantNumber").asInt() / build.path("tenants").asInt()
            : build.path("tenant").asText()
                + build.path("phase").asText()
                + build.path("percent").asInt() / 10,
        line(node, progress(build) + remark));
  }

  /** By the tenants that it has left, then by the time, then by its share of the present phase. */
  private static JsonNode slowest(List<JsonNode> nodes) {
    return nodes.stream()
        .max(
            Comparator.<JsonNode>comparingInt(
                    node ->
                        node.at("/build/tenants").asInt() - node.at("/build/tenantNumber").asInt())
                .thenComparingLong(node -> node.at("/build/secondsLeft").asLong())
                .thenComparingInt(node -> -node.at("/build/percent").asInt()))
        .orElseThrow();
  }

  private static boolean hasMany(JsonNode saga) {
    return saga.path("nodes").size() > SagaText.NODES_SHOWN;
  }

  private static String line(JsonNode node, String news) {
    return "  node " + field(node, "name") + ": " + news;
  }

  private static String progress(JsonNode build) {
    String tenant =
        !build.has("tenant")
            ? ""
            : "tenant "
                + field(build, "tenant")
                + ", "
                + build.path("tenantNumber")
                + " of "
                + build.path("tenants")
                + (field(build, "phase").isEmpty() ? "" : ": ");
    return tenant
        + field(build, "phase")
        + (build.hasNonNull("percent") ? ", " + build.path("percent") + "%" : "")
        + (build.hasNonNull("rows")
            ? String.format(Locale.ROOT, ", %,d rows", build.path("rows").asLong())
            : "")
        + (build.hasNonNull("secondsLeft")
            ? ", about " + timeLeft(build.path("secondsLeft").asLong()) + " left"
            : "");
  }

  private static String timeLeft(long seconds) {
    return seconds < 120
        ? seconds + " s"
        : seconds < 7200 ? seconds / 60 + " min" : seconds / 3600 + " h";
  }
}
