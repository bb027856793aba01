package dev.lockstep.membership;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.LocalPostgres;
import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Proxy;
import dev.lockstep.harness.Wait;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** New, resumed and restored nodes. */
@Tag("postgres")
class CatchUpTest {
  private static final List<String> HISTORY =
      List.of(
          "CREATE TABLE t (id int PRIMARY KEY, a text, gone int); INSERT INTO t VALUES (1, 'one')",
          "CREATE INDEX CONCURRENTLY ON t (a)",
          "CREATE TYPE mood AS ENUM ('sad'); ALTER TABLE t DROP gone, ADD m mood",
          "ALTER TYPE mood ADD VALUE 'glad'",
          "DROP INDEX CONCURRENTLY t_a_idx; CREATE INDEX CONCURRENTLY t_a_idx ON t (lower(a)); VACUUM t",
          "UPDATE t SET m = 'glad'; CREATE VIEW v AS SELECT * FROM t");

  @Test
  void aVersionThatSwallowsItsLockTimeoutIsNotCommitted() throws Exception {
    try (Fleet fleet = Fleet.on(0, 1)) {
      fleet.apply("CREATE TABLE t ()").assertCommitted();
      fleet.alter("pause", "b");
      fleet
          .apply(
              "DO $$ BEGIN ALTER TABLE t ADD a int; EXCEPTION WHEN query_canceled THEN NULL; END $$")
          .assertCommitted();
      Connection reader = fleet.node(1).hold("TABLE t");
      try (reader) {
        fleet.alter("resume", "b");
        fleet.awaitNode("b", "reason", "lock timeout");
        assertThat(fleet.node(1).ledger()).hasSize(1);
      }
      fleet.awaitActive();
      assertThat(fleet.node(1).columns("t")).containsExactly("a");
    }
  }

  @Test
  void aNewNodeJoinsWhileChangesKeepArriving() {
    try (Fleet fleet = Fleet.on(0, 2)) {
      HISTORY.forEach(sql -> fleet.apply(sql).assertCommitted());
      fleet.apply("CREATE TABLE never (); SELECT 1 / 0").assertAborted();
      Database late = fleet.add(Database.create(Cluster.server(1)));
      // The queue is never empty until the node is in.
      Deque<String> queued = new ArrayDeque<>();
      for (int i = 0;
          i < 4 || !fleet.nodeReport("c").path("state").asText().equals("active");
          i++) {
        assertThat(i).isLessThan(500);
        queued.add(fleet.submit("INSERT INTO t VALUES (" + (i + 2) + ")"));
        if (queued.size() > 3) {
          fleet.await(queued.remove()).assertCommitted();
        }
      }
      assertThat(fleet.apply("CREATE TABLE last ()").assertCommitted().ofNodes("name"))
          .contains("c");
      fleet.assertAlike();
      assertThat(late.query("SELECT 't'::regclass::oid"))
          .isNotEqualTo(fleet.node(0).query("SELECT 't'::regclass::oid"));
      assertThat(late.query("SELECT DISTINCT rerun FROM lockstep.applied")).containsExactly("f");
    }
  }

  @Test
  void aNodeJoinsDuringAnIndexBuild() {
    try (Fleet fleet = Fleet.on(0)) {
      fleet.apply(HISTORY.get(0)).assertCommitted();
      String build;
      try (Connection writer = fleet.node(0).hold("UPDATE t SET a = a")) {
        build = fleet.submit("CREATE INDEX CONCURRENTLY ON t (a)");
        Wait.until("the build waits", () -> fleet.node(0).isRunning("CREATE INDEX"));
        fleet.add(Database.create(Cluster.server(1)));
        fleet.awaitNode("b", "version", "1");
        assertThat(fleet.nodeReport("b").path("state").asText()).isEqualTo("joining");
        assertThat(writer.isClosed()).isFalse();
      } catch (SQLException e) {
        throw new AssertionError(e);
      }
      fleet.await(build).assertCommitted();
      fleet.awaitActive();
      fleet.assertAlike();
    }
  }

  @Test
  void aVersionThatFailsStopsOnlyThatNodeAndLeavesNothing() {
    try (Fleet fleet = Fleet.on(0, 1)) {
      fleet.apply(HISTORY.get(0)).assertCommitted();
      assertThat(fleet.alter("pause", "b").at("/state")).isEqualTo("paused");
      fleet.node(1).byHand("INSERT INTO t VALUES (2, 'one')");
      assertThat(fleet.apply("CREATE TABLE u ()").assertCommitted().at("/warnings/0"))
          .contains("node b is paused");
      fleet.apply("CREATE UNIQUE INDEX CONCURRENTLY ON t (a)", "--id", "unique").assertCommitted();
      assertThat(fleet.node(1).has("u")).isFalse();

      Cli stopped = fleet.run("node", "resume", "b", "--wait");
      assertThat(
              stopped.exit()
                  + " "
                  + stopped.at("/state")
                  + " "
                  + stopped.at("/version")
                  + " "
                  + stopped.at("/error/sqlstate"))
          .isEqualTo("1 joining 2 23505");
      assertThat(stopped.at("/error/message")).startsWith("version 3 (unique)");
      Wait.untilAsserted(() -> assertThat(fleet.leaks()).isEmpty());
      fleet.apply("CREATE TABLE w ()").assertCommitted();

      fleet.node(1).byHand("DELETE FROM t WHERE id = 2");
      fleet.alter("resume", "b");
      fleet.awaitActive();
      fleet.assertAlike();
    }
  }

  @Test
  void aCatchUpGoesOnAfterItsConnectionsAreKilledAtEveryStep() throws IOException {
    try (Fleet fleet = Fleet.on(0)) {
      HISTORY.forEach(sql -> fleet.apply(sql).assertCommitted());
      Database late = Database.create(Cluster.server(1));
      try (Proxy proxy = new Proxy(late)) {
        fleet.nodes.add(late);
        Proxy.Hold hold = proxy.hold("CREATE INDEX CONCURRENTLY");
        fleet.startWorker(1, proxy.url());
        fleet.alter("add", "b");
        for (String next :
            List.of(
                "ADD VALUE",
                "ALTER INDEX",
                "DROP INDEX CONCURRENTLY IF EXISTS",
                "CREATE VIEW",
                "pg_get_viewdef")) {
          hold.awaitReached();
          Proxy.Hold reached = hold;
          hold = proxy.hold(next);
          reached.release(Proxy.Fate.CUT_AFTER);
        }
        hold.awaitReached();
        hold.release(Proxy.Fate.CUT_AFTER);
        fleet.awaitActive();
        Wait.untilAsserted(() -> assertThat(fleet.leaks()).isEmpty());
        fleet.assertAlike();
        fleet.stopWorker(1);
      }
    }
  }

  @Test
  @Tag("superuser")
  void aNodeRestoredFromAnOlderBackupGetsWhatItLacks() throws IOException {
    int port = Ports.free();
    LocalPostgres server = Cluster.startServer(Cluster.folder(), port, true);
    Database database = Database.create(server);
    try (Fleet fleet = new Fleet(List.of(Database.create(Cluster.server(0)), database))) {
      fleet.startWorker(0);
      fleet.startWorker(1);
      fleet.apply(HISTORY.get(0)).assertCommitted();
      Path backup = database.baseBackup();
      HISTORY.stream().skip(1).forEach(sql -> fleet.apply(sql).assertCommitted());
      String shop = Cluster.name("shop");
      fleet.apply("CREATE DATABASE " + shop).assertCommitted();
      server.close();
      server = Cluster.startServer(backup, port, true);
      Wait.until("it has caught up", () -> database.ledger().size() == HISTORY.size() + 1);
      fleet.awaitActive();
      fleet.assertAlike();
      assertThat(database.sibling(shop).exists()).isTrue();
    } finally {
      server.close();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void onASharedServerACatchUpNeverDropsALiveDatabase(boolean neighbourIsMember) {
    try (Fleet fleet = Fleet.on(0, 1)) {
      String name = Cluster.name("shop");
      for (String sql :
          List.of(
              "DROP DATABASE IF EXISTS NAME",
              "CREATE DATABASE NAME",
              "CREATE TABLE t ()",
              "DROP DATABASE NAME",
              "CREATE DATABASE NAME")) {
        fleet.apply(sql.replace("NAME", name)).assertCommitted();
      }
      Database shop = fleet.node(1).sibling(name);
      shop.execute("CREATE TABLE live AS SELECT 1");
      if (!neighbourIsMember) {
        fleet.alter("remove", "b");
        fleet.stopWorker(1);
      }
      fleet.add(Database.create(Cluster.server(1)));
      fleet.awaitNode("c", "state", "active");
      assertThat(shop.query("TABLE live")).containsExactly("1");
      fleet.assertAlike();
    }
  }

  @Test
  void aDatabaseThatTheNodeDidNotMakeStopsItsCatchUp() {
    try (Fleet fleet = Fleet.on(0)) {
      String name = Cluster.name("shop");
      for (String sql :
          List.of("DROP DATABASE IF EXISTS NAME", "CREATE DATABASE NAME", "DROP DATABASE NAME")) {
        fleet.apply(sql.replace("NAME", name)).assertCommitted();
      }
      Database late = Database.create(Cluster.server(1));
      late.byHand("CREATE DATABASE " + name);
      fleet.add(late);
      fleet.awaitNode("b", "reason", "which this node did not make");
      assertThat(fleet.run("doctor").out()).contains("it is unable to join");
      late.byHand("ALTER DATABASE " + name + " RENAME TO " + name + "_kept");
      fleet.alter("resume", "b", "--wait");
      assertThat(List.of(late.sibling(name).exists(), late.sibling(name + "_kept").exists()))
          .containsExactly(false, true);
    }
  }

  @Test
  void twoNewNodesOfOneServerRunItsVersionsOnceAndAMixedOneStopsTheSecond() {
    try (Fleet fleet = Fleet.on(0)) {
      String role = Cluster.name("reader");
      fleet
          .apply(
              "CREATE ROLE " + role + "; CREATE TABLE t (); GRANT SELECT ON t TO " + role,
              "--steps")
          .assertCommitted();
      fleet.add(Database.create(Cluster.server(1)));
      fleet.add(Database.create(Cluster.server(1)));
      fleet.awaitActive();
      fleet.assertAlike();

      fleet.alter("pause", "c");
      fleet.apply("CREATE ROLE " + role + "_2; CREATE TABLE u ()").assertCommitted();
      assertThat(fleet.run("node", "resume", "c", "--wait").at("/error/message"))
          .contains("version 3", "mixes", "--adopt");
      assertThat(fleet.node(2).has("u")).isFalse();
    }
  }
}
