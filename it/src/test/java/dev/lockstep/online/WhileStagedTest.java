package dev.lockstep.online;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.LocalPostgres;
import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Wait;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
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
  void nobodySeesItItsLogStaysShortAndACancelLeavesNothing() {
    Database node = fleet.node(0);
    node.byHand("INSERT INTO orders (customer, total) SELECT 1, 1 FROM generate_series(1, 30000)");
    List<String> before = node.contents("public");
    String id = fleet.submit(FILL, "--online", "--hold");
    fleet.awaitStatus(id, "/state", "held");
    assertThat(node.columns("orders")).hasSize(5);
    assertThat(fleet.run("drift").exit()).isZero();
    for (int restarts = 0; restarts < 2; restarts++) {
      node.byHand("UPDATE orders SET total = total + 1", "UPDATE orders SET total = total - 1");
      Wait.until(
          "the log is replayed",
          () -> node.query("TABLE " + Shop.log(node, "orders") + " LIMIT 1").isEmpty());
      fleet.stopWorker(0);
      fleet.startWorker(0);
    }
    fleet.run("cancel", id);
    fleet.await(id).assertAborted();
    // The cancel may have come before the new worker, which then owes the cleanup.
    Wait.until().untilAsserted(() -> assertThat(node.contents("public")).isEqualTo(before));
  }

  @Test
  void aCopyShowsItsProgressAndItsBlockerAndGoesOnAfterARestart() throws SQLException {
    Database node = fleet.node(0);
    node.byHand(
        "INSERT INTO orders (customer, total) SELECT 1, 1 FROM generate_series(1, 30000)",
        "CREATE FUNCTION slow(id int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN IF id = 30000 THEN PERFORM pg_advisory_xact_lock(7); END IF; RETURN id; END $$");
    fleet.node(1).byHand("CREATE FUNCTION slow(id int) RETURNS int IMMUTABLE RETURN id");
    String id;
    List<String> copied;
    String version = " WHERE id = 1";
    Connection holder = node.hold("SELECT pg_advisory_xact_lock(7)");
    try (holder) {
      id = fleet.submit("ALTER TABLE orders ADD c int; UPDATE orders SET c = slow(id)", "--online");
      fleet.awaitStatus(id, "/nodes/0/build/phase", "blocked by");
      assertThat(fleet.text("status", id).out())
          .containsPattern(
              "copying orders into about [\\d.]+ \\wiB of new files, blocked by pid \\d+ \\(postgres, holder.* rows");
      copied = node.query("SELECT xmin FROM " + Shop.shadow(node, "orders") + version);
      fleet.stopWorker(0);
      fleet.startWorker(0);
    }
    fleet.await(id).assertCommitted();
    assertThat(node.query("SELECT xmin FROM orders" + version)).hasSize(1).isEqualTo(copied);
    assertThat(node.query("SELECT count(*) FROM orders WHERE c = id")).containsExactly("30250");
  }

  @Test
  void aSnapshotFromBeforeTheCopyIsWaitedOut() throws SQLException {
    Database node = fleet.node(0);
    String id;
    try (Connection reader = node.holdSnapshot()) {
      id = fleet.submit(Shop.BIG + FILL, "--online");
      assertThat(
              fleet
                  .awaitStatus(id, "/nodes/0/build/phase", "whose snapshot is older")
                  .at("/nodes/0/build/phase"))
          .contains("holder");
      Database.execute(reader, "SELECT 1 / count(*) FROM orders");
    }
    fleet.await(id).assertCommitted();
  }

  @Test
  void aNodeThatIsCopiedMeanwhileGetsNoneOfIt() {
    String id = Shop.hold(fleet, FILL);
    Database copy = Database.create(Cluster.server(1));
    fleet.alter("add", "c=" + copy.url(), "--from", "a");
    assertThat(copy.columns("orders")).hasSize(5);
    assertThat(copy.leaks("none")).doesNotContainAnyElementsOf(fleet.node(0).leaks("none"));
    Shop.approve(fleet, id).assertCommitted();
    fleet.awaitNode("c", "state", "active");
    assertThat(copy.definitions()).isEqualTo(fleet.node(0).definitions());
    fleet.alter("remove", "c");
  }

  @Test
  void anUrgentSagaSeesNothingStagedAndTheEndIsThatOfTheVersionOrder() {
    Database oracle = Database.oracle();
    String held = Shop.hold(fleet, FILL);
    String versions = "SELECT max(xmin::text::bigint) FROM " + Shop.shadow(fleet.node(0), "orders");
    List<String> filled = fleet.node(0).query(versions);
    List<String> urgent =
        List.of(
            "ALTER TABLE items ADD x int;",
            "CREATE TABLE copy AS SELECT * FROM orders;",
            "ALTER TABLE orders RENAME total TO was; ALTER TABLE orders ADD total int DEFAULT 3;",
            "ALTER TABLE orders DROP note;",
            "-- lockstep: online\n" + Shop.BIG + "ALTER TABLE orders ALTER id TYPE bigint;",
            "DELETE FROM items; UPDATE orders SET customer = 99; UPDATE orders SET customer = 1; DELETE FROM customers WHERE id > 1;");
    for (String script : urgent) {
      fleet.apply(script, "--urgent").assertCommitted();

      if (script.equals(urgent.get(0))) {
        assertThat(fleet.node(0).query(versions)).as("the copy is kept").isEqualTo(filled);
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

  @Test
  @Tag("superuser")
  void aCopyWaitsForAStandbyThatLags() throws Exception {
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
                    .awaitStatus(id, "/nodes/0/build/blocker", "standby walreceiver")
                    .at("/nodes/0/build/rows"))
            .isEqualTo("0");
        assertThat(replicated.text("wait", id, "--timeout", "1s").err())
            .contains("blocked by standby");
        replica.execute("SELECT pg_wal_replay_resume()");
        replicated.await(id).assertCommitted();
      }
    }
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

  @Test
  @Tag("superuser")
  void aTableMovesToAnotherTablespaceAndItsIndexesStayInTheirs() {
    Database node = fleet.node(0);
    String space = Cluster.name("space");
    fleet.nodes.forEach(
        each ->
            each.byHand(
                "SET allow_in_place_tablespaces = on",
                "CREATE TABLESPACE " + space + " LOCATION ''",
                "CREATE INDEX by_note ON orders (note) TABLESPACE " + space));
    String id = Shop.hold(fleet, "ALTER TABLE orders SET TABLESPACE " + space);
    String places =
        "SELECT relname FROM pg_class JOIN pg_tablespace t ON t.oid = reltablespace WHERE relnamespace = 'public'::regnamespace ORDER BY 1";
    node.byHand("INSERT INTO orders (note) VALUES ('meanwhile')");
    assertThat(node.query(places)).containsExactly("by_note");
    List<String> file =
        node.query("SELECT pg_relation_filepath('" + Shop.shadow(node, "orders") + "')");
    Shop.approve(fleet, id).assertCommitted();
    assertThat(node.query(places)).containsExactly("by_note", "orders");
    assertThat(
            node.query(
                "SELECT pg_relation_filepath('orders') FROM orders WHERE note = 'meanwhile'"))
        .isEqualTo(file);
  }
}
