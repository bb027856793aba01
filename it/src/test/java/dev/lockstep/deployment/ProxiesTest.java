package dev.lockstep.deployment;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Needs;
import dev.lockstep.harness.Proxy;
import dev.lockstep.harness.Wait;
import dev.lockstep.setup.Services;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Tag("deployment")
class ProxiesTest {
  @AutoClose private final Services services = new Services();

  private final Database node = Database.create(Cluster.server(0));

  @Test
  void aProxyThatOnlyMakesUpTheProcessIdServes() throws Exception {
    Proxy proxy = services.add(new Proxy(node));
    proxy.makesUpPids = true;
    assertServes(proxy.url());
  }

  @Test
  void soDoesPgBouncerWithAPoolOfSessions() throws Exception {
    assertServes(pgBouncer("pool_mode = session"));
  }

  @ParameterizedTest
  @CsvSource({
    "pool_mode = transaction, shares sessions",
    "pool_mode = transaction~server_round_robin = 1~min_pool_size = 4, shares sessions",
    "pool_mode = session~server_reset_query =, keeps a client's locks"
  })
  void aPoolThatWouldBreakTheFenceIsRefused(String settings, String why) throws Exception {
    String url = "a=" + pgBouncer(settings.replace('~', '\n'));
    assertThat(Cli.run("doctor", "--node", url).out()).contains(why);
    Cli.run("submit", "-c", "CREATE TABLE t ()", "--node", url).assertStopped(2, why);
    assertThat(node.has("lockstep.applied")).isFalse();
  }

  /**
   * A lock wait is watched and cancelled by the backend's real process id, and a standby must get
   * the fence.
   */
  private void assertServes(String url) throws Exception {
    try (Fleet fleet = new Fleet(List.of(node, Database.create(Cluster.server(2))))) {
      fleet.startWorker(0, url);
      fleet.startWorker(1);
      fleet.awaitActive();
      assertThat(fleet.text("doctor").exit()).isZero();
      fleet.apply("CREATE TABLE t (a int)").assertCommitted();
      String id;
      try (Connection unused = node.hold("LOCK t")) {
        id = fleet.submit("ALTER TABLE t ADD b int");
        fleet.awaitStatus(id, "/lastFailure/blocker", "holder");
      }
      assertThat(fleet.await(id).assertCommitted().at("/reshaped/0")).isEqualTo("public.t");
      fleet.stopWorker(0);
      fleet.startWorker(0, url);
      fleet.apply("CREATE INDEX CONCURRENTLY ON t (b)", "--commit", "leased").assertCommitted();
      fleet.assertAlike();
    }
  }

  private String pgBouncer(String settings) throws IOException {
    int port = Ports.free();
    Path users = Files.writeString(Cluster.folder(), "\"" + Cluster.ROLE + "\" \"\"\n");
    Path config =
        Files.writeString(
            Cluster.folder(),
            """
            [databases]
            * = host=127.0.0.1 port=%d
            [pgbouncer]
            listen_addr = 127.0.0.1
            listen_port = %d
            unix_socket_dir =
            auth_type = trust
            auth_file = %s
            %s
            %s
            """
                .formatted(
                    URI.create(node.url()).getPort(),
                    port,
                    users,
                    System.getProperty("user.name").equals("root") ? "user = nobody" : "",
                    settings));
    Path log = Cluster.folder();
    Process process =
        new ProcessBuilder(Needs.onPath("pgbouncer").toString(), config.toString())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
    services.add(process::destroyForcibly);
    Wait.untilAsserted(() -> assertThat(Files.readString(log)).contains("process up"));
    return node.url().replaceFirst(":\\d+/", ":" + port + "/");
  }
}
