package dev.lockstep.probe;

import static java.util.Objects.requireNonNull;

import dev.lockstep.document.DriftReport;
import dev.lockstep.schemas.Inventory;
import dev.lockstep.schemas.Tenant;
import dev.lockstep.schemas.TenantGroup;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The tenants of all nodes, in groups that have one schema. */
final class TenantGroups {
  /** Each costs a question to a node. */
  private static final int MOST_COMPARED = 20;

  private static final int MOST_LISTED = 100;

  private final Map<String, List<Differences.Witness>> byDigest = new LinkedHashMap<>();
  private final List<Differences.Witness> leftOut = new ArrayList<>();
  private final List<Differences.Witness> ahead = new ArrayList<>();

  /** What to do about the first few that are left out, by node and name. */
  private final Map<DriftReport.Tenant, Tenant> advice = new LinkedHashMap<>();

  void add(String node, Differences.Voice voice, Inventory inventory) {
    inventory
        .getLeftOut()
        .forEach(
            tenant ->
                advice.put(
                    new DriftReport.Tenant(tenant.getName(), node),
                    Tenant.newBuilder(tenant)
                        .setStopsSagas(tenant.getStopsSagas() && voice == Differences.Voice.MEMBER)
                        .build()));
    inventory
        .getAhead()
        .forEach(
            name ->
                ahead.add(
                    new Differences.Witness(
                        node, name, inventory.getMajor(), Differences.Voice.LEFT_OUT)));
    inventory
        .getBehind()
        .forEach(
            name ->
                leftOut.add(
                    new Differences.Witness(
                        node, name, inventory.getMajor(), Differences.Voice.LEFT_OUT)));
    for (TenantGroup group : inventory.getTenants()) {
      List<Differences.Witness> alike =
          byDigest.computeIfAbsent(group.getDigest(), digest -> new ArrayList<>());
      group
          .getActive()
          .forEach(
              name -> alike.add(new Differences.Witness(node, name, inventory.getMajor(), voice)));
      for (String name : group.getLeftOut()) {
        Differences.Witness stray =
            new Differences.Witness(node, name, inventory.getMajor(), Differences.Voice.LEFT_OUT);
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
    return activeGroups() > MOST_COMPARED;
  }

  private long activeGroups() {
    return byDigest.values().stream()
        .filter(group -> Differences.count(group, Differences.Voice.STRANGER) > 0)
        .count();
  }

  Map<DriftReport.Tenant, Tenant> advice() {
    return advice;
  }

  DriftReport.Tenants report() {
    List<List<Differences.Witness>> groups =
        bySize()
            .map(
                group ->
                    group.getValue().stream()
                        .filter(each -> each.voice() != Differences.Voice.LEFT_OUT)
                        .toList())
            .filter(group -> !group.isEmpty())
            .toList();
    return new DriftReport.Tenants(
        groups.stream().mapToInt(List::size).sum(),
        groups.size(),
        Math.min(MOST_COMPARED, groups.size()),
        leftOut.size(),
        IntStream.range(0, groups.size())
            .mapToObj(
                i ->
                    new DriftReport.Group(
                        groups.get(i).size(), i == 0 ? first(groups.get(i)) : list(groups.get(i))))
            .toList(),
        first(leftOut),
        ahead.size(),
        first(ahead));
  }

  static List<DriftReport.Tenant> first(List<Differences.Witness> witnesses) {
    return list(witnesses).stream().limit(MOST_LISTED).toList();
  }

  /** The tenants among them, by name. */
  private static List<DriftReport.Tenant> list(List<Differences.Witness> witnesses) {
    return witnesses.stream()
        .filter(each -> each.tenant() != null)
        .map(each -> new DriftReport.Tenant(requireNonNull(each.tenant()), each.node()))
        .sorted(Comparator.comparing(DriftReport.Tenant::name))
        .toList();
  }

  private Stream<Map.Entry<String, List<Differences.Witness>>> bySize() {
    return byDigest.entrySet().stream()
        .sorted(
            Comparator.comparingLong(
                group -> -Differences.count(group.getValue(), Differences.Voice.STRANGER)));
  }
}
