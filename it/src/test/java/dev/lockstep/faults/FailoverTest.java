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
import java.io.IOException;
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

  /**
   * A fleet of two. The URL of its first node has the primary, behind a proxy, and a standby's
   * port.
   */
  private final class Replicated {
    final LocalPostgres primary =
        services.add(Cluster.startServer(Cluster.folder(), Ports.free(), true));
    final Database old = Database.create(primary);
    final Fleet fleet = services.add(new Fleet(List.of(old, Database.create(Cluster.server(0)))));
    final Proxy proxy = services.add(new Proxy(old));
    private final int port = Ports.free();

    Replicated() {
      fleet.startWorker(
          0,
          proxy.url().replace("/" + old.name(), ",127.0.0.1:" + port + "/" + old.name())
              + "&target_session_attrs=read-write");
      fleet.startWorker(1);
    }

    void losePrimary() throws IOException {
      proxy.unplug(true);
      primary.close();
    }

    /** Where the worker looks for it. */
    Database start(Path standby) {
      Database successor =
          new Database(services.add(Cluster.startServer(standby, port, true)), old.name());
      fleet.nodes.set(0, successor);
      return successor;
    }
  }

  @ParameterizedTest
  @CsvSource({"two-phase, 0", "leased, 0", "two-phase, 1"})
  void aVoteThatTheStandbyNeverGotIsRunAgainThere(String mode, int versionsLost)
      throws IOException {
    Replicated pair = new Replicated();
    Fleet fleet = pair.fleet;
    fleet.apply("CREATE TABLE t (a int)").assertCommitted();
    Path standby = pair.old.baseBackup("-R");
    for (int i = 0; i < versionsLost; i++) {
      fleet.apply("ALTER TABLE t ADD b int").assertCommitted();
    }

    Proxy.Hold commit = pair.proxy.hold("COMMIT");
    String id =
        fleet.submit(
            "CREATE INDEX CONCURRENTLY i ON t (a); INSERT INTO t VALUES (1)", "--commit", mode);
    commit.awaitReached();
    pair.proxy.unplug(true);
    commit.release(Proxy.Fate.CUT_BEFORE);
    pair.losePrimary();
    Database promoted = pair.start(standby);
    promoted.query("SELECT pg_promote()");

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
    Replicated pair = new Replicated();
    Fleet fleet = pair.fleet;
    Database old = pair.old;
    Proxy proxy = pair.proxy;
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
    pair.losePrimary();
    Database promoted = pair.start(standby);
    String counts = "SELECT n || ' ' || count(*) FROM t GROUP BY n ORDER BY n";
    assertThat(promoted.query(counts)).containsExactly("0 51", "1 49");
    promoted.query("SELECT pg_promote()");
    fleet.await(id).assertCommitted();
    Wait.until("the standby has the version", () -> promoted.ledger().contains(id));
    assertThat(fleet.nodes)
        .allSatisfy(node -> assertThat(node.query(counts)).containsExactly("1 100"));
  }

  /**
   * The standby has a part of the copy, and a write that has not been replayed. The primary is lost
   * in the copy, with the copy done, with its vote, or after its commit. The application writes to
   * the new primary before the worker gets there.
   */
  @ParameterizedTest
  @CsvSource({
    "copy, leased",
    "copy, two-phase",
    "held, leased",
    "vote, two-phase",
    "commit, leased"
  })
  void anOnlineChangeKeepsEveryRowThoughTheStandbyHasHalfACopy(String lostAt, String mode)
      throws Exception {
    Replicated pair = new Replicated();
    Fleet fleet = pair.fleet;
    Database old = pair.old;
    fleet
        .apply(
            """
      CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT i, i FROM generate_series(1, 60000) i;
      CREATE FUNCTION slow(id int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
        BEGIN IF id = 60000 THEN PERFORM pg_advisory_xact_lock(7); END IF; RETURN id; END $$
      """)
        .assertCommitted();
    Connection holder = services.add(old.hold("SELECT pg_advisory_xact_lock(7)"));
    String id =
        fleet.submit(
            "SET lockstep.big_table = 0; ALTER TABLE t ADD c int; UPDATE t SET c = slow(id) + n",
            "--online",
            "--hold",
            "--commit",
            mode);
    fleet.awaitStatus(id, "/nodes/0/build/phase", "blocked by");
    String shadow =
        old.query("SELECT oid::regclass FROM pg_class WHERE relname = 't' AND oid <> 't'::regclass")
            .get(0);
    assertThat(old.query("SELECT count(*) BETWEEN 10 AND 59999 FROM " + shadow))
        .containsExactly("t");
    old.byHand("UPDATE t SET n = -1 WHERE id = 1");
    Path standby = old.baseBackup("-R");
    old.byHand("UPDATE t SET n = -2 WHERE id = 2");
    if (!lostAt.equals("copy")) {
      Database.execute(holder, "COMMIT");
      fleet.awaitStatus(id, "/state", "held");
    }
    if (lostAt.equals("vote")) {
      Proxy.Hold vote = pair.proxy.hold("PREPARE TRANSACTION");
      fleet.run("approve", id);
      vote.awaitReached();
      pair.proxy.unplug(true);
      vote.release(Proxy.Fate.CUT_BEFORE);
    } else if (lostAt.equals("commit")) {
      fleet.run("approve", id);
      fleet.await(id).assertCommitted();
    }
    pair.losePrimary();
    try (LocalPostgres elsewhere = Cluster.startServer(standby, Ports.free(), true)) {
      Database successor = new Database(elsewhere, old.name());
      successor.query("SELECT pg_promote()");
      successor.byHand(
          "UPDATE t SET n = -3 WHERE id = 3",
          "DELETE FROM t WHERE id = 4",
          "INSERT INTO t VALUES (0, -4)");
    }
    Database promoted = pair.start(standby);
    if (lostAt.equals("copy") || lostAt.equals("held")) {
      fleet.awaitStatus(id, "/state", "held");
      fleet.run("approve", id);
    }
    fleet.await(id).assertCommitted();
    Wait.until("the standby has the version", () -> promoted.ledger().contains(id));
    assertThat(promoted.query("SELECT concat_ws(' ', id, n) FROM t WHERE n <> id ORDER BY id"))
        .containsExactly("0 -4", "1 -1", "3 -3");
    assertThat(
            promoted.query(
                "SELECT concat_ws(' ', count(*), count(*) FILTER (WHERE c = id + n)) FROM t"))
        .containsExactly("60000 60000");
    Wait.until().untilAsserted(() -> assertThat(fleet.leaks()).isEmpty());
    assertThat(promoted.definitions()).isEqualTo(fleet.node(1).definitions());
  }
}
