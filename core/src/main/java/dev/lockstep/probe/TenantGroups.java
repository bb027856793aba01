package dev.lockstep.probe;

import static java.util.Objects.requireNonNull;

import dev.lockstep.document.DriftReport;
import dev.lockstep.schemas.Inventory;
import dev.lockstep.schemas.TenantGroup;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The tenants of all nodes, in groups that have one schema. */
final class TenantGroups {
  /** Each costs a question to a node. */
  private static final int MOST_COMPARED = 20;

  private static final int MOST_LISTED = 100;

  private final Map<String, List<Differences.Witness>> byDigest = new LinkedHashMap<>();
  private final List<Differences.Witness> leftOut = new ArrayList<>();
  private final List<Differences.Witness> ahead = new ArrayList<>();

  void add(String node, boolean member, Inventory inventory) {
    inventory
        .getAhead()
        .forEach(
            name -> ahead.add(new Differences.Witness(node, name, inventory.getMajor(), false)));
    inventory
        .getBehind()
        .forEach(
            name -> leftOut.add(new Differences.Witness(node, name, inventory.getMajor(), false)));
    for (TenantGroup group : inventory.getTenants()) {
      List<Differences.Witness> alike =
          byDigest.computeIfAbsent(group.getDigest(), digest -> new ArrayList<>());
      group
          .getActive()
          .forEach(
              name -> alike.add(new Differences.Witness(node, name, inventory.getMajor(), member)));
      for (String name : group.getLeftOut()) {
        Differences.Witness stray =
            new Differences.Witness(node, name, inventory.getMajor(), false);
        alike.add(stray);
        leftOut.add(stray);
      }
    }
  }

  /** Those whose differences are spelled out, by digest. */
  Map<String, List<Differences.Witness>> largest() {
    Map<String, List<Differences.Witness>> largest = new LinkedHashMap<>();
    bySize().limit(MOST_COMPARED).forEach(group -> largest.put(group.getKey(), group.getValue()));
    return largest;
  }

  /** Whether there are more groups than are compared, which is drift whatever those show. */
  boolean areTooMany() {
    return byDigest.size() > MOST_COMPARED;
  }

  DriftReport.Tenants report() {
    return new DriftReport.Tenants(
        byDigest.values().stream().mapToInt(List::size).sum(),
        byDigest.size(),
        Math.min(MOST_COMPARED, byDigest.size()),
        leftOut.size(),
        bySize()
            .limit(MOST_LISTED)
            .map(group -> new DriftReport.Group(group.getValue().size(), list(group.getValue())))
            .toList(),
        list(leftOut),
        ahead.size(),
        list(ahead));
  }

  /** The first tenants among them, by name. */
  static List<DriftReport.Tenant> list(List<Differences.Witness> witnesses) {
    return witnesses.stream()
        .filter(each -> each.tenant() != null)
        .map(each -> new DriftReport.Tenant(requireNonNull(each.tenant()), each.node()))
        .sorted(Comparator.comparing(DriftReport.Tenant::name))
        .limit(MOST_LISTED)
        .toList();
  }

  private Stream<Map.Entry<String, List<Differences.Witness>>> bySize() {
    return byDigest.entrySet().stream()
        .sorted(Comparator.comparingInt(group -> -group.getValue().size()));
  }
}
