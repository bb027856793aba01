package dev.lockstep.follow;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.document.PartReport;
import dev.lockstep.input.Texts;
import dev.lockstep.output.Meter;
import dev.lockstep.output.Output;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** How far a saga's nodes have got. Its length does not grow with a large fleet. */
public final class NodeProgress {
  /** By the tenants that it has left, then by the time, then by its share of the present phase. */
  private static final Comparator<PartReport> SLOWER =
      Comparator.comparing(
          PartReport::progress,
          Comparator.nullsFirst(
              Comparator.<PartReport.Build>comparingInt(
                      build -> build.tenants() - build.tenantNumber())
                  .thenComparingLong(build -> requireNonNullElse(build.secondsLeft(), 0L))
                  .thenComparingInt(build -> -requireNonNullElse(build.percent(), 0))));

  private NodeProgress() {}

  /** A row for each node; in a large fleet, one for each group of nodes that are alike. */
  public static String table(List<PartReport> nodes) {
    return Output.table(
        nodes.stream()
            .collect(
                Collectors.groupingBy(
                    node ->
                        List.of(
                            node.state(),
                            node.commit(),
                            node.progress() != null ? "building" : note(node),
                            areMany(nodes) ? "" : node.name()),
                    LinkedHashMap::new,
                    Collectors.toList()))
            .values()
            .stream()
            .map(NodeProgress::row)
            .toList());
  }

  private static List<String> row(List<PartReport> alike) {
    PartReport node = Collections.max(alike, SLOWER);
    String note =
        (alike.size() > 1 && node.progress() != null ? "the slowest is " + node.name() + ": " : "")
            + note(node);
    return Output.row(
        alike.size() > 3
            ? alike.size() + " nodes"
            : alike.stream().map(PartReport::name).collect(Collectors.joining(", ")),
        node.state(),
        node.commit(),
        note.isEmpty() ? "" : "(" + note + ")");
  }

  private static String note(PartReport node) {
    return node.bystander()
        ? "ledger only; another node runs it on this instance"
        : node.progress() != null
            ? progress(node.progress())
            : node.rows() != null
                ? String.format(
                    Locale.ROOT, "%,d %s changed", node.rows(), node.rows() == 1 ? "row" : "rows")
                : node.tenantsAhead() > 0
                    ? Texts.count(node.tenantsAhead(), "tenant") + " ahead"
                    : Output.cell(node.why());
  }

  /** In a pipe, a line for each node's new state. A large fleet gets counts, by tenths. */
  public static void tellStates(Meter meter, List<PartReport> nodes) {
    if (!areMany(nodes)) {
      nodes.forEach(node -> meter.tellIfNew("node " + node.name(), line(node, node.state())));
      return;
    }
    Map<String, Long> counts =
        nodes.stream()
            .collect(Collectors.groupingBy(PartReport::state, TreeMap::new, Collectors.counting()));
    Map<String, Long> tenths = new TreeMap<>(counts);
    tenths.replaceAll((state, count) -> 10 * count / nodes.size());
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
  public static void tellBuilds(Meter meter, List<PartReport> nodes) {
    List<PartReport> building = nodes.stream().filter(node -> node.progress() != null).toList();
    if (!areMany(nodes)) {
      building.forEach(node -> tellBuild(meter, "build " + node.name(), node, ""));
    } else if (!building.isEmpty()) {
      tellBuild(
          meter,
          "builds",
          Collections.max(building, SLOWER),
          building.size() > 1 ? " (the slowest of " + building.size() + ")" : "");
    }
  }

  private static void tellBuild(Meter meter, String subject, PartReport node, String remark) {
    PartReport.Build build = requireNonNull(node.progress());
    meter.tellIfNew(
        subject,
        build.tenants() > 10
            ? "" + 10 * build.tenantNumber() / build.tenants()
            : build.tenant() + build.phase() + requireNonNullElse(build.percent(), 0) / 10,
        line(node, progress(build) + remark));
  }

  private static boolean areMany(List<PartReport> nodes) {
    return nodes.size() > SagaText.NODES_SHOWN;
  }

  private static String line(PartReport node, String news) {
    return "  node " + node.name() + ": " + news;
  }

  private static String progress(PartReport.Build build) {
    return (build.tenant() == null
            ? ""
            : "tenant "
                + build.tenant()
                + ", "
                + build.tenantNumber()
                + " of "
                + build.tenants()
                + (build.phase().isEmpty() ? "" : ": "))
        + build.phase()
        + (build.percent() == null ? "" : ", " + build.percent() + "%")
        + (build.rows() == null ? "" : String.format(Locale.ROOT, ", %,d rows", build.rows()))
        + (build.rowsPerSecond() == null
            ? ""
            : String.format(Locale.ROOT, ", %,d a second", build.rowsPerSecond()))
        + (build.secondsLeft() == null ? "" : ", about " + timeLeft(build.secondsLeft()) + " left");
  }

  private static String timeLeft(long seconds) {
    return seconds < 120
        ? seconds + " s"
        : seconds < 7200 ? seconds / 60 + " min" : seconds / 3600 + " h";
  }
}
