package dev.lockstep.migrate;

import static java.util.Objects.requireNonNull;

import dev.lockstep.document.ToolHistoriesReport;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.tools.HistoryTable;
import dev.lockstep.tools.Refusals;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What the members say about other tools' history tables, and about their sessions. They are asked
 * once, when it is first needed.
 */
public final class ToolHistories {
  /** One member's answer, or that of some of its tenants that agree. */
  record Member(String name, List<HistoryTable> tables, Map<String, String> session) {}

  private final Supplier<ToolHistoriesReport> question;
  private final boolean ofTenants;
  private final Predicate<HistoryTable> belongElsewhere;
  private @Nullable List<Member> members;

  /** The tables that {@code belongElsewhere} are passed over. */
  public ToolHistories(
      Supplier<ToolHistoriesReport> question,
      boolean ofTenants,
      Predicate<HistoryTable> belongElsewhere) {
    this.belongElsewhere = belongElsewhere;
    this.ofTenants = ofTenants;
    this.question = question;
  }

  List<Member> members() {
    if (members == null) {
      List<ToolHistoriesReport.Node> nodes = question.get().nodes();
      List<String> unread =
          nodes.stream()
              .filter(node -> node.problem() != null)
              .map(node -> "node " + node.name() + " cannot be read: " + node.problem())
              .toList();
      if (!unread.isEmpty()) {
        throw Refusals.of(
            "Lockstep cannot tell what another tool has left on every member; try again, or pause the node",
            unread);
      }
      members = nodes.stream().flatMap(this::members).toList();
    }
    return members;
  }

  private Stream<Member> members(ToolHistoriesReport.Node node) {
    String name = node.name();
    Map<String, String> session = requireNonNull(node.session());
    return !ofTenants
        ? Stream.of(new Member(name, tables(requireNonNull(node.tables())), session))
        : node.tenants().stream()
            .map(
                group -> {
                  List<String> tenants = group.names();
                  return new Member(
                      name
                          + (tenants.size() == 1 ? " (tenant " : " (tenants ")
                          + Texts.names(tenants)
                          + ")",
                      tables(group.tables()),
                      session);
                });
  }

  private List<HistoryTable> tables(List<ToolHistoriesReport.Table> tables) {
    return tables.stream().map(ToolHistories::table).filter(belongElsewhere.negate()).toList();
  }

  boolean areOfTenants() {
    return ofTenants;
  }

  /** The {@code schema}, {@code user} or {@code database} that every member has. */
  public String session(String what) {
    if (ofTenants && what.equals("schema")) {
      throw new Problem(
          "${flyway:defaultSchema} would be another in each tenant; leave it out, because the tenant is first in the search path, or use current_schema");
    }
    List<String> values =
        members().stream()
            .map(member -> member.session().getOrDefault(what, ""))
            .distinct()
            .toList();
    if (values.size() != 1) {
      String placeholder = "flyway:" + (what.equals("schema") ? "defaultSchema" : what);
      throw new Problem(
          "${"
              + placeholder
              + "} needs one value for the whole fleet, but "
              + (values.isEmpty() ? "it has no member" : "the members have " + Texts.names(values))
              + "; use current_"
              + what
              + (what.equals("database") ? "()" : "")
              + " in the file, or give --placeholder "
              + placeholder
              + "=VALUE");
    }
    return values.get(0);
  }

  private static HistoryTable table(ToolHistoriesReport.Table table) {
    return new HistoryTable(
        table.schema(),
        table.name(),
        table.current(),
        table.named(),
        Set.copyOf(table.columns()),
        table.rows().stream().map(HistoryTable.Row::new).toList(),
        table.problem());
  }
}
