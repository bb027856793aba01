package dev.lockstep.scope;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Layout;
import dev.lockstep.harness.Wait;
import dev.lockstep.input.Durations;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Fleets whose tenants each count the runs of a script. Node a has t_1 to t_6 and votes in two
 * phases; node b has t_7 to t_10 and votes by a lease.
 */
final class Shops {
  static final String UP = "ALTER TABLE users ADD phone text;\nUPDATE users SET runs = runs + 1";
  static final String DOWN = "ALTER TABLE users DROP phone;\nUPDATE users SET runs = runs - 1";

  /** It fails in a tenant that {@link #spoil} has been at. */
  static final String STRICT = UP + ";\nALTER TABLE users ALTER email SET NOT NULL";

  private Shops() {}

  static Fleet on(Layout layout) {
    Fleet fleet = layout.fleet(0, 2);
    IntStream.rangeClosed(1, 10).forEach(i -> nodeOf(fleet, i).byHand("CREATE SCHEMA t_" + i));
    if (layout == Layout.SERVER) {
      fleet.declareTenants("t_*");
    }
    fleet
        .apply(
            "CREATE TABLE users (id int PRIMARY KEY, email text, runs int); INSERT INTO users VALUES (1, 'x', 0)",
            layout == Layout.SERVER ? new String[0] : new String[] {"--tenants", "t_*"})
        .assertCommitted();
    return fleet;
  }

  static Database nodeOf(Fleet fleet, int tenant) {
    return fleet.node(tenant <= 6 ? 0 : 1);
  }

  static void spoil(Fleet fleet, int... tenants) {
    setEmail(fleet, "NULL", tenants);
  }

  static void mend(Fleet fleet, int... tenants) {
    setEmail(fleet, "'x'", tenants);
  }

  private static void setEmail(Fleet fleet, String value, int... tenants) {
    IntStream.of(tenants)
        .forEach(i -> nodeOf(fleet, i).execute("UPDATE t_" + i + ".users SET email = " + value));
  }

  /**
   * For t_1 to t_10, how often the script has run there. Each must have its column just if that is
   * not 0.
   */
  static String runs(Fleet fleet) {
    return IntStream.rangeClosed(1, 10)
        .mapToObj(i -> runs(nodeOf(fleet, i), "t_" + i))
        .collect(Collectors.joining());
  }

  static String runs(Database node, String tenant) {
    List<String> row =
        node.query(
            "SELECT runs || ' ' || (to_jsonb(u) -> 'phone' IS NOT NULL) FROM "
                + tenant
                + ".users u WHERE id = 1");
    assertThat(row.get(0)).as(tenant).matches("0 false|[1-9] true");
    return row.get(0).substring(0, 1);
  }

  /** Those in a state, by the ledgers and the catalogs. */
  static List<String> inState(Fleet fleet, String state) {
    return fleet
        .run("tenant", "list", "--state", state)
        .json()
        .path("tenants")
        .findValuesAsText("name");
  }

  /** The targets of each cause in a saga's report. */
  static List<String> failed(Cli saga) {
    return saga.json()
        .path("failed")
        .valueStream()
        .map(
            fault ->
                fault.at("/error/sqlstate").asText()
                    + fault
                        .path("targets")
                        .valueStream()
                        .map(
                            target ->
                                target.path(target.has("tenant") ? "tenant" : "node").asText())
                        .sorted()
                        .toList())
        .sorted()
        .toList();
  }

  static Cli addTenant(Fleet fleet, String name, String node) {
    Cli added =
        fleet.run("tenant", "add", name, "--on", node, "--timeout", Durations.format(Wait.LIMIT));
    assertThat(added.exit() + added.at("/state")).as(added.toString()).isEqualTo("0active");
    return added;
  }
}
