package dev.lockstep.deployment;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Folders;
import dev.lockstep.harness.Http;
import dev.lockstep.harness.Launched;
import dev.lockstep.harness.Proxy;
import dev.lockstep.harness.Remote;
import dev.lockstep.harness.Wait;
import dev.lockstep.setup.Services;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A server is killed, and started from an older copy of its data folder, or from none. */
@Tag("deployment")
class RestoredLogTest {
  @AutoClose private final Services services = new Services();
  private final Database a = Database.create(Cluster.server(0));
  private final Database b = Database.create(Cluster.server(1));
  private final Proxy proxy = services.add(new Proxy(b));
  private final String listen = "127.0.0.1:" + Ports.free();
  private final Remote fleet = new Remote("http://" + listen, "default");

  /** Flyway has applied the first file, and its table will know of no other. */
  private final Path files =
      Folders.of(
          "V1__base.sql | CREATE TABLE account AS SELECT 1 AS amount\nV2__cents.sql | UPDATE account SET amount = amount * 100");

  @BeforeEach
  void runFlyway() {
    for (Database node : List.of(a, b)) {
      node.byHand(
          "CREATE TABLE account AS SELECT 1 AS amount",
          "CREATE TABLE flyway_schema_history AS SELECT 1 AS installed_rank, '1' AS version, 'SQL' AS type, true AS success");
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aVoteIsHeldUntilAdoptionEndsItAsTheOtherNodeDidAndOnlyNewFilesRun(boolean logIsLost) {
    Path data = Cluster.folder();
    Launched server = server(data);
    assertThat(migrate("--import").exit()).isZero();
    server.stop();
    Path older = logIsLost ? Cluster.folder() : Folders.copy(data);
    server.start();
    server.ready();
    fleet.apply("UPDATE account SET amount = amount + 1", "--id", "one-off").assertCommitted();
    killBetweenTheCommits(server, "COMMIT PREPARED", "two-phase");

    server(older);
    fleet.awaitNodes("diverged", "diverged");
    assertThat(b.holdsVote()).isTrue();
    assertThat(Http.call(fleet.server + "/metrics", null).body())
        .contains("votes_in_doubt{fleet=\"default\",node=\"b\"} 1");
    assertThat(migrate().exit()).isNotZero();
    fleet.alter("add", "b", "--adopt", "--wait");
    fleet.alter("add", "a", "--adopt", "--wait");
    assertAmount("202");

    Folders.add(files, "V4__last.sql | UPDATE account SET amount = amount + 5");
    assertThat(migrate("--import").json().path("applied").toString())
        .isEqualTo("[\"V4__last.sql\"]");
    assertThat(
            fleet
                .apply("UPDATE account SET amount = amount + 1", "--id", "one-off")
                .assertCommitted()
                .at("/version"))
        .isEqualTo("2");
    assertAmount("207");
    assertThat(List.of(a, b))
        .allSatisfy(
            node -> {
              assertThat(node.ledger())
                  .startsWith("V2__cents.sql", "one-off", "V3__twice.sql")
                  .hasSize(4);
              assertThat(node.leaks("none")).isEmpty();
            });
    assertThat(
            Stream.of(
                "list",
                "replay --all",
                "replay one-off",
                "watch --from 1 --until 4",
                "doctor",
                "drift"))
        .allSatisfy(
            command -> assertThat(fleet.text(command.split(" ", -1)).exit()).as(command).isZero());
    assertThat(Http.call(fleet.server + "/v1/fleets/default/sagas/one-off/export", null).body())
        .contains("\"kept\"")
        .doesNotContain("amount");
    Folders.add(files, "V2__cents.sql | SELECT 'edited'");
    migrate().assertStopped(2, "has been edited");
  }

  @Test
  void aLeasedVoteThatIsLostWithTheLogRunsAgainFromAnotherLedger() {
    Path data = Cluster.folder();
    Launched server = server(data);
    assertThat(migrate("--import").exit()).isZero();
    server.stop();
    Path older = Folders.copy(data);
    server.start();
    server.ready();
    killBetweenTheCommits(server, "COMMIT" + Proxy.SEPARATOR + "DISCARD ALL", "leased");

    server(older);
    fleet.awaitNodes("diverged", "active");
    assertThat(fleet.apply("SELECT 1").assertAborted().at("/error/hint"))
        .containsPattern("node add .*a --adopt");
    fleet.alter("add", "a", "--adopt", "--wait");
    fleet.awaitNodes("active", "active");
    assertThat(b.has("i")).isTrue();
    assertThat(migrate("--require-all").at("/state")).isEqualTo("up-to-date");
    assertAmount("200");
  }

  /** The server keeps its folder, whose caches are then ahead of the log. */
  @Test
  void withSeparateWorkersOnlyTheBrokerIsRestored() {
    String kafka = "127.0.0.1:" + Ports.free();
    Path log = Cluster.folder();
    Launched broker =
        services.add(new Launched("broker", "--listen", kafka, "--data", log.toString()));
    broker.awaitOutput("ready at");
    Launched server = services.add(Launched.server(kafka, listen, Cluster.folder(), "a", "b"));
    Launched worker =
        services.add(
            new Launched(
                "worker",
                "--kafka",
                kafka,
                "--node",
                "a=" + a.url(),
                "--node",
                "b=" + proxy.url()));
    server.ready();
    fleet.awaitNodes("active", "active");
    assertThat(migrate("--import").exit()).isZero();
    broker.signal("STOP");
    Path older = Folders.copy(log);
    broker.signal("CONT");
    killBetweenTheCommits(worker, "COMMIT PREPARED", "two-phase");
    server.kill();
    broker.kill();

    services.add(new Launched("broker", "--listen", kafka, "--data", older.toString()));
    server.start();
    worker.start();
    server.ready();
    fleet.awaitNodes("diverged", "diverged");
    assertThat(b.holdsVote()).isTrue();
    fleet.alter("add", "a", "--adopt", "--wait");
    fleet.alter("add", "b", "--adopt", "--wait");
    assertThat(migrate("--require-all").at("/state")).isEqualTo("up-to-date");
    assertAmount("200");
    assertThat(fleet.run("replay", "--all").exit()).isZero();
  }

  /** As after an upgrade that could not change the ledger, here because it is published. */
  @Test
  void filesThatALedgerNamesWithoutAChecksumAreRefusedAndNotRunAgain() {
    for (Database node : List.of(a, b)) {
      node.byHand(
          "CREATE SCHEMA lockstep",
          "CREATE TABLE lockstep.applied (node text, version bigint NOT NULL, fleet_id text, saga text, rerun boolean,"
              + " applied_at timestamptz DEFAULT now(), PRIMARY KEY (node, version))");
      node.execute(
          "CREATE PUBLICATION everything FOR ALL TABLES; ALTER TABLE account REPLICA IDENTITY FULL");
    }
    Launched server = server(Cluster.folder());
    assertThat(migrate("--import").exit()).isZero();
    assertThat(a.columns("lockstep.applied")).hasSize(6);
    assertThat(fleet.text("doctor").out()).contains("older layout");
    server.kill();

    server(Cluster.folder());
    fleet.alter("add", "a", "--adopt", "--wait");
    fleet.alter("add", "b", "--adopt", "--wait");
    migrate("--import").assertStopped(2, "--baseline 2");
    assertThat(migrate("--baseline", "2").at("/state")).isEqualTo("up-to-date");
    assertAmount("100");
  }

  @Test
  void aLedgerThatBeginsWithAnAdoptionDoesNotSayWhichFilesRanBeforeIt() {
    for (Database node : List.of(a, b)) {
      node.byHand(
          "DROP TABLE flyway_schema_history",
          "CREATE SCHEMA lockstep",
          "CREATE TABLE lockstep.applied (node text, version bigint NOT NULL, fleet_id text, saga text, rerun boolean,"
              + " applied_at timestamptz DEFAULT now(), PRIMARY KEY (node, version))",
          "INSERT INTO lockstep.applied VALUES ('"
              + (node.equals(a) ? "a" : "b")
              + "', 1, 'lost', '', false)");
    }
    server(Cluster.folder());
    fleet.alter("add", "a", "--adopt", "--wait");
    fleet.alter("add", "b", "--adopt", "--wait");
    migrate().assertStopped(2, "begins with an adoption");
    assertThat(migrate("--baseline", "1").exit()).isZero();
    assertAmount("100");
  }

  private void killBetweenTheCommits(Launched process, String commit, String mode) {
    Folders.add(
        files,
        "V3__twice.sql | CREATE UNIQUE INDEX CONCURRENTLY i ON account (amount); UPDATE account SET amount = amount * 2");
    Proxy.Hold hold = proxy.hold(commit);
    migrate("--detach", "--commit", mode);
    hold.awaitReached();
    Wait.until("a has committed", () -> a.has("i"));
    process.kill();
    hold.release(Proxy.Fate.CUT_BEFORE);
  }

  private void assertAmount(String amount) {
    assertThat(List.of(a, b))
        .allSatisfy(node -> assertThat(node.query("TABLE account")).containsExactly(amount));
  }

  private Cli migrate(String... flags) {
    return fleet.run(Cli.join(new String[] {"migrate", files.toString()}, flags));
  }

  private Launched server(Path data) {
    return services
        .add(
            new Launched(
                "server",
                "--listen",
                listen,
                "--data",
                data.toString(),
                "--node",
                "a=" + a.url(),
                "--node",
                "b=" + proxy.url()))
        .ready();
  }
}
