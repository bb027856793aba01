package dev.lockstep.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.LocalPostgres;
import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Proxy;
import dev.lockstep.harness.Wait;
import dev.lockstep.setup.Services;
import java.nio.file.Path;
import java.sql.Connection;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A primary is lost, and a standby that lacks its last writes takes its place. */
@Tag("deployment")
class FailoverTest {
  @AutoClose private final Services services = new Services();

  @ParameterizedTest
  @CsvSource({"two-phase, 0", "leased, 0", "two-phase, 1"})
  void aVoteThatTheStandbyNeverGotIsRunAgainThere(String mode, int versionsLost) throws Exception {
    LocalPostgres primary = services.add(Cluster.startServer(Cluster.folder(), Ports.free(), true));
    Database old = Database.create(primary);
    Fleet fleet = services.add(new Fleet(List.of(old, Database.create(Cluster.server(0)))));
    Proxy proxy = services.add(new Proxy(old));
    int port = Ports.free();
    fleet.startWorker(
        0,
        proxy.url().replace("/" + old.name(), ",127.0.0.1:" + port + "/" + old.name())
            + "&target_session_attrs=read-write");
    fleet.startWorker(1);
    fleet.apply("CREATE TABLE t (a int)").assertCommitted();
    Path standby = old.baseBackup("-R");
    for (int i = 0; i < versionsLost; i++) {
      fleet.apply("ALTER TABLE t ADD b int").assertCommitted();
    }

    Proxy.Hold commit = proxy.hold("COMMIT");
    String id =
        fleet.submit(
            "CREATE INDEX CONCURRENTLY i ON t (a); INSERT INTO t VALUES (1)", "--commit", mode);
    commit.awaitReached();
    proxy.unplug(true);
    commit.release(Proxy.Fate.CUT_BEFORE);
    primary.close();
    Database promoted =
        new Database(services.add(Cluster.startServer(standby, port, true)), old.name());
    promoted.query("SELECT pg_promote()");
    fleet.nodes.set(0, promoted);

    fleet.await(id).assertCommitted();
    fleet.awaitActive();
    assertThat(promoted.query("SELECT a FROM t")).containsExactly("1");
    assertThat(promoted.indexes()).containsExactly("i");
    fleet.assertAlike();
  }

  @Test
  void aUrlWithBothHostsDoesNotTakeTheNodeBackToTheOldPrimary() throws Exception {
    Path folder = Cluster.folder();
    int oldPort = Ports.free();
    int newPort = Ports.free();
    LocalPostgres primary = services.add(Cluster.startServer(folder, oldPort, true));
    Database old = Database.create(primary);
    Fleet fleet = services.add(new Fleet(List.of(old)));
    fleet.startWorker(
        0,
        old.url().replace("/" + old.name(), ",127.0.0.1:" + newPort + "/" + old.name())
            + "?target_session_attrs=read-write&hostRecheckSeconds=0");
    fleet.apply("CREATE TABLE t ()").assertCommitted();
    Path standby = old.baseBackup("-R");
    primary.close();
    Database promoted =
        new Database(services.add(Cluster.startServer(standby, newPort, true)), old.name());
    promoted.query("SELECT pg_promote()");
    fleet.nodes.set(0, promoted);
    fleet.apply("ALTER TABLE t ADD a int").assertCommitted();

    LocalPostgres returned = services.add(Cluster.startServer(folder, oldPort, true));
    promoted.query(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'lockstep'");
    fleet.awaitNode("a", "reason", "as an old primary would be");
    String id = fleet.submit("ALTER TABLE t ADD b int");
    fleet.awaitStatus(id, "/lastFailure/code", "node-down");
    assertThat(old.columns("t")).isEmpty();

    returned.close();
    fleet.await(id).assertCommitted();
    assertThat(promoted.columns("t")).containsExactly("a", "b");
  }

  /**
   * The standby has the batches up to row 49. The primary is lost with a later batch, with its
   * vote, or after its commit.
   */
  @ParameterizedTest
  @CsvSource({"batch, leased", "vote, two-phase", "commit, leased"})
  void aBackfillMeetsEachRowOnceThoughTheStandbyIsBehind(String lostAt, String mode)
      throws Exception {
    LocalPostgres primary = services.add(Cluster.startServer(Cluster.folder(), Ports.free(), true));
    Database old = Database.create(primary);
    Fleet fleet = services.add(new Fleet(List.of(old, Database.create(Cluster.server(0)))));
    Proxy proxy = services.add(new Proxy(old));
    int port = Ports.free();
    fleet.startWorker(
        0,
        proxy.url().replace("/" + old.name(), ",127.0.0.1:" + port + "/" + old.name())
            + "&target_session_attrs=read-write");
    fleet.startWorker(1);
    fleet
        .apply(
            "CREATE TABLE t (id int PRIMARY KEY, n int DEFAULT 0); INSERT INTO t SELECT generate_series(1, 100)")
        .assertCommitted();
    Connection first = services.add(old.hold("SELECT FROM t WHERE id = 50 FOR UPDATE"));
    Connection second = services.add(old.hold("SELECT FROM t WHERE id = 80 FOR UPDATE"));
    String id = fleet.submit("-- lockstep: batch 7\nUPDATE t SET n = n + 1", "--commit", mode);
    fleet.awaitStatus(id, "/nodes/0/build/rows", "49");
    Path standby = old.baseBackup("-R");
    Database.execute(first, "COMMIT");
    fleet.awaitStatus(id, "/nodes/0/build/rows", "79");

    if (lostAt.equals("vote")) {
      Proxy.Hold vote = proxy.hold("PREPARE TRANSACTION");
      Database.execute(second, "COMMIT");
      vote.awaitReached();
      proxy.unplug(true);
      vote.release(Proxy.Fate.CUT_BEFORE);
    } else if (lostAt.equals("commit")) {
      Database.execute(second, "COMMIT");
      fleet.await(id).assertCommitted();
    }
    proxy.unplug(true);
    primary.close();
    Database promoted =
        new Database(services.add(Cluster.startServer(standby, port, true)), old.name());
    String counts = "SELECT n || ' ' || count(*) FROM t GROUP BY n ORDER BY n";
    assertThat(promoted.query(counts)).containsExactly("0 51", "1 49");
    promoted.query("SELECT pg_promote()");
    fleet.nodes.set(0, promoted);

    fleet.await(id).assertCommitted();
    Wait.until("the standby has the version", () -> promoted.ledger().contains(id));
    assertThat(fleet.nodes)
        .allSatisfy(node -> assertThat(node.query(counts)).containsExactly("1 100"));
  }
}
