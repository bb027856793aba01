package dev.lockstep.probe;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.input.Texts;
import dev.lockstep.query.NodeReports;
import dev.lockstep.query.Reports;
import dev.lockstep.schemas.Question;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.Tenant;
import dev.lockstep.schemas.TenantList;
import dev.lockstep.schemas.TenantState;
import dev.lockstep.state.NodeView;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The report of {@code lockstep tenant list}. Only the nodes know their tenants, so they are asked.
 */
public final class Tenants {
  private static final Duration PATIENCE = Duration.ofSeconds(15);

  /** A null leaves out nothing. */
  public record Filter(
      @Nullable String node,
      @Nullable String name,
      @Nullable TenantState state,
      long offset,
      long limit) {}

  private record Placed(String node, Tenant tenant) {}

  private Tenants() {}

  /** Those that are not active come first. */
  public static ObjectNode of(Inquirer fleet, Filter filter) throws InterruptedException {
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
    ObjectNode report =
        Reports.object()
            .put(
                "pattern",
                fleet.<String>query(fleetView -> String.valueOf(NodeReports.pattern(fleetView))));
    ArrayNode skipped = report.putArray("skipped");
    List<Placed> all = new ArrayList<>();
    for (NodeView node : nodes) {
      if (answers.get(node.name()) instanceof TenantList list) {
        list.getTenants().forEach(tenant -> all.add(new Placed(node.name(), tenant)));
      } else {
        skipped
            .addObject()
            .put("node", node.name())
            .put("why", Drift.whySkipped(node, answers.get(node.name())));
      }
    }
    all.stream()
        .collect(
            Collectors.groupingBy(
                each -> each.tenant().getState(), TreeMap::new, Collectors.counting()))
        .forEach(
            (state, count) -> report.withObjectProperty("counts").put(Reports.word(state), count));
    report.withObjectProperty("counts");
    Map<String, List<String>> homes =
        all.stream()
            .filter(each -> each.tenant().getState() == TenantState.ACTIVE)
            .collect(
                Collectors.groupingBy(
                    each -> each.tenant().getName(),
                    Collectors.mapping(Placed::node, Collectors.toList())));
    for (Placed each : all) {
      List<String> own = homes.getOrDefault(each.tenant().getName(), List.of());
      if (own.size() > 1 && each.tenant().getNote() == null) {
        each.tenant().setNote("This name is active on " + Texts.names(own) + ".");
      }
    }
    all.removeIf(each -> filter.state() != null && each.tenant().getState() != filter.state());
    ArrayNode tenants =
        report.put("complete", skipped.isEmpty()).put("count", all.size()).putArray("tenants");
    all.stream()
        .sorted(
            Comparator.comparing((Placed each) -> each.tenant().getState() == TenantState.ACTIVE)
                .thenComparing(each -> each.tenant().getName()))
        .skip(filter.offset())
        .limit(filter.limit())
        .forEach(
            each ->
                tenants
                    .addObject()
                    .put("name", each.tenant().getName())
                    .put("node", each.node())
                    .put("state", Reports.word(each.tenant().getState()))
                    .put("version", each.tenant().getVersion())
                    .put("note", each.tenant().getNote()));
    return report;
  }
}
