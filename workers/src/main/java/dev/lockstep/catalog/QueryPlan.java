package dev.lockstep.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.connection.Db;
import dev.lockstep.document.Json;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/** How PostgreSQL would run a statement. Asking runs nothing. */
public final class QueryPlan {
  private final JsonNode top;

  private QueryPlan(JsonNode top) {
    this.top = top;
  }

  public static QueryPlan of(Db db, String statement) throws SQLException {
    String json = db.ask("EXPLAIN (VERBOSE, FORMAT JSON) " + statement).get(0);
    return new QueryPlan(Json.read(json.getBytes(UTF_8), JsonNode.class).path(0).path("Plan"));
  }

  /** Empty if PostgreSQL rejects the statement, which leaves an open transaction unharmed. */
  public static Optional<QueryPlan> ifValid(Db db, String statement) throws SQLException {
    return db.tryOut(() -> of(db, statement));
  }

  /** Those that it expects of a query. */
  public long rows() {
    return top.path("Plan Rows").asLong();
  }

  /** The qualified names of the tables that it scans more than once. */
  public List<String> scannedTwice() {
    Set<String> seen = new HashSet<>();
    return nodes(top)
        .filter(node -> node.has("Relation Name") && !node.has("Operation"))
        .map(
            node ->
                Db.name(node.path("Schema").asText())
                    + "."
                    + Db.name(node.path("Relation Name").asText()))
        .toList()
        .stream()
        .filter(name -> !seen.add(name))
        .toList();
  }

  private static Stream<JsonNode> nodes(JsonNode node) {
    return Stream.concat(
        Stream.of(node),
        StreamSupport.stream(node.path("Plans").spliterator(), false).flatMap(QueryPlan::nodes));
  }
}
