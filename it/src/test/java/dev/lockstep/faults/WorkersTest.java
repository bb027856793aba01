package dev.lockstep.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.LocalPostgres;
import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Proxy;
import dev.lockstep.harness.Wait;
import dev.lockstep.round.Epochs;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.WentDown;
import dev.lockstep.worker.Worker;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Fences, succession, lost votes, and nodes that are out of reach. */
@Tag("postgres")
class WorkersTest {
  private final List<Database> nodes =
      List.of(Database.create(Cluster.server(0)), Database.create(Cluster.server(1)));
  private final Proxy proxy = new Proxy(nodes.get(0));
  private final Fleet fleet = new Fleet(nodes);

  @BeforeEach
  void start() {
    fleet.startWorker(0, proxy.url());
    fleet.startWorker(1);
    fleet.apply("CREATE TABLE t (a int)").assertCommitted();
  }

  @AfterEach
  void stop() throws IOException {
    try (proxy) {
      fleet.close();
    }
  }

  @Test
  void aLostVoteIsRunAgainWithItsStagingAndReported() {
    Proxy.Hold commit = proxy.hold("COMMIT PREPARED");
    String id = fleet.submit("CREATE INDEX CONCURRENTLY i ON t (a); INSERT INTO t VALUES (1)");
    commit.awaitReached();
    Database node = nodes.get(0);
    node.execute(
        "ROLLBACK PREPARED '"
            + node.query("SELECT gid FROM pg_prepared_xacts WHERE database = current_database()")
                .get(0)
            + "'");
    node.execute("DROP INDEX " + node.indexes().get(0));
    commit.release(Proxy.Fate.PASS);
    assertThat(fleet.await(id).assertCommitted().at("/warnings/0"))
        .contains("node a lost its vote");
    assertThat(nodes)
        .allMatch(
            each ->
                each.indexes().equals(List.of("i")) && each.query("TABLE t").equals(List.of("1")));
  }

  @Test
  void aRerunThatFailsStaysCommittingAndNamesItsErrorUntilTheDataIsFixed() {
    Proxy.Hold commit = proxy.hold("CHECK (a > 0)");
    String id =
        fleet.submit(
            "ALTER TABLE t ADD CHECK (a > 0)", "--commit", "leased", "--lock-budget", "1m");
    commit.awaitReached();
    proxy.judge(
        sql -> {
          if (sql.startsWith("COMMIT")) {
            proxy.unplug(true);
          }
          return sql.startsWith("COMMIT") ? Proxy.Fate.CUT_BEFORE : Proxy.Fate.PASS;
        });
    commit.release(Proxy.Fate.PASS);
    fleet.awaitNodes("down", "active");
    nodes.get(0).byHand("INSERT INTO t VALUES (-1)");
    proxy.judge(sql -> Proxy.Fate.PASS);
    proxy.unplug(false);
    Cli stuck = fleet.awaitStatus(id, "/error/sqlstate", "23514");
    assertThat(stuck.at("/state") + " " + stuck.at("/error/node")).isEqualTo("committing a");
    assertThat(stuck.at("/summary")).contains("not yet confirmed by a");
    nodes.get(0).byHand("DELETE FROM t");
    assertThat(fleet.await(id).assertCommitted().json().path("error").isNull()).isTrue();
    assertThat(nodes)
        .allMatch(
            node ->
                node.query("SELECT 1 FROM pg_constraint WHERE conname = 't_a_check'").size() == 1);
  }

  @Test
  void noStatementRunsOnANodeWhoseLedgerHasLostTheVersionBefore() {
    fleet.apply("CREATE SEQUENCE s").assertCommitted();
    fleet.apply("CREATE TABLE lost ()").assertCommitted();
    nodes
        .get(0)
        .byHand(
            "DROP TABLE lost",
            "DELETE FROM lockstep.applied WHERE version = (SELECT max(version) FROM lockstep.applied)");
    fleet.apply("CREATE TABLE u AS SELECT nextval('s') > 0 AS drawn").assertCommitted();
    fleet.awaitNodes("active", "active");
    assertThat(nodes.get(0).ledger()).isEqualTo(nodes.get(1).ledger());
    assertThat(nodes.get(0).has("lost")).isTrue();
    assertThat(nodes.get(0).query("SELECT last_value FROM s")).containsExactly("1");
  }

  @Test
  void aSuccessorSettlesAVoteThatLocksTheLedger() {
    Proxy.Hold commit = proxy.hold("COMMIT PREPARED");
    String id = fleet.submit("LOCK lockstep.applied; INSERT INTO t VALUES (1)");
    commit.awaitReached();
    commit.release(Proxy.Fate.CUT_BEFORE);
    assertThat(fleet.await(id).assertCommitted().json().path("warnings")).isEmpty();
    assertThat(nodes).allMatch(node -> node.query("TABLE t").equals(List.of("1")));
  }

  @Test
  void aWorkerTakenForDownDuringALongBuildComesBackWithoutInterruptingIt() {
    Proxy.Hold build = proxy.hold("CREATE INDEX");
    String id = fleet.submit("CREATE INDEX CONCURRENTLY i ON t (a)");
    build.awaitReached();
    long announcedAt =
        Cluster.shared()
            .orchestrator
            .view()
            .query(fleet.name, fleetView -> fleetView.node("a").epoch());
    Cluster.shared()
        .log
        .of(fleet.name)
        .append(new Outcome("a", new WentDown(announcedAt, "a gap"), Epochs.NONE, -1L))
        .join();
    fleet.awaitStatus(id, "/lastFailure/message", "a gap");
    fleet.awaitActive();
    build.release(Proxy.Fate.PASS);
    fleet.await(id).assertCommitted();
  }

  @Test
  void stagesAgainWhatHasVanishedBeforeTheVote() {
    Proxy.Hold begin = proxy.hold("BEGIN ISOLATION");
    String id = fleet.submit("CREATE INDEX CONCURRENTLY i ON t (a)");
    begin.awaitReached();
    nodes.get(0).execute("DROP INDEX " + nodes.get(0).indexes().get(0));
    begin.release(Proxy.Fate.PASS);
    fleet.await(id).assertCommitted();
    assertThat(nodes).allMatch(node -> node.indexes().equals(List.of("i")));
  }

  @Test
  void anUnreachableNodeOwesItsCleanupAndPaysWhenItReturns() {
    Proxy.Hold prepare = proxy.hold("PREPARE TRANSACTION");
    String id = fleet.submit("CREATE INDEX CONCURRENTLY i ON t (a)", "--retry-for", "1s");
    prepare.awaitReached();
    proxy.unplug(true);
    prepare.release(Proxy.Fate.CUT_AFTER);
    Cli aborted = fleet.await(id).assertAborted();
    assertThat(aborted.ofNodes("state")).containsExactly("owing", "clean");
    assertThat(fleet.run("nodes").at("/nodes/0/owedCleanup/0")).isEqualTo(id);
    assertThat(fleet.leaks()).hasSize(2);
    proxy.unplug(false);
    assertThat(fleet.awaitStatus(id, "/nodes/0/state", "clean").json().path("warnings")).isEmpty();
    assertThat(fleet.leaks()).isEmpty();
  }

  @Test
  void aVoteWhoseRoundLiesBeyondTheLogIsHeldAndSaidToBe() {
    String gid =
        "lockstep:" + Cluster.shared().log.fleetId(fleet.name) + ":b:0:1:" + Integer.MAX_VALUE;
    fleet.stopWorker(1);
    nodes.get(1).byHand("BEGIN", "CREATE TABLE undecided ()", "PREPARE TRANSACTION '" + gid + "'");
    fleet.startWorker(1);
    Wait.untilAsserted(
        () ->
            assertThat(fleet.run("nodes").at("/nodes/1/reason"))
                .contains("this log has no verdict"));
    assertThat(fleet.leaks()).containsExactly(gid);
    nodes.get(1).execute("ROLLBACK PREPARED '" + gid + "'");
    fleet.alter("resume", "b", "--wait");
    fleet.apply("SELECT 1").assertCommitted();
  }

  @Test
  void aPrepareThatHangsOnAnAbsentStandbyIsRolledBack() throws IOException {
    try (LocalPostgres server = Cluster.startServer(Cluster.folder(), Ports.free(), true);
        Fleet own = new Fleet(List.of(Database.create(server)))) {
      Database node = own.node(0);
      own.startWorker(0);
      own.apply("CREATE TABLE t ()").assertCommitted();
      node.execute("ALTER SYSTEM SET synchronous_standby_names = absent");
      node.query("SELECT pg_reload_conf()");
      Wait.until(
          "the setting holds",
          () -> node.query("SHOW synchronous_standby_names").equals(List.of("absent")));
      own.apply("ALTER TABLE t ADD a int", "--lock-budget", "1s", "--retry-for", "0s")
          .assertAborted();
      assertThat(node.columns("t")).isEmpty();
    }
  }

  @Test
  void noRoundOpensWhileAMemberIsDown() {
    fleet.stopWorker(1);
    fleet.awaitNodes("active", "down");
    String id = fleet.submit("ALTER TABLE t ADD b int");
    assertThat(fleet.awaitStatus(id, "/lastFailure/message", "down").at("/round")).isEqualTo("0");
    assertThat(fleet.leaks()).isEmpty();
    fleet.startWorker(1);
    fleet.await(id).assertCommitted();
  }

  @Test
  void aStoppedWorkerLeavesNoLockAndItsStandbyTakesOver() {
    fleet.installGate(1);
    String id = fleet.submit("ALTER TABLE t ADD b int; SELECT gate()", "--lock-budget", "10m");
    fleet.awaitStatus(id, "/nodes/0/state", "prepared");
    fleet.stopWorker(0);
    assertThat(nodes.get(0).leaks("none")).isEmpty();
    fleet.startWorker(0);
    fleet.awaitActive();
    Worker standby = fleet.worker("a", nodes.get(0).url());
    try {
      fleet.stopWorker(0);
      fleet.openGate(1, false);
      fleet.await(id).assertCommitted();
      assertThat(nodes).allMatch(node -> node.columns("t").contains("b"));
    } finally {
      standby.close();
    }
  }

  @Test
  void aSweepThatFailsIsAWarningAndIsRetried() throws SQLException {
    fleet.apply("CREATE INDEX i ON t (a)").assertCommitted();
    String id;
    try (Connection reader = nodes.get(1).hold("TABLE t")) {
      Cli result = fleet.apply("DROP INDEX CONCURRENTLY i").assertCommitted();
      id = result.at("/id");
      assertThat(result.at("/warnings/0")).contains("node b still owes");
      assertThat(reader.isValid(5)).isTrue();
    }
    Wait.until(
        "the warning has gone", () -> fleet.run("status", id).json().path("warnings").isEmpty());
    assertThat(nodes).allMatch(node -> node.indexes().isEmpty());
  }

  @Test
  void anIdleNodeHasOneConnectionAndAMistypedWorkerJoinsNothing() {
    Database stranger = Database.create(Cluster.server(1));
    Worker mistyped = fleet.worker("typo", stranger.url());
    try {
      Wait.until(
          "it has connected",
          () ->
              !stranger
                  .query(
                      "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'lockstep'")
                  .isEmpty());
      assertThat(fleet.apply("CREATE TABLE u ()").assertCommitted().ofNodes("name"))
          .containsExactly("a", "b");
      assertThat(List.of(stranger.has("u"), stranger.has("lockstep.applied"))).containsOnly(false);
    } finally {
      mistyped.close();
    }
    Wait.until(
        "one connection is left",
        () ->
            nodes
                    .get(1)
                    .query(
                        "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'lockstep'")
                    .size()
                == 1);
  }

  @Test
  void aNodeWhoseLedgerDisagreesIsLeftOutAndSaidToBe() {
    nodes.get(1).execute("DELETE FROM lockstep.applied");
    assertThat(fleet.apply("CREATE TABLE u ()").assertAborted().at("/error/message"))
        .contains("diverged", "no ledger");
    fleet.awaitNodes("active", "diverged");
    Cli partial = fleet.apply("CREATE TABLE u ()").assertCommitted();
    assertThat(partial.at("/warnings/0")).contains("node b is diverged");
    assertThat(nodes).extracting(node -> node.has("u")).containsExactly(true, false);

    fleet.stopWorker(0);
    try (Fleet other = new Fleet(List.of(nodes.get(0)))) {
      other.startWorker(0);
      other.awaitNodes("diverged");
      assertThat(other.apply("DROP TABLE t").assertAborted().at("/error/message"))
          .contains("another fleet");
    }
  }
}
