package dev.lockstep.online;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.lockstep.embedded.LocalPostgres;
import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Unchecked;
import dev.lockstep.harness.Wait;
import java.net.URI;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CyclicBarrier;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What happens between the beginning of a staging and its commit. */
@Tag("postgres")
class WhileStagedTest {
  private static final String FILL =
      "ALTER TABLE orders ADD c int; UPDATE orders SET c = total; ALTER TABLE orders ADD CHECK (c > 0), ADD FOREIGN KEY (customer) REFERENCES customers ON DELETE CASCADE;";

  @AutoClose private final Fleet fleet = Shop.fleet();

  @Test
  void driftIgnoresItTheBarrierSignalsItNothingCascadesAndACancelLeavesNothing() {
    List<String> before = fleet.node(0).contents("public");
    fleet
        .node(0)
        .byHand("INSERT INTO orders (customer, total) SELECT 1, 1 FROM generate_series(1, 30000)");
    String id = fleet.submit(FILL, "--online", "--hold");
    fleet.awaitStatus(id, "/state", "held");
    assertThat(fleet.node(0).columns("orders")).hasSize(7);
    assertThat(fleet.node(1).columns("orders")).hasSize(5);
    assertThat(fleet.run("drift").exit()).isZero();
    assertThat(version("?atLeast=9&staged=0&wait=60s").path("staged")).hasToString("[\"orders\"]");
    assertThatThrownBy(() -> fleet.node(0).byHand("DELETE FROM customers"))
        .hasMessageContaining("foreign key");
    fleet.run("cancel", id);
    fleet.await(id).assertAborted();
    assertThat(version("").path("staged")).isEmpty();
    fleet
        .node(0)
        .byHand("DELETE FROM orders WHERE id > 250", "SELECT setval('orders_id_seq', 250)");
    assertThat(fleet.node(0).contents("public")).isEqualTo(before);
  }

  @Test
  void aFillYieldsToALockedRowShowsItsProgressAndGoesOnAfterARestart() throws SQLException {
    Database node = fleet.node(0);
    node.byHand(
        "CREATE FUNCTION slow(id int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN IF id = 200 THEN PERFORM pg_advisory_xact_lock(7); END IF; RETURN id; END $$");
    fleet.node(1).byHand("CREATE FUNCTION slow(id int) RETURNS int IMMUTABLE RETURN id");
    String id;
    List<String> filled;
    String versions = "SELECT xmin FROM orders WHERE id < 200 ORDER BY id";
    Connection holder = node.hold("SELECT pg_advisory_xact_lock(7)");
    try (holder) {
      id =
          fleet.submit(
              Shop.BIG + "ALTER TABLE orders ADD c int; UPDATE orders SET c = slow(id)",
              "--online");
      assertThat(fleet.awaitStatus(id, "/nodes/0/build/rows", "199").at("/state"))
          .isEqualTo("staging");
      assertThat(fleet.text("status", id).out()).contains("filling orders", "199 rows");
      filled = node.query(versions);
      fleet.stopWorker(0);
      fleet.startWorker(0);
    }
    fleet.await(id).assertCommitted();
    assertThat(node.query(versions)).isEqualTo(filled);
    assertThat(node.query("SELECT count(*) FROM orders WHERE c = id")).containsExactly("250");
  }

  @Test
  void anUrgentSagaSeesNothingStagedAndTheEndIsThatOfTheVersionOrder() {
    Database oracle = Database.oracle();
    String held = Shop.hold(fleet, FILL);
    String versions = "SELECT max(xmin::text::bigint) FROM orders";
    List<String> filled = fleet.node(0).query(versions);
    List<String> urgent =
        List.of(
            "ALTER TABLE items ADD x int;",
            "CREATE TABLE copy AS SELECT * FROM orders;",
            "ALTER TABLE orders RENAME total TO was; ALTER TABLE orders ADD total int DEFAULT 3;",
            "DELETE FROM items; UPDATE orders SET customer = 99; UPDATE orders SET customer = 1; DELETE FROM customers WHERE id > 1;");
    for (String script : urgent) {
      fleet.apply(script, "--urgent").assertCommitted();

      if (script.equals(urgent.get(0))) {
        assertThat(fleet.node(0).query(versions)).as("the fill is kept").isEqualTo(filled);
      }
      fleet.awaitStatus(held, "/state", "held");
    }
    Shop.approve(fleet, held).assertCommitted();
    Shop.psql(oracle, Shop.SCHEMA + String.join("", urgent) + FILL);
    fleet.nodes.forEach(node -> Shop.assertSame(node, oracle, "public"));
  }

  @Test
  void aFunctionThatAnUrgentSagaReplacesIsAppliedAgain() {
    String function =
        "CREATE OR REPLACE FUNCTION f(a int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN N_; END'";
    fleet.apply(function.replace("N_", "1")).assertCommitted();
    String held = Shop.hold(fleet, "ALTER TABLE orders ADD c int; UPDATE orders SET c = f(id)");
    fleet.apply(function.replace("N_", "2"), "--urgent").assertCommitted();
    Shop.approve(fleet, held).assertCommitted();
    assertThat(fleet.nodes)
        .allSatisfy(
            node -> assertThat(node.query("SELECT DISTINCT c FROM orders")).containsExactly("2"));
  }

  private JsonNode version(String query) {
    return Unchecked.get(
        () ->
            new ObjectMapper()
                .readTree(
                    URI.create(fleet.server + "/v1/fleets/" + fleet.name + "/version" + query)
                        .toURL()
                        .openStream()));
  }

  @Test
  @Tag("superuser")
  void aFillWaitsForAStandbyThatLags() throws Exception {
    try (LocalPostgres primary = Cluster.startServer(Cluster.folder(), Ports.free(), true);
        Fleet replicated = new Fleet(List.of(Database.create(primary)))) {
      Database node = replicated.node(0);
      replicated.startWorker(0);
      replicated.apply(Shop.SCHEMA).assertCommitted();
      try (LocalPostgres standby = Cluster.startServer(node.baseBackup("-R"), Ports.free(), true)) {
        Database replica = new Database(standby, node.name());
        Wait.until(
            "it streams",
            () ->
                !node.query(
                        "SELECT 1 FROM pg_stat_replication WHERE state = 'streaming' AND replay_lsn IS NOT NULL")
                    .isEmpty());
        replica.execute("SELECT pg_wal_replay_pause()");
        Wait.until(
            "replay is paused",
            () -> replica.query("SELECT pg_get_wal_replay_pause_state()").contains("paused"));
        String id =
            replicated.submit(Shop.BIG + "SET lockstep.replica_lag = '8kB';" + FILL, "--online");
        assertThat(
                replicated
                    .awaitStatus(id, "/nodes/0/build/phase", "waiting for standby walreceiver")
                    .at("/nodes/0/build/rows"))
            .isEqualTo("0");
        assertThat(replicated.text("wait", id, "--timeout", "1s").err())
            .contains("waiting for standby");
        replica.execute("SELECT pg_wal_replay_resume()");
        replicated.await(id).assertCommitted();
      }
    }
  }

  @Test
  void racingUpsertsOfANewKeyDoNotFailAtItsTwinAndADrawnValueStays() {
    Database node = fleet.node(0);
    String id =
        Shop.hold(
            fleet, "ALTER TABLE customers ALTER id TYPE bigint, ADD token float DEFAULT random()");
    String drawn = "SELECT to_jsonb(c) - 'name' FROM customers c WHERE id = 1";
    List<String> before = node.query(drawn);
    node.byHand("UPDATE customers SET name = 'x'");
    assertThat(node.query(drawn)).isEqualTo(before);
    CyclicBarrier together = new CyclicBarrier(3);
    Unchecked.together(
        Collections.<Unchecked.Body>nCopies(
            3,
            () -> {
              try (Connection client = node.connect()) {
                together.await();
                Database.execute(
                    client,
                    "DO $$ BEGIN FOR k IN 100..3000 LOOP INSERT INTO customers (id, name) VALUES (k, 'x') ON CONFLICT (id) DO NOTHING; COMMIT; END LOOP; END $$");
              }
            }));
    Shop.approve(fleet, id).assertCommitted();
    assertThat(node.query("SELECT count(*) FROM customers WHERE id >= 100"))
        .containsExactly("2901");
  }

  @Test
  void aSwapThatWaitsForOneEndOfAForeignKeyLeavesTheOtherFree() throws SQLException {
    Database node = fleet.node(0);
    String id =
        fleet.submit(
            Shop.BIG + "ALTER TABLE orders ALTER id TYPE bigint",
            "--online",
            "--hold",
            "--lock-timeout",
            "1m",
            "--lock-budget",
            "1m");
    fleet.awaitStatus(id, "/state", "held");
    try (Connection application = node.hold("LOCK items IN ROW EXCLUSIVE MODE")) {
      fleet.run("approve", id);
      Wait.until(
          "the swap waits for items alone",
          () ->
              node.query(
                      "SELECT relation::regclass || ' ' || granted FROM pg_locks WHERE mode = 'AccessExclusiveLock' AND relation IN ('orders'::regclass, 'items'::regclass) AND database = (SELECT oid FROM pg_database WHERE datname = current_database())")
                  .equals(List.of("items false")));
      Database.execute(application, "INSERT INTO items (\"order\") VALUES (1); COMMIT");
    }
    assertThat(fleet.await(id).assertCommitted().at("/round")).isEqualTo("1");
  }
}
