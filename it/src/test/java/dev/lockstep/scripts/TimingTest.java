package dev.lockstep.scripts;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Wait;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Dry runs, holds and scheduled sagas. */
@Tag("postgres")
class TimingTest {
  @AutoClose private final Fleet fleet = Fleet.on(0, 2);

  @BeforeEach
  void createTables() {
    fleet
        .apply("CREATE TABLE t AS SELECT 1 AS a; CREATE TABLE u AS SELECT 1 AS a")
        .assertCommitted();
  }

  @Test
  void aDryRunReportsWhatItWouldDoAndLeavesNothing() {
    String before = fleet.node(0).dump();
    String sql =
        "CREATE INDEX CONCURRENTLY ON t (a); ALTER TABLE t ALTER a TYPE bigint; UPDATE u SET a = 2; CREATE TABLE fresh ()";
    Cli run = fleet.apply(sql, "--dry-run", "--id", "trial");
    assertThat(
            run.exit()
                + " "
                + run.at("/state")
                + " "
                + run.json().path("version")
                + " "
                + run.json().path("reshaped"))
        .isEqualTo("0 rehearsed null [\"public.t\"]");
    assertThat(fleet.text("status", "trial").out())
        .contains(
            "b: passed, ",
            "locks public.t (ACCESS EXCLUSIVE), public.u (ROW EXCLUSIVE)\n",
            "rewrites public.t\n",
            "reshapes public.t\n");
    assertThat(fleet.leaks()).isEmpty();
    assertThat(fleet.nodes)
        .allSatisfy(
            node ->
                assertThat(List.of(node.dump(), node.ledger().size())).containsExactly(before, 1));
    fleet.apply(sql, "--id", "trial").assertStopped(2, "dry run");
    fleet.apply("SELECT setval('s', 1)", "--dry-run").assertStopped(2, "not rolled back");
    fleet
        .apply("SELECT 1; COMMIT; SELECT 2", "--dry-run", "--steps")
        .assertStopped(2, "cannot be rehearsed");
  }

  @Test
  void aDryRunGivesEveryNodesResultAndObeysTheLockRules() throws SQLException {
    fleet.node(0).byHand("INSERT INTO t VALUES (-1)");
    Cli failed =
        fleet
            .apply("ALTER TABLE t ADD CHECK (a > 0); SELECT pg_sleep(0.1)", "--dry-run")
            .assertAborted("23514", 1);
    assertThat(failed.ofNodes("result")).containsExactly("failed", "passed");
    Connection reader = fleet.node(1).hold("TABLE u");
    try (reader) {
      assertThat(
              fleet
                  .apply("DROP TABLE u", "--dry-run", "--retry-for", "0", "--lock-timeout", "50ms")
                  .assertAborted()
                  .at("/error/blocker"))
          .contains("holder");
    }
  }

  @Test
  void aDryRunEndsNoClientOfADatabase() throws SQLException {
    Database shop = fleet.node(0).sibling(Cluster.name("shop"));
    fleet.apply("CREATE DATABASE " + shop.name()).assertCommitted();
    try (Connection client = shop.connect()) {
      assertThat(
              fleet
                  .apply("DROP DATABASE " + shop.name() + " WITH (FORCE)", "--dry-run")
                  .assertAborted()
                  .at("/error/hint"))
          .contains("dry run");
      assertThat(client.isValid(10)).isTrue();
    }
  }

  @Test
  void aHeldSagaIsStagedHoldsNoLockAndBlocksItsQueueUntilApproved() {
    String id =
        fleet.submit(
            "CREATE INDEX CONCURRENTLY i ON t (a); ALTER TABLE t ADD b int",
            "--hold",
            "--retry-for",
            "0");
    String next = fleet.submit("ALTER TABLE t ADD c int");
    fleet.awaitStatus(id, "/state", "held");
    assertThat(fleet.leaks()).hasSize(2).allMatch(leak -> leak.startsWith("lockstep_tmp_"));
    fleet.node(0).execute("BEGIN; LOCK t NOWAIT; COMMIT");
    fleet.stopWorker(1);
    fleet.awaitNodes("active", "down");
    fleet.startWorker(1);
    fleet.awaitActive();
    assertThat(
            fleet
                .run("list")
                .json()
                .path("sagas")
                .valueStream()
                .map(saga -> saga.path("state").asText()))
        .containsExactly("queued", "held", "committed");
    fleet.run("approve", next).assertStopped(2, "--hold");
    fleet.run("approve", id, "--wait").assertCommitted();
    fleet.await(next).assertCommitted();
    assertThat(fleet.node(1).columns("t")).containsExactly("a", "b", "c");

    String dropped = fleet.submit("CREATE INDEX CONCURRENTLY j ON t (b)", "--hold");
    fleet.awaitStatus(dropped, "/state", "held");
    fleet.run("cancel", dropped);
    fleet.await(dropped).assertAborted();
    assertThat(fleet.node(1).indexes()).containsExactly("i");
  }

  /** The visitor stands for a worker of autovacuum, which an ordinary role may not end either. */
  @Test
  void dropsAStagedDatabaseOnceAVisitorOfAnotherRoleHasLeft() throws Exception {
    String id = fleet.submit("CREATE DATABASE " + Cluster.name("shop"), "--hold");
    fleet.awaitStatus(id, "/state", "held");
    Database node = fleet.node(0);
    String staged = fleet.leaks().get(0);
    try (Connection visitor = node.sibling(staged).connect()) {
      assertThat(visitor.isValid(5)).isTrue();
      fleet.run("cancel", id);
      Wait.until(
          "the drop waits, or has ended the visitor",
          () ->
              node.isRunning("DROP DATABASE IF EXISTS " + staged)
                  || !node.sibling(staged).exists());
    }
    fleet.await(id).assertAborted();
    assertThat(fleet.leaks()).isEmpty();
  }

  @Test
  void aScheduledSagaWaitsOutsideTheQueue() {
    String never = fleet.submit("DROP TABLE u", "--at", "2999-01-01 03:00+01");
    Instant soon = Instant.now().plusSeconds(1);
    String id = fleet.submit("CREATE TABLE stamp AS SELECT now() AS at", "--at", soon.toString());
    fleet.await(id).assertCommitted();
    assertThat(fleet.node(0).query("SELECT at >= '" + soon + "' FROM stamp")).containsExactly("t");
    assertThat(fleet.text("list", "--state", "queued").out())
        .contains(never, "scheduled for 2999-01-01T02:00:00Z");
    assertThat(fleet.run("cancel", never).at("/state")).isEqualTo("aborted");
    assertThat(fleet.node(0).has("u")).isTrue();
    fleet.apply("SELECT 1", "--at", "2999-01-01T03:00").assertStopped(2, "no zone");
  }
}
