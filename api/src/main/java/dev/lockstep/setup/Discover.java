package dev.lockstep.setup;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.connection.Db;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Names;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Secrets;
import dev.lockstep.session.Diagnosis;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * A query that gives a fleet's nodes, each as a row with the columns name and url. No error quotes
 * a row, which may hold a password.
 */
public record Discover(NodeUrl url, String query, Duration every) {
  public static final Duration EVERY = Duration.ofMinutes(1);
  private static final Duration PATIENCE = Duration.ofSeconds(30);

  /** The database of the query does not answer. */
  public static final class Unreachable extends Problem {
    Unreachable(String message) {
      super(message);
    }
  }

  public Discover {
    if (query.isBlank()) {
      throw new Problem("the query of discover is empty");
    }
    if (every.compareTo(Duration.ofSeconds(1)) < 0) {
      throw new Problem("discover runs at most every second");
    }
  }

  /** Each node's URL by its name. It is empty for a node that a separate worker serves. */
  public Map<String, String> read() {
    Map<String, String> nodes = new TreeMap<>();
    for (Map.Entry<String, String> row : rows()) {
      if (!Names.isValid(row.getKey())) {
        throw new Problem("the name in row " + (nodes.size() + 1) + " cannot be a node's");
      }
      if (nodes.put(row.getKey(), row.getValue()) != null) {
        throw new Problem("node " + row.getKey() + " has two rows");
      }
      if (!row.getValue().isEmpty()
          && NodeArguments.parse(row.getKey(), row.getValue()).namesClasses()) {
        throw new Problem(
            "the URL of node "
                + row.getKey()
                + " names a Java class, so it must be given under nodes");
      }
    }
    if (nodes.isEmpty() || nodes.size() > Limits.NODES) {
      throw new Problem(
          "the query gives "
              + (nodes.isEmpty() ? "no row" : "more than " + Limits.NODES + " rows"));
    }
    return nodes;
  }

  private List<Map.Entry<String, String>> rows() {
    Db db;
    try {
      db = url.connect();
    } catch (SQLException e) {
      throw new Unreachable("cannot connect to " + url + ": " + Diagnosis.message(e));
    }
    try (db) {
      db.limitReplies(PATIENCE.multipliedBy(2));
      db.execute("BEGIN READ ONLY; SET LOCAL statement_timeout = " + PATIENCE.toMillis());
      // A cursor takes the query exactly as it is written, and gives no more rows than are asked
      // for.
      db.send("DECLARE nodes NO SCROLL CURSOR FOR " + query);
      return db.list(
          "FETCH " + (Limits.NODES + 1) + " FROM nodes",
          row ->
              Map.entry(
                  requireNonNullElse(row.getString("name"), "").strip(),
                  requireNonNullElse(row.getString("url"), "").strip()));
    } catch (SQLException e) {
      String state = String.valueOf(e.getSQLState());
      throw new Problem(
          Diagnosis.serverMessage(e) == null && state.equals("42703")
              ? "the query must give the columns name and url"
              : "the query has failed (SQLSTATE "
                  + state
                  + "): "
                  + (state.matches("(42|25|57|08|55|3F|0A)...")
                      ? Secrets.mask(Diagnosis.message(e))
                      : "PostgreSQL's message is withheld, because it may quote a row"));
    }
  }

  /** The query may hold a password too. */
  @Override
  public String toString() {
    return url.toString();
  }
}
