package dev.lockstep.backfill;

import static dev.lockstep.backfill.BackfillTest.BATCH;
import static dev.lockstep.backfill.BackfillTest.assertCounts;
import static dev.lockstep.backfill.BackfillTest.counters;
import static dev.lockstep.backfill.BackfillTest.counts;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.LocalPostgres;
import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Wait;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * What happens around a backfill on a server. A row that the test has locked holds it at a known
 * place.
 */
@Tag("postgres")
class WhileBackfillingTest {
  private static final String COUNT = BATCH + "UPDATE t SET n = n + 1";

  @AutoClose private final Fleet fleet = Fleet.on(0, 2);

  @BeforeEach
  void fill() {
    counters(fleet, 100);
  }

  @Test
  void itShowsItsBlockerAndIsPausedPassedAndResumed() throws SQLException {
    String id;
    String later;
    try (Connection application = holdRow()) {
      id = fleet.submit("CREATE TABLE before ();\n" + COUNT + "; DROP TABLE before");
      later = fleet.submit("CREATE TABLE later ()");
      Cli status = awaitTheRow(id);
      assertThat(status.at("/backfill")).isEqualTo("running");
      assertThat(Cluster.shared().orchestrator.metrics())
          .contains(gauge("rows", "49.0"), gauge("blocked", "1.0"));
      Cli paused = fleet.run("backfill", "pause", id);
      assertThat(
              paused.at("/backfill")
                  + " "
                  + paused.at("/nodes/0/state")
                  + " "
                  + paused.at("/nodes/0/rows"))
          .isEqualTo("paused paused 49");
      Database.execute(application, "COMMIT");
    }
    fleet.apply("ALTER TABLE t ADD urgent int", "--urgent").assertCommitted();
    fleet.apply("UPDATE t SET n = 9 WHERE id = 70", "--urgent").assertAborted("55000", 1);
    fleet.stopWorker(0);
    fleet.startWorker(0);
    fleet.awaitActive();
    assertThat(counts(fleet.node(0))).containsExactly("0 51", "1 49");
    assertThat(fleet.node(0).has("later")).isFalse();
    assertThat(
            fleet.run("backfill", "resume", id, "--wait").assertCommitted().json().path("warnings"))
        .isEmpty();
    fleet.await(later).assertCommitted();
    assertCounts(fleet, "1 100");
    fleet.text("backfill", "pause", id).assertStopped(2, "has run to its end");
    fleet.text("backfill", "resume", later).assertStopped(2, "has no backfill");
  }

  @Test
  void aCancelSaysWhatItLeavesAndAResumeGoesOnFromThere() throws SQLException {
    String id;
    try (Connection application = holdRow()) {
      id = fleet.submit(COUNT);
      awaitTheRow(id);
      fleet.awaitStatus(id, "/nodes/1/rows", "100");
      assertThat(fleet.text("cancel", id, "--timeout", "1m").out())
          .contains(
              "49 rows changed",
              "100 rows changed",
              "is not rolled back",
              "To go on: lockstep backfill resume");
      Database.execute(application, "COMMIT");
    }
    assertThat(fleet.run("backfill", "resume", id, "--wait").assertCommitted().at("/id"))
        .isEqualTo(id + "@2");
    // Whoever repeats that command gets the same saga.
    fleet.run("backfill", "resume", id, "--wait").assertCommitted();
    assertCounts(fleet, "1 100");
  }

  @Test
  void aBackfillThatAnotherSagaHasFinishedIsNotResumed() {
    fleet.node(1).execute("UPDATE t SET v = 'x' WHERE id = 60");
    String script = BATCH + "UPDATE t SET n = n + v::int";
    fleet.apply(script, "--id", "first").assertAborted();
    fleet.node(1).execute("UPDATE t SET v = '1'");
    fleet.apply(script, "--id", "second").assertCommitted();
    fleet
        .text("backfill", "resume", "first", "--wait")
        .assertStopped(2, "saga second has come since");
    assertCounts(fleet, "1 100");
  }

  @Test
  void aNodeThatHasStoppedIsResumedWhileAnotherStillRuns() throws SQLException {
    fleet.node(1).execute("UPDATE t SET v = 'x' WHERE id = 60");
    String id;
    try (Connection application = holdRow()) {
      id = fleet.submit(BATCH + "UPDATE t SET n = n + v::int");
      assertThat(fleet.awaitStatus(id, "/nodes/1/state", "stopped").at("/lastFailure/message"))
          .contains("(id)=(60)");
      fleet.node(1).execute("UPDATE t SET v = '1'");
      fleet.run("backfill", "resume", id);
      fleet.awaitStatus(id, "/nodes/1/state", "ready");
      Database.execute(application, "COMMIT");
    }
    fleet.await(id).assertCommitted();
    assertCounts(fleet, "1 100");
  }

  @Test
  void itGivesUpOnALockAfterTheTimeToRetryFor() throws SQLException {
    try (Connection application = holdRow()) {
      Cli failed = fleet.apply(COUNT, "--retry-for", "2s").assertAborted("55P03", 2);
      assertThat(failed.at("/error/message") + failed.at("/error/blocker"))
          .contains("(id)=(50)", "holder");
      Database.execute(application, "COMMIT");
    }
  }

  @Test
  void anUrgentChangeOfTheKeysOrderStopsIt() throws SQLException {
    String id;
    try (Connection application = holdRow()) {
      id = fleet.submit(COUNT);
      awaitTheRow(id);
      fleet.run("backfill", "pause", id);
      Database.execute(application, "COMMIT");
    }
    fleet.apply("ALTER TABLE t ALTER id TYPE text", "--urgent").assertCommitted();
    fleet.run("backfill", "resume", id, "--wait").assertAborted("55000", 2);
    assertThat(counts(fleet.node(0))).containsExactly("0 51", "1 49");
  }

  @Test
  void aNodeThatWasTakenOutHalfWayAndANewOneCatchUp() throws SQLException {
    try (Connection application = holdRow()) {
      String id = fleet.submit(COUNT);
      awaitTheRow(id);
      fleet.alter("pause", "a");
      fleet.await(id).assertCommitted();
      Database.execute(application, "COMMIT");
    }
    fleet.alter("resume", "a");
    fleet.add(Database.create(Cluster.server(1)));
    fleet.awaitActive();
    assertCounts(fleet, "1 100");
  }

  @Test
  void aHeldBackfillChangesNoRowUntilItIsApproved() {
    String id = fleet.submit(COUNT, "--hold");
    fleet.awaitStatus(id, "/state", "held");
    assertCounts(fleet, "0 100");
    fleet.run("approve", id, "--wait").assertCommitted();
    assertCounts(fleet, "1 100");
    fleet.apply(COUNT, "--canary", "a").assertStopped(2, "cannot be tried on a canary");
  }

  @Test
  void aLedgerOfAnEarlierReleaseGetsItsTable() {
    fleet.node(0).execute("DROP TABLE lockstep.backfills");
    fleet.apply(COUNT).assertCommitted();
    assertCounts(fleet, "1 100");
  }

  @Test
  void itWaitsForALogicalSlotWhichGetsEveryRow() throws IOException {
    try (LocalPostgres server =
        Cluster.startServer(Cluster.folder(), Ports.free(), true, "wal_level=logical")) {
      Database node = fleet.add(Database.create(server));
      fleet.awaitActive();
      node.execute("DROP TABLE lockstep.backfills; CREATE PUBLICATION everything FOR ALL TABLES");
      node.query("SELECT pg_create_logical_replication_slot('reader', 'pgoutput')");
      // A subscriber would stop at a table that it lacks.
      String hint = fleet.apply(COUNT).assertAborted().at("/error/hint");
      node.byHand(hint.substring(hint.indexOf("CREATE TABLE")));
      String id =
          fleet.submit(
              "SET lockstep.replica_lag = '1kB';\n"
                  + BATCH
                  + "UPDATE t SET n = n + 1, v = v || pg_sleep(0.01)");
      fleet.awaitStatus(id, "/nodes/2/build/blocker", "slot reader");
      assertThat(counts(node)).hasSize(2);
      String updates =
          "SELECT 1 FROM pg_logical_slot_get_binary_changes('reader', NULL, NULL, 'proto_version', '1', 'publication_names', 'everything') WHERE substr(data, 1, 5) = 'U'::bytea || int4send('t'::regclass::int)";
      List<String> sent = new ArrayList<>();
      Wait.until(
          "every row is sent",
          () -> {
            sent.addAll(node.query(updates));
            return sent.size() == 100 && fleet.run("status", id).at("/state").equals("committed");
          });
      assertCounts(fleet, "1 100");
      fleet.stopWorker(2);
      fleet.nodes.remove(node);
    }
  }

  private Connection holdRow() {
    return fleet.node(0).hold("SELECT FROM t WHERE id = 50 FOR UPDATE");
  }

  private Cli awaitTheRow(String id) {
    return Wait.until()
        .until(
            () -> fleet.run("status", id),
            status ->
                status.at("/nodes/0/build/rows").equals("49")
                    && status.at("/nodes/0/build/blocker").contains("holder"));
  }

  private String gauge(String name, String value) {
    return "lockstep_backfill_" + name + "{fleet=\"" + fleet.name + "\",node=\"a\"} " + value;
  }
}
