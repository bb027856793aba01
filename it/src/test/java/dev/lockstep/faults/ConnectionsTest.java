package dev.lockstep.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.connection.NodeUrl;
import dev.lockstep.doctor.Doctor;
import dev.lockstep.embedded.LocalPostgres;
import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Certificates;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Launched;
import dev.lockstep.harness.Proxy;
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.harness.Wait;
import dev.lockstep.schemas.Finding;
import dev.lockstep.setup.Services;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Connections that go silent or lead elsewhere, and what a URL asks of one. */
@Tag("deployment")
class ConnectionsTest {
  @AutoClose private final Services services = new Services();

  @Test
  void aWorkingConnectionThatGoesSilentDuringAnIndexBuildIsReplaced() {
    Database node = Database.create(Cluster.server(0));
    Proxy proxy = services.add(new Proxy(node));
    Fleet fleet = services.add(new Fleet(List.of(node)));
    fleet.startWorker(0, proxy.url());
    fleet.apply("CREATE TABLE t (a int)").assertCommitted();
    Proxy.Hold build = proxy.hold("CREATE INDEX");
    String id = fleet.submit("CREATE INDEX CONCURRENTLY i ON t (a)");
    build.awaitReached();
    build.release(Proxy.Fate.GO_SILENT);
    fleet.await(id).assertCommitted();
    assertThat(node.indexes()).containsExactly("i");
  }

  @Test
  void afterAPromotionBesideTheOldPrimaryFenceAndWorkStayTogether() throws SQLException {
    Database old = Database.create(server(Cluster.folder()));
    Fleet fleet = services.add(new Fleet(List.of(old)));
    int port = Ports.free();

    fleet.startWorker(
        0,
        old.url().replace("@", "@127.0.0.1:" + port + ",")
            + "?target_session_attrs=read-write&hostRecheckSeconds=0");
    fleet.apply("CREATE TABLE t ()").assertCommitted();
    Database promoted =
        new Database(
            services.add(Cluster.startServer(old.baseBackup("-R"), port, true)), old.name());
    promoted.query("SELECT pg_promote()");
    Wait.until(
        "only the fence's connection is left",
        () ->
            old.query("SELECT 1 FROM pg_stat_activity WHERE application_name = 'lockstep'").size()
                == 1);

    Connection reader = promoted.hold("TABLE t");
    try (reader) {
      // Only a watch on the same server can name the blocker.
      assertThat(
              fleet
                  .apply("ALTER TABLE t ADD a int", "--retry-for", "2s")
                  .assertAborted("55P03", 1)
                  .at("/error/blocker"))
          .contains("holder");
    }
    fleet.apply("ALTER TABLE t ADD a int").assertCommitted();
    assertThat(List.of(promoted.columns("t"), old.columns("t")))
        .containsExactly(List.of("a"), List.of());
    assertThat(fleet.nodeReport("a").at("/database/timeline").asInt()).isEqualTo(2);
  }

  @Test
  void aServersCertificateIsVerifiedAsLibpqWould() throws Exception {
    Path folder = Cluster.folder();
    Database node = Database.create(server(folder));
    Path own = certificate(folder.resolve("server.key"), folder.resolve("server.crt"));
    Files.setOwner(folder.resolve("server.key"), Files.getOwner(folder.resolve("PG_VERSION")));
    Path stranger = certificate(Cluster.folder(), Cluster.folder());
    node.configure("ssl", "on");

    assertThat(connects(node.url() + "?sslmode=require", Map.of())).isTrue();
    assertThat(connects(node.url() + "?sslmode=require&sslrootcert=" + own, Map.of())).isTrue();
    assertThat(connects(node.url() + "?sslmode=require&sslrootcert=" + stranger, Map.of()))
        .isFalse();
    assertThat(
            connects(node.url() + "?sslmode=require", Map.of("PGSSLROOTCERT", stranger.toString())))
        .isFalse();
    assertThat(
            connects(node.url() + "?sslrootcert=system", Map.of("SSL_CERT_FILE", own.toString())))
        .isTrue();
    assertThat(examine(node.url() + "?sslrootcert=system", Map.of()).getMessage())
        .contains("certification path");
    assertThatThrownBy(
            () -> NodeUrl.parse(node.url() + "?sslrootcert=system&sslmode=require", Map.of()))
        .hasMessageContaining("verify-full");
  }

  @Test
  void eachHostGetsItsOwnLineOfPgpass() throws IOException {
    Database node = Database.create(server(Cluster.folder()));
    node.execute("CREATE ROLE guarded LOGIN PASSWORD 'right' IN ROLE " + Cluster.ROLE);
    Path rules = Path.of(node.query("SHOW hba_file").get(0));
    Files.writeString(rules, "host all guarded all scram-sha-256\n" + Files.readString(rules));
    node.query("SELECT pg_reload_conf()");
    Wait.until("a password is needed", () -> !connects(node.urlAs("guarded"), Map.of()));
    int port = URI.create(node.url()).getPort();
    int closed = Ports.free();
    Path pgpass =
        ScriptFiles.of(
            "127.0.0.1:" + closed + ":*:guarded:wrong\n127.0.0.1:" + port + ":*:guarded:right\n");

    for (String url :
        List.of(
            "127.0.0.1:CLOSED,127.0.0.1:PORT/NAME",
            "127.0.0.1:CLOSED/NAME?port=PORT",
            "127.0.0.2,127.0.0.1/NAME?port=PORT",
            "/NAME?host=127.0.0.1,127.0.0.1&port=CLOSED,PORT")) {
      String filled =
          url.replace("CLOSED", "" + closed)
              .replace("PORT", "" + port)
              .replace("NAME", node.name());
      Cli doctor =
          new Launched(
                  Map.of("PGPASSFILE", pgpass.toString()),
                  "doctor",
                  "--node",
                  "a=postgres://guarded@" + filled)
              .awaitExit();
      assertThat(doctor.exit()).as(url + ": " + doctor).isZero();
    }
  }

  private LocalPostgres server(Path folder) {
    return services.add(Cluster.startServer(folder, Ports.free(), true));
  }

  private static Path certificate(Path key, Path certificate) {
    Certificates.selfSigned(certificate, key);
    return certificate;
  }

  private static boolean connects(String url, Map<String, String> environment) {
    return !examine(url, environment).getCheck().equals("connection");
  }

  private static Finding examine(String url, Map<String, String> environment) {
    return Doctor.examine(NodeUrl.parse(url, environment), 1, "a", null).getFindings().get(0);
  }
}
