package dev.lockstep.probe;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.document.Skipped;
import dev.lockstep.document.TenantsReport;
import dev.lockstep.input.Refused;
import dev.lockstep.input.Texts;
import dev.lockstep.report.NodeReports;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Question;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.Tenant;
import dev.lockstep.schemas.TenantList;
import dev.lockstep.schemas.TenantState;
import dev.lockstep.state.NodeView;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The report of {@code lockstep tenant list}. Only the nodes know their tenants, so they are asked.
 */
public final class Tenants {
  private static final Duration PATIENCE = Duration.ofSeconds(15);

  /** A null leaves out nothing. {@code search} is part of a name, in any letter case. */
  public record Filter(
      @Nullable String node,
      @Nullable String name,
      @Nullable TenantState state,
      @Nullable String search,
      long offset,
      long limit) {
    public Filter(@Nullable String node, @Nullable String name, @Nullable TenantState state) {
      this(node, name, state, null, 0, Long.MAX_VALUE);
    }
  }

  private record Placed(String node, Tenant tenant) {}

  private Tenants() {}

  /** Those that are not active come first. */
  public static TenantsReport of(Inquirer fleet, Filter filter) {
    List<NodeView> nodes =
        fleet.query(NodeReports::listed).stream()
            .filter(
                node ->
                    node.standing() != Standing.REMOVED
                        && (filter.node() == null || node.name().equals(filter.node())))
            .toList();
    Map<String, Object> answers =
        fleet.ask(
            nodes.stream().filter(NodeView::up).map(NodeView::name).toList(),
            new Inquirer.Inquiry(Question.TENANTS, List.of(), List.of(), filter.name()),
            PATIENCE);
    List<Skipped> skipped = new ArrayList<>();
    List<Placed> all = new ArrayList<>();
    for (NodeView node : nodes) {
      if (answers.get(node.name()) instanceof TenantList list) {
        list.getTenants().forEach(tenant -> all.add(new Placed(node.name(), tenant)));
      } else {
        skipped.add(new Skipped(node.name(), Drift.whySkipped(node, answers.get(node.name()))));
      }
    }
    Map<String, Long> counts =
        all.stream()
            .map(each -> each.tenant().getState())
            .sorted()
            .collect(Collectors.groupingBy(Texts::word, LinkedHashMap::new, Collectors.counting()));
    Map<String, List<String>> homes =
        all.stream()
            .filter(each -> each.tenant().getState() == TenantState.ACTIVE)
            .collect(
                Collectors.groupingBy(
                    each -> each.tenant().getName(),
                    Collectors.mapping(Placed::node, Collectors.toList())));
    String part = requireNonNullElse(filter.search(), "").strip().toLowerCase(Locale.ROOT);
    all.removeIf(
        each ->
            (filter.state() != null && each.tenant().getState() != filter.state())
                || !each.tenant().getName().toLowerCase(Locale.ROOT).contains(part));
    return new TenantsReport(
        fleet.query(view -> String.valueOf(NodeReports.pattern(view))),
        skipped,
        counts,
        skipped.isEmpty(),
        all.size(),
        all.stream()
            .sorted(
                Comparator.comparing(
                        (Placed each) -> each.tenant().getState() == TenantState.ACTIVE)
                    .thenComparing(each -> each.tenant().getName()))
            .skip(filter.offset())
            .limit(filter.limit())
            .map(each -> entry(each, homes.getOrDefault(each.tenant().getName(), List.of())))
            .toList());
  }

  private static TenantsReport.Entry entry(Placed placed, List<String> homes) {
    Tenant tenant = placed.tenant();
    return new TenantsReport.Entry(
        tenant.getName(),
        placed.node(),
        tenant.getState(),
        tenant.getVersion(),
        homes.size() > 1 && tenant.getNote() == null
            ? "This name is active on " + Texts.names(homes) + "."
            : tenant.getNote());
  }

  /** The one node that has a tenant, from a report about that name. */
  public static String homeOf(String name, TenantsReport found) {
    if (!found.complete()) {
      Skipped node = found.skipped().get(0);
      throw new Refused(
          Objection.CONFLICT,
          "node "
              + node.node()
              + " cannot be asked whether it has the tenant ("
              + node.why()
              + "); try again, or name another with --on");
    }
    List<String> nodes =
        found.tenants().stream()
            .filter(tenant -> found.tenants().size() == 1 || tenant.state() != TenantState.REMOVED)
            .map(TenantsReport.Entry::node)
            .toList();
    if (nodes.size() != 1) {
      throw nodes.isEmpty()
          ? new Refused(Objection.UNKNOWN, "there is no tenant " + Texts.clip(name, 100))
          : new Refused(
              Objection.CONFLICT,
              "nodes "
                  + Texts.names(nodes)
                  + " each have a tenant "
                  + name
                  + "; choose one with --on");
    }
    return nodes.get(0);
  }
}
