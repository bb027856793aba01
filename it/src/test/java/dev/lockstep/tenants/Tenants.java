package dev.lockstep.tenants;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.connection.Db;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Wait;
import dev.lockstep.input.Durations;
import java.util.List;

/**
 * Fleets with tenants, and what their catalogs hold. Node a votes in two phases, and node b by a
 * lease.
 */
final class Tenants {
  static final String ODD = "t_O'Neil \"&\" ü.x";
  static final String USERS =
      "CREATE TABLE users (id serial PRIMARY KEY, email text); INSERT INTO users (email) VALUES (current_schema)";

  private Tenants() {}

  /**
   * Node a has t_1, t_2 and the schema other, and node b has t_3 and one with an odd name. All are
   * empty.
   */
  static Fleet empty(boolean oneProcess) {
    Fleet fleet = Fleet.on(oneProcess, 0, 2);
    fleet.node(0).byHand("CREATE SCHEMA t_1", "CREATE SCHEMA t_2", "CREATE SCHEMA other");
    fleet
        .node(1)
        .byHand("CREATE SCHEMA t_3", "CREATE SCHEMA " + Db.name(ODD), "CREATE SCHEMA other");
    fleet.declareTenants("t_*");
    return fleet;
  }

  /** The same at version 1, where each tenant has the table users. */
  static Fleet withUsers(boolean oneProcess) {
    Fleet fleet = empty(oneProcess);
    fleet.apply(USERS, "--id", "users").assertCommitted();
    return fleet;
  }

  /** The schemas, on any node, whose table users has this column. */
  static List<String> withColumn(Fleet fleet, String column) {
    return query(
        fleet,
        "SELECT nspname FROM pg_namespace n JOIN pg_class c ON relnamespace = n.oid JOIN pg_attribute ON attrelid = c.oid WHERE relname = 'users' AND attname = '"
            + column
            + "'");
  }

  static List<String> query(Fleet fleet, String sql) {
    return fleet.nodes.stream().flatMap(node -> node.query(sql).stream()).sorted().toList();
  }

  /** Each tenant that is not active, with its state. */
  static List<String> troubled(Fleet fleet) {
    return fleet
        .run("tenant", "list")
        .json()
        .path("tenants")
        .valueStream()
        .filter(tenant -> !tenant.path("state").asText().equals("active"))
        .map(tenant -> tenant.path("name").asText() + " " + tenant.path("state").asText())
        .toList();
  }

  /** By pg_dump, with the rows, and without its name. */
  static List<String> contents(Database node, String tenant) {
    return node.contents(tenant).stream().map(line -> line.replace(tenant, "T")).sorted().toList();
  }

  static Cli add(Fleet fleet, String name, String... flags) {
    return fleet.run(
        Cli.join(
            new String[] {
              "tenant", "add", name, "--node", "a", "--timeout", Durations.format(Wait.LIMIT)
            },
            flags));
  }

  static void assertActive(Cli added) {
    assertThat(added.exit() + added.at("/state")).as(added.toString()).isEqualTo("0active");
  }

  static Cli assertFailed(Cli added, String tenant, String message) {
    assertThat(added.exit() + added.at("/error/tenant")).as(added.toString()).isEqualTo(1 + tenant);
    assertThat(added.at("/error/message")).contains(message);
    return added;
  }
}
