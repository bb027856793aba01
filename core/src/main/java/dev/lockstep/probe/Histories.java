package dev.lockstep.probe;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.document.ToolHistoriesReport;
import dev.lockstep.document.ToolHistoriesReportNodeBuilder;
import dev.lockstep.report.NodeReports;
import dev.lockstep.schemas.Excuse;
import dev.lockstep.schemas.History;
import dev.lockstep.schemas.Question;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.ToolTable;
import dev.lockstep.state.NodeView;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What another migration tool has recorded on each member. */
public final class Histories {
  private static final Duration PATIENCE = Duration.ofSeconds(15);

  private static final Duration WITH_TENANTS = Duration.ofSeconds(100);

  private Histories() {}

  /**
   * Each node gives every history table that it has, and apart from those the first of {@code
   * tables}.
   */
  public static ToolHistoriesReport of(Inquirer fleet, List<String> tables, boolean ofTenants) {
    List<NodeView> members =
        fleet.query(NodeReports::listed).stream()
            .filter(node -> node.standing() == Standing.MEMBER)
            .toList();
    Map<String, Object> answers =
        fleet.ask(
            members.stream().filter(NodeView::up).map(NodeView::name).toList(),
            new Inquirer.Inquiry(Question.HISTORY, tables, List.of(), ofTenants ? "" : null),
            ofTenants ? WITH_TENANTS : PATIENCE);
    return new ToolHistoriesReport(
        members.stream().map(member -> node(member, answers.get(member.name()))).toList());
  }

  private static ToolHistoriesReport.Node node(NodeView member, @Nullable Object answer) {
    ToolHistoriesReportNodeBuilder node =
        ToolHistoriesReportNodeBuilder.builder().name(member.name());
    if (answer instanceof History history) {
      return node.table(history.getTable())
          .rows(history.getRows())
          .session(history.getSession())
          .tables(tables(history.getTables()))
          .tenants(
              history.getTenants().stream()
                  .map(
                      alike ->
                          new ToolHistoriesReport.Tenants(
                              alike.getTenants(), tables(alike.getTables())))
                  .toList())
          .build();
    }
    return node.tenants(List.of())
        .problem(
            answer instanceof Excuse excuse
                ? excuse.getMessage()
                : requireNonNullElse(member.reason(), "its worker has not answered"))
        .build();
  }

  private static List<ToolHistoriesReport.Table> tables(List<ToolTable> tables) {
    return tables.stream()
        .map(
            table ->
                new ToolHistoriesReport.Table(
                    table.getNamespace(),
                    table.getName(),
                    table.getCurrent(),
                    table.getNamed(),
                    table.getProblem(),
                    table.getColumns(),
                    table.getRows()))
        .toList();
  }
}
