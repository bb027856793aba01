package dev.lockstep.online;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Unchecked;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Fleets and a schema for the tests of online changes. */
final class Shop {
  static final String SCHEMA =
      Unchecked.get(() -> Files.readString(Path.of("src/test/resources/online/shop.sql")));

  /** Makes every table count as big. */
  static final String BIG = "SET lockstep.big_table = 0;\n";

  private Shop() {}

  /** A two-phase node and a leased one, with the schema. */
  static Fleet fleet() {
    Fleet fleet = Fleet.on(0, 2);
    fleet.apply(SCHEMA).assertCommitted();
    return fleet;
  }

  /** Submits a script, and waits until it is staged. */
  static String hold(Fleet fleet, String script) {
    String id = fleet.submit(BIG + script, "--online", "--hold");
    fleet.awaitStatus(id, "/state", "held");
    return id;
  }

  static Cli approve(Fleet fleet, String id) {
    fleet.run("approve", id);
    return fleet.await(id);
  }

  /** The schema in which a node's one workshop is. */
  static String workshop(Database node) {
    return node.query("SELECT pronamespace::regnamespace FROM pg_proc WHERE proname = 'catch_up'")
        .get(0);
  }

  /** The qualified name of a table's shadow. */
  static String shadow(Database node, String table) {
    return node.query(
            "SELECT oid::regclass FROM pg_class WHERE relname = '"
                + table
                + "' AND relnamespace::regnamespace::text ~ '^lockstep_tmp'")
        .get(0);
  }

  /** The qualified name of a table's log. */
  static String log(Database node, String table) {
    return workshop(node) + ".log_" + node.query("SELECT '" + table + "'::regclass::oid").get(0);
  }

  static void psql(Database oracle, String script) {
    oracle.psql(Unchecked.get(() -> Files.writeString(Cluster.folder(), script)));
  }

  static void assertSame(Database node, Database oracle, String schemas) {
    List<String> found = node.contents(schemas);
    List<String> expected = oracle.contents(schemas);
    assertThat(
            Stream.concat(
                without(found, expected).map(line -> "only on the node: " + line),
                without(expected, found).map(line -> "only under psql: " + line)))
        .isEmpty();
    assertThat(node.definitions()).isEqualTo(oracle.definitions());
  }

  /** Makes every table of a node count as big, or none. Its worker is started again. */
  static void setBig(Fleet fleet, int node, boolean big) {
    fleet.stopWorker(node);
    fleet
        .node(node)
        .execute(
            "ALTER DATABASE "
                + fleet.node(node).name()
                + " SET lockstep.big_table = '"
                + (big ? "0" : "1TB")
                + "'");
    fleet.startWorker(node);
  }

  private static Stream<String> without(List<String> lines, List<String> others) {
    Set<String> known = Set.copyOf(others);
    return lines.stream().filter(line -> !known.contains(line));
  }
}
