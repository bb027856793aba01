package dev.lockstep.migrate;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.tools.HistoryTable;
import dev.lockstep.tools.Refusals;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What the members say about other tools' history tables, and about their sessions. They are asked
 * once, when it is first needed.
 */
public final class ToolHistories {
  /** One member's answer, or that of some of its tenants that agree. */
  record Member(String name, List<HistoryTable> tables, JsonNode session) {}

  private final Supplier<JsonNode> question;
  private final boolean ofTenants;
  private @Nullable List<Member> members;

  /** {@code question} gives the document of {@code GET /migrations/foreign}. */
  public ToolHistories(Supplier<JsonNode> question, boolean ofTenants) {
    this.ofTenants = ofTenants;
    this.question = question;
  }

  List<Member> members() {
    if (members == null) {
      JsonNode nodes = question.get().path("nodes");
      List<String> unread =
          nodes
              .valueStream()
              .filter(node -> !node.path("session").has("user"))
              .map(
                  node ->
                      "node "
                          + node.path("name").asText()
                          + " cannot be read: "
                          + node.path("problem")
                              .asText("its worker or the server is of an older release"))
              .toList();
      if (!unread.isEmpty()) {
        throw Refusals.of(
            "Lockstep cannot tell what another tool has left on every member; try again, or pause the node",
            unread);
      }
      members = nodes.valueStream().flatMap(this::members).toList();
    }
    return members;
  }

  private Stream<Member> members(JsonNode node) {
    String name = node.path("name").asText();
    return !ofTenants
        ? Stream.of(new Member(name, tables(node), node.path("session")))
        : node.path("tenants")
            .valueStream()
            .map(
                group -> {
                  List<String> tenants =
                      group.path("names").valueStream().map(JsonNode::asText).toList();
                  return new Member(
                      name
                          + (tenants.size() == 1 ? " (tenant " : " (tenants ")
                          + Texts.names(tenants)
                          + ")",
                      tables(group),
                      node.path("session"));
                });
  }

  private static List<HistoryTable> tables(JsonNode owner) {
    return owner.path("tables").valueStream().map(ToolHistories::table).toList();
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
        members().stream().map(member -> member.session().path(what).asText()).distinct().toList();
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

  private static HistoryTable table(JsonNode table) {
    return new HistoryTable(
        table.path("schema").asText(),
        table.path("name").asText(),
        table.path("current").asBoolean(),
        table.path("named").asBoolean(),
        table.path("columns").valueStream().map(JsonNode::asText).collect(Collectors.toSet()),
        table.path("rows").valueStream().toList(),
        table.path("problem").textValue());
  }
}
