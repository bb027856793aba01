package dev.lockstep.probe;

import dev.lockstep.document.DriftReport;
import dev.lockstep.document.FindingReport;
import dev.lockstep.document.Skipped;
import dev.lockstep.input.Texts;
import dev.lockstep.schemas.Level;
import dev.lockstep.schemas.Tenant;
import dev.lockstep.schemas.TenantState;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Puts a comparison into words. */
public final class DriftFindings {
  private static final int NAMED = 5;
  private static final int ADVISED = 10;
  private static final String IGNORE = " If an object is meant to differ, name it with --ignore.";

  private DriftFindings() {}

  /** In a tie neither side is the standard. */
  static String summary(DriftReport.Difference difference) {
    boolean ofTenants = difference.tenantCount() > 0;
    String own =
        ofTenants
            ? "in " + tenants(difference.tenants(), difference.tenantCount())
            : "on " + nodes(difference.nodes());
    String others = ofTenants ? "in as many others" : "on " + nodes(difference.against());
    String words =
        !difference.tie()
            ? Texts.word(difference.change()) + " " + own
            : switch (difference.change()) {
              case EXTRA -> "present " + own + ", absent " + others;
              case MISSING -> "present " + others + ", absent " + own;
              case CHANGED -> "one way (-) " + others + ", another (+) " + own;
            };
    return words
        + (difference.advisory()
            ? " (advisory: another major version of PostgreSQL)"
            : difference.leftOut() ? " (not active)" : "");
  }

  /** What was not compared, and then the verdict. */
  static List<FindingReport> of(DriftReport report, Map<DriftReport.Tenant, Tenant> leftOut) {
    List<FindingReport> findings = new ArrayList<>(skipped(report.skipped()));
    DriftReport.Tenants tenants = report.tenants();
    if (tenants != null && tenants.aheadCount() > 0) {
      findings.add(
          new FindingReport(
              Level.OK,
              "Ahead on purpose, with the change of a trial: "
                  + tenants(tenants.ahead(), tenants.aheadCount())
                  + ".",
              null));
    }
    List<Map.Entry<DriftReport.Tenant, Tenant>> advised =
        leftOut.entrySet().stream()
            .sorted(Comparator.comparing(each -> !each.getValue().getStopsSagas()))
            .limit(ADVISED)
            .toList();
    advised.forEach(
        each ->
            findings.add(
                new FindingReport(
                    each.getValue().getStopsSagas() ? Level.ERROR : Level.WARNING,
                    (each.getValue().getStopsSagas() ? "Sagas abort for " : "Left out of sagas: ")
                        + tenants(List.of(each.getKey()), 1)
                        + ".",
                    each.getValue().getNote())));
    int more =
        tenants == null
            ? 0
            : tenants.leftOutCount()
                - (int)
                    advised.stream()
                        .filter(each -> each.getValue().getState() != TenantState.BARRED)
                        .count();
    if (more > 0) {
      findings.add(
          new FindingReport(
              Level.WARNING,
              "Also left out: " + Texts.count(more, "tenant") + ".",
              "See lockstep tenant list"));
    }
    findings.addAll(report.drift() ? drift(report) : List.of(noDrift(report)));
    return findings;
  }

  /** For a run without a server. What such a node lacks is not to be mended by hand. */
  public static DriftReport withBehind(DriftReport report, List<DriftReport.Behind> behind) {
    List<FindingReport> findings =
        new ArrayList<>(
            skipped(
                report.skipped().stream()
                    .filter(
                        node -> behind.stream().noneMatch(each -> each.node().equals(node.node())))
                    .toList()));
    // The others' drift and their tenants that are left out are no less true.
    report.findings().stream().filter(finding -> finding.next() != null).forEach(findings::add);
    behind.stream()
        .collect(
            Collectors.groupingBy(
                DriftReport.Behind::version,
                TreeMap::new,
                Collectors.mapping(DriftReport.Behind::node, Collectors.toList())))
        .forEach(
            (version, names) ->
                findings.add(
                    new FindingReport(
                        Level.WARNING,
                        (names.size() == 1 ? "Node " : "Nodes ")
                            + Texts.names(names)
                            + (names.size() == 1 ? " is" : " are")
                            + " at version "
                            + version
                            + ", behind the others.",
                        null,
                        names)));
    findings.add(
        new FindingReport(
            Level.WARNING, "The nodes are not level.", "The next run of migrate catches them up."));
    return report
        .withComplete(false)
        .withBehind(behind)
        .withDifferences(
            report.differences().stream().map(difference -> difference.withMend(null)).toList())
        .withFindings(findings);
  }

  private static List<FindingReport> skipped(List<Skipped> skipped) {
    List<FindingReport> findings = new ArrayList<>();
    skipped.stream()
        .limit(ADVISED)
        .forEach(
            node ->
                findings.add(
                    new FindingReport(
                        Level.WARNING,
                        "Not compared: node " + node.node() + " (" + node.why() + ")",
                        null)));
    if (skipped.size() > ADVISED) {
      findings.add(
          new FindingReport(
              Level.WARNING,
              "Not compared either: "
                  + nodes(skipped.stream().skip(ADVISED).map(Skipped::node).toList()),
              null));
    }
    return findings;
  }

  private static List<FindingReport> drift(DriftReport report) {
    List<FindingReport> findings = new ArrayList<>();
    List<DriftReport.Difference> ofNodes =
        report.differences().stream()
            .filter(each -> each.isDrift() && each.tenantCount() == 0)
            .toList();
    List<String> odd =
        ofNodes.stream()
            .filter(each -> !each.tie())
            .flatMap(each -> each.nodes().stream())
            .distinct()
            .sorted()
            .toList();
    List<String> tied =
        ofNodes.stream()
            .filter(DriftReport.Difference::tie)
            .flatMap(each -> Stream.concat(each.nodes().stream(), each.against().stream()))
            .distinct()
            .sorted()
            .toList();
    if (!odd.isEmpty()) {
      findings.add(
          new FindingReport(
              Level.ERROR,
              "Drift: "
                  + nodes(odd)
                  + (odd.size() == 1 ? " differs" : " differ")
                  + " from the majority.",
              "The next script may fail there. Mend it by hand, and check again." + IGNORE,
              odd));
    }
    if (!tied.isEmpty()) {
      findings.add(
          new FindingReport(
              Level.ERROR,
              "Drift: a tie between "
                  + (tied.size() == 2 ? String.join(" and ", tied) : Texts.names(tied))
                  + ". There is no majority to rely on, so Lockstep cannot tell which is right.",
              (report.complete()
                      ? "Compare"
                      : "Bring back the node that was not compared, or compare")
                  + " each side with your migrations. Then mend the wrong one by hand."
                  + IGNORE,
              tied));
    }
    DriftReport.Tenants tenants = report.tenants();
    if (tenants != null && tenants.groupCount() > 1) {
      findings.add(
          new FindingReport(
              Level.ERROR,
              "Drift: the active tenants have " + tenants.groupCount() + " different schemas.",
              (tenants.groups().get(0).count() == tenants.groups().get(1).count()
                      ? "There is no majority. Compare each group with your migrations, and mend the wrong ones by hand."
                      : "Mend the odd ones by hand, and check again.")
                  + IGNORE));
    }
    return findings;
  }

  private static FindingReport noDrift(DriftReport report) {
    int compared = report.compared().size();
    DriftReport.Tenants tenants = report.tenants();
    if (compared < (tenants == null ? 2 : 1)) {
      return new FindingReport(
          Level.WARNING,
          "Nothing to compare: "
              + compared
              + (compared == 1 ? " node was" : " nodes were")
              + " read.",
          null);
    }
    return new FindingReport(
        report.complete() ? Level.OK : Level.WARNING,
        "No drift: "
            + Texts.count(compared, "node")
            + (tenants == null
                ? " have the same schema"
                : " and " + Texts.count(tenants.count(), "tenant") + " are alike")
            + " at version "
            + report.version()
            + (report.differences().stream().anyMatch(DriftReport.Difference::advisory)
                ? ", but for the advisory differences."
                : "."),
        null);
  }

  /** The first few, and how many there are. */
  public static String tenants(List<DriftReport.Tenant> first, int count) {
    String names =
        first.stream()
            .limit(NAMED)
            .map(tenant -> tenant.name() + " on " + tenant.node())
            .collect(Collectors.joining(", "));
    return count == 1
        ? "tenant " + names
        : count + " tenants: " + names + (count > NAMED ? ", ..." : "");
  }

  private static String nodes(List<String> names) {
    return (names.size() == 1 ? "node " : "nodes ") + Texts.names(names);
  }
}
