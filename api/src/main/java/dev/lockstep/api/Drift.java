package dev.lockstep.api;

import dev.lockstep.document.DriftReport;
import dev.lockstep.document.Skipped;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Stop;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How the schemas of the nodes, and of their tenants, differ.
 *
 * @param found whether they do, apart from what another major version of PostgreSQL explains
 * @param differences at most 1,000
 * @param behind the nodes that lack versions, and so rightly differ until the next migrate
 */
public record Drift(boolean found, List<Difference> differences, List<String> behind) {
  /** How an object differs from what most have. */
  public enum Change {
    /** Only these have it. */
    EXTRA,
    /** These lack it. */
    MISSING,
    /** These have it otherwise. */
    CHANGED
  }

  /**
   * An object that is otherwise on some nodes, or in some of their tenants.
   *
   * @param kind such as {@code column} or {@code index}
   * @param mend the SQL that ends the difference, where that is safe to say
   */
  public record Difference(
      String kind,
      String object,
      Change change,
      List<String> nodes,
      List<String> tenants,
      @Nullable String mend) {}

  static Drift of(DriftReport report) {
    for (Skipped node : report.skipped()) {
      if (report.behind().stream().noneMatch(each -> each.node().equals(node.node()))) {
        throw new Stop(
            Exit.NO_ANSWER, "node " + node.node() + " could not be compared: " + node.why(), null);
      }
    }
    return new Drift(
        report.drift(),
        report.differences().stream()
            .filter(DriftReport.Difference::isDrift)
            .map(
                each ->
                    new Difference(
                        each.kind(),
                        each.object(),
                        Change.valueOf(each.change().name()),
                        each.nodes(),
                        each.tenants().stream().map(DriftReport.Tenant::name).toList(),
                        each.mend()))
            .toList(),
        report.behind().stream().map(DriftReport.Behind::node).toList());
  }
}
