package dev.lockstep.deployment;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Launched;
import dev.lockstep.harness.Proxy;
import dev.lockstep.harness.Remote;
import dev.lockstep.setup.Services;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("deployment")
class ReconfigureTest {
  @AutoClose private final Services services = new Services();

  private final Database a = Database.create(Cluster.server(0));
  private final Database b = Database.create(Cluster.server(2));
  private final Path config = Cluster.folder();

  @Test
  void aServerAndAWorkerFollowTheirFilesAndRefuseAUrlThatLeadsElsewhere() throws Exception {
    String[] kafka = {
      "--kafka",
      Cluster.shared().log.settings().bootstrap(),
      "--topic-prefix",
      Cluster.name("changing") + "."
    };
    Proxy toA = services.add(new Proxy(a));
    Proxy toB = services.add(new Proxy(b));
    write(config, "a: " + toA.url());
    Launched server =
        services.add(
            new Launched(
                Cli.join(
                    new String[] {
                      "server",
                      "--config",
                      config.toString(),
                      "--listen",
                      "127.0.0.1:" + Ports.free(),
                      "--data",
                      Cluster.folder().toString()
                    },
                    kafka)));
    Path workers = write(Cluster.folder(), "b: " + toB.url());
    Launched worker =
        services.add(
            new Launched(Cli.join(new String[] {"worker", "--config", workers.toString()}, kafka)));
    Remote fleet = new Remote(server.awaitOutput("ready at (\\S+),"), "default");
    fleet.apply("CREATE TABLE log (n int)").assertCommitted();
    write(config, "a: " + toA.url(), "b:");
    fleet.awaitNodes("active", "active");

    Database empty = Database.create(Cluster.server(1));
    write(config, "a: " + empty.url(), "b:");
    write(workers, "b: " + a.url());
    server.awaitOutput("is not in effect: .* has no ledger");
    worker.awaitOutput("is not in effect: .* has the ledger of another node");
    fleet.run("node", "set-url", "a=" + b.url()).assertStopped(2, "has the ledger of another node");
    fleet.apply("INSERT INTO log VALUES (1)").assertCommitted();
    assertThat(empty.has("lockstep.applied")).isFalse();

    write(config, "a: " + a.url(), "b:");
    write(workers, "b: " + b.url());
    toA.unplug(true);
    toB.unplug(true);
    fleet.apply("INSERT INTO log VALUES (2)").assertCommitted();

    // What the command has set outlasts a restart, although the file has the old URL.
    Proxy moved = services.add(new Proxy(a));
    fleet.alter("set-url", "a=" + moved.url());
    server.stop();
    server.start();
    server.ready();
    Proxy.Hold hold = moved.hold("VALUES (3)");
    String id = fleet.submit("INSERT INTO log VALUES (3)");
    hold.awaitReached();
    hold.release(Proxy.Fate.PASS);
    fleet.await(id).assertCommitted();
    assertThat(a.query("TABLE log")).containsExactly("1", "2", "3").isEqualTo(b.query("TABLE log"));
  }

  @Test
  void aPasswordCommandIsAskedForEachNewConnection() throws Exception {
    Path data = Cluster.folder();
    Database admin =
        new Database(services.add(Cluster.startServer(data, Ports.free(), true)), "postgres");
    admin.execute(
        "CREATE ROLE cloud LOGIN PASSWORD 'First-token'; ALTER DATABASE postgres OWNER TO cloud");
    Files.writeString(
        data.resolve("pg_hba.conf"),
        "host all cloud 127.0.0.1/32 scram-sha-256\nhost all postgres 127.0.0.1/32 trust\n");
    admin.configure("work_mem", "5MB");
    Path token = Cluster.folder();
    write(config, "a: {url: '" + admin.urlAs("cloud") + "', passwordCommand: 'cat " + token + "'}");
    Cli.run("drift", "--config", config.toString())
        .assertStopped(3, "its passwordCommand has ended with exit code 1");
    Files.writeString(token, "First-token\r\n");
    Launched server =
        services.add(
            new Launched(
                "server",
                "--config",
                config.toString(),
                "--listen",
                "127.0.0.1:0",
                "--data",
                Cluster.folder().toString()));
    Remote fleet = new Remote(server.awaitOutput("ready at (\\S+),"), "default");
    fleet.apply("CREATE TABLE t ()").assertCommitted();
    Files.writeString(token, "Second-token\n");
    admin.execute("ALTER ROLE cloud PASSWORD 'Second-token'");
    admin.query("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'cloud'");
    fleet.apply("CREATE TABLE u ()").assertCommitted();
    Database copy = Database.create(Cluster.server(0));
    fleet.alter("add", "b=" + copy.url(), "--from", "a", "--wait");
    assertThat(admin.has("u") && copy.has("u")).isTrue();
    assertThat(server.err()).doesNotContain("-token");
  }

  private static Path write(Path file, String... nodes) throws IOException {
    return Files.writeString(
        file, "fleets:\n  default:\n    nodes:\n" + String.join("\n", nodes).indent(6));
  }
}
