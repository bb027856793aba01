package dev.lockstep.probe;

import dev.lockstep.document.DriftReport;
import dev.lockstep.document.DriftReportBuilder;
import dev.lockstep.document.Skipped;
import dev.lockstep.input.Ignored;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.log.Threads;
import dev.lockstep.report.NodeReports;
import dev.lockstep.schemas.Excuse;
import dev.lockstep.schemas.Inventory;
import dev.lockstep.schemas.Question;
import dev.lockstep.schemas.Standing;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Compares the nodes' schemas at one version. Every node sends a digest, and only one node of each
 * digest its items, so a large fleet costs little more than a small one.
 */
public final class Drift {
  private static final Duration ANSWER = Duration.ofSeconds(45);
  private static final Duration WITH_TENANTS = Duration.ofSeconds(100);
  private static final Duration CALM = Duration.ofSeconds(10);

  private final Inquirer fleet;
  private final List<String> ignore;

  public Drift(Inquirer fleet, List<String> ignore) {
    this.fleet = fleet;
    this.ignore =
        fleet.query(
            fleetView -> Ignored.join(fleetView.exists() ? fleetView.ignore() : List.of(), ignore));
  }

  public DriftReport report() {
    Instant deadline = Instant.now().plus(CALM);
    do {
      Optional<DriftReport> report = attempt();
      if (report.isPresent()) {
        return report.get();
      }
      Threads.sleep(Duration.ofMillis(100));
    } while (Instant.now().isBefore(deadline));
    throw new Problem(
        "the nodes could not be read at one version, because a saga or a lock was always in the way; try again when the fleet is quiet");
  }

  /** Empty if a change got in the way. */
  private Optional<DriftReport> attempt() {
    List<String> roles = fleet.query(FleetView::roles);
    boolean hasTenants = fleet.query(fleetView -> fleetView.tenancy() != null);
    TenantGroups tenants = new TenantGroups();
    List<NodeView> nodes =
        fleet.query(NodeReports::listed).stream()
            .filter(node -> node.standing() != Standing.REMOVED)
            .toList();
    Map<String, Object> answers =
        fleet.ask(
            nodes.stream().filter(NodeView::up).map(NodeView::name).toList(),
            new Inquirer.Inquiry(Question.DIGEST, ignore, roles, null),
            hasTenants ? WITH_TENANTS : ANSWER);
    List<Object> ofMembers =
        nodes.stream()
            .filter(node -> node.standing() == Standing.MEMBER)
            .map(node -> answers.get(node.name()))
            .filter(Objects::nonNull)
            .toList();
    List<Long> versions =
        ofMembers.stream()
            .flatMap(
                answer ->
                    answer instanceof Inventory inventory
                        ? Stream.of(inventory.getVersion())
                        : Stream.<Long>empty())
            .distinct()
            .toList();
    if (versions.size() > 1
        || ofMembers.stream()
            .anyMatch(answer -> answer instanceof Excuse excuse && excuse.getChanging())) {
      return Optional.empty();
    }
    long version = versions.isEmpty() ? fleet.query(FleetView::confirmed) : versions.get(0);

    List<String> compared = new ArrayList<>();
    List<Skipped> skipped = new ArrayList<>();
    boolean complete = true;
    Map<String, List<Differences.Witness>> byDigest = new LinkedHashMap<>();
    for (NodeView node : nodes) {
      Object answer = answers.get(node.name());
      boolean member = node.standing() == Standing.MEMBER;
      boolean unrelated = node.standing() == Standing.DIVERGED || node.join().getAdopt();
      if (answer instanceof Inventory inventory && inventory.getTrial() != null && !unrelated) {
        skipped.add(
            new Skipped(
                node.name(),
                "it is a canary, and has the change of trial " + inventory.getTrial()));
      } else if (answer instanceof Inventory inventory
          && (inventory.getVersion() == version || unrelated)) {
        compared.add(node.name());
        byDigest
            .computeIfAbsent(inventory.getDigest(), digest -> new ArrayList<>())
            .add(
                new Differences.Witness(
                    node.name(), null, inventory.getMajor(), Differences.Voice.of(node)));
        tenants.add(node.name(), Differences.Voice.of(node), inventory);
      } else {
        skipped.add(new Skipped(node.name(), whySkipped(node, answer)));
        complete &= !member;
      }
    }
    Differences shared = new Differences();
    Differences amongTenants = new Differences();
    if (!fetch(byDigest, roles, shared) || !fetch(tenants.largest(), roles, amongTenants)) {
      return Optional.empty();
    }
    List<DriftReport.Difference> all =
        Stream.concat(shared.list().stream(), amongTenants.list().stream())
            .sorted(Comparator.comparing(DriftReport.Difference::leftOut))
            .toList();
    List<String> differing =
        Stream.concat(
                all.stream()
                    .filter(DriftReport.Difference::isDrift)
                    .flatMap(each -> each.nodes().stream()),
                tenants.advice().entrySet().stream()
                    .filter(each -> each.getValue().getStopsSagas())
                    .map(each -> each.getKey().node()))
            .distinct()
            .sorted()
            .toList();
    DriftReport report =
        DriftReportBuilder.builder()
            .drift(!differing.isEmpty() || tenants.areTooMany())
            .version(version)
            .complete(complete)
            .compared(compared)
            .skipped(skipped)
            .count(all.size())
            .differing(differing)
            .differences(all.stream().limit(Differences.MOST_LISTED).toList())
            .tenants(hasTenants ? tenants.report() : null)
            .behind(List.of())
            .findings(List.of())
            .build();
    return Optional.of(report.withFindings(DriftFindings.of(report, tenants.advice())));
  }

  /** Asks one witness of each digest for its items. Returns false if a change got in the way. */
  private boolean fetch(
      Map<String, List<Differences.Witness>> byDigest,
      List<String> roles,
      Differences differences) {
    if (byDigest.size() < 2) {
      return true;
    }
    for (Map.Entry<String, List<Differences.Witness>> alike : byDigest.entrySet()) {
      Differences.Witness first = alike.getValue().get(0);
      Object answer =
          fleet
              .ask(
                  List.of(first.node()),
                  new Inquirer.Inquiry(Question.ITEMS, ignore, roles, first.tenant()),
                  ANSWER)
              .get(first.node());
      if (answer instanceof Excuse excuse && !excuse.getChanging()) {
        throw new Problem("node " + first.node() + ": " + excuse.getMessage());
      }
      if (!(answer instanceof Inventory inventory
          && inventory.getDigest().equals(alike.getKey()))) {
        return false;
      }
      differences.add(alike.getValue(), inventory.getItems());
    }
    return true;
  }

  static String whySkipped(NodeView node, @Nullable Object answer) {
    if (answer instanceof Inventory inventory) {
      return "it is "
          + Texts.word(NodeReports.state(node))
          + ", at version "
          + inventory.getVersion();
    }
    if (answer instanceof Excuse excuse) {
      return excuse.getMessage();
    }
    return node.up() ? "its worker has not answered" : "it is down: " + node.reason();
  }
}
