package dev.lockstep.membership;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.embedded.LocalPostgres;
import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Proxy;
import dev.lockstep.harness.Wait;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What a reader of the schema waits for. */
@Tag("postgres")
class BarrierTest {
  @Test
  void aVersionShowsOnlyOnceEveryMemberHasCommittedIt() throws Exception {
    try (Fleet fleet =
            new Fleet(
                List.of(Database.create(Cluster.server(0)), Database.create(Cluster.server(1))));
        Proxy proxy = new Proxy(fleet.node(1))) {
      fleet.startWorker(0);
      fleet.startWorker(1, proxy.url());
      fleet.apply("CREATE TABLE t (a int)", "--id", "first").assertCommitted();
      Proxy.Hold hold = proxy.hold("COMMIT PREPARED");
      fleet.submit("ALTER TABLE t ADD b int", "--id", "second");
      hold.awaitReached();
      CompletableFuture<Cli> watch =
          CompletableFuture.supplyAsync(
              () -> fleet.text("watch", "--until", "2"), body -> new Thread(body).start());
      assertThat(version(fleet, "atLeast=2&wait=200ms")).isEqualTo("{\"version\":1}");
      assertThat(watch).isNotDone();
      hold.release(Proxy.Fate.PASS);
      assertThat(version(fleet, "atLeast=2&wait=80s")).isEqualTo("{\"version\":2}");
      assertThat(fleet.node(1).columns("t")).containsExactly("a", "b");
      assertThat(watch.get().out())
          .isEqualTo("version 1  first\nversion 2  second  reshaped: public.t\n");
      fleet.stopWorker(1);
    }
  }

  @Test
  @Tag("superuser")
  void aClientOnADelayedStandbyPreparesAgainOnTheSignal() throws Exception {
    try (LocalPostgres primary = Cluster.startServer(Cluster.folder(), Ports.free(), true);
        Fleet fleet = new Fleet(List.of(Database.create(primary)))) {
      fleet.startWorker(0);
      fleet.apply("CREATE TABLE t AS SELECT 1 AS a").assertCommitted();
      try (LocalPostgres standby =
              Cluster.startServer(fleet.node(0).baseBackup("-R"), Ports.free(), true);
          Connection client = new Database(standby, fleet.node(0).name()).connect()) {
        Database replica = new Database(standby, fleet.node(0).name());
        replica.execute("ALTER SYSTEM SET recovery_min_apply_delay = '1s'");
        replica.execute("SELECT pg_reload_conf()");
        Wait.until(
            "it streams",
            () ->
                !fleet
                    .node(0)
                    .query(
                        "SELECT 1 FROM pg_stat_replication WHERE state = 'streaming' AND replay_lsn IS NOT NULL")
                    .isEmpty());
        // In a transaction the driver cannot hide a stale plan by preparing again itself.
        client.setAutoCommit(false);
        try (PreparedStatement held = prepare(client)) {
          assertThat(width(client, held)).isEqualTo(1);
          fleet.submit("ALTER TABLE t ADD b int", "--await-replicas");
          assertThat(fleet.run("watch", "--from", "2", "--until", "2").at("/reshaped/0"))
              .isEqualTo("public.t");
          // The catalog, because a read of the table would itself wait for the replay.
          assertThat(replica.columns("t")).containsExactly("a", "b");
          assertThatThrownBy(() -> width(client, held))
              .hasMessageContaining("cached plan must not change result type");
          client.rollback();
        }
        try (PreparedStatement again = prepare(client)) {
          assertThat(width(client, again)).isEqualTo(2);
        }

        replica.execute("SELECT pg_wal_replay_pause()");
        Wait.until(
            "replay is paused",
            () -> replica.query("SELECT pg_get_wal_replay_pause_state()").contains("paused"));
        assertThat(
                fleet
                    .apply(
                        "ALTER TABLE t ADD c int", "--await-replicas", "--replica-timeout", "300ms")
                    .assertCommitted()
                    .at("/warnings/0"))
            .contains("node a: standby walreceiver at 127.0.0.1", "300ms");
        assertThat(replica.columns("t")).containsExactly("a", "b");
      }
    }
  }

  private static PreparedStatement prepare(Connection client) throws SQLException {
    PreparedStatement statement = client.prepareStatement("SELECT * FROM t");
    statement.unwrap(org.postgresql.PGStatement.class).setPrepareThreshold(1);
    return statement;
  }

  private static int width(Connection client, PreparedStatement statement) throws SQLException {
    Database.execute(client, "SELECT 1");
    try (ResultSet rows = statement.executeQuery()) {
      int width = rows.getMetaData().getColumnCount();
      client.commit();
      return width;
    }
  }

  private static String version(Fleet fleet, String query) throws IOException {
    try (InputStream in =
        URI.create(fleet.server + "/v1/fleets/" + fleet.name + "/version?" + query)
            .toURL()
            .openStream()) {
      return new String(in.readAllBytes(), UTF_8);
    }
  }
}
