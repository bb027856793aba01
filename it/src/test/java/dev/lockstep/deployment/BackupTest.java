package dev.lockstep.deployment;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.embedded.EmbeddedKafka;
import dev.lockstep.embedded.Ports;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.KafkaSettings;
import dev.lockstep.events.Topic;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Folders;
import dev.lockstep.harness.Launched;
import dev.lockstep.harness.Remote;
import dev.lockstep.setup.Services;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("deployment")
class BackupTest {
  @AutoClose private final Services services = new Services();

  private final List<Database> nodes =
      List.of(Database.create(Cluster.server(0)), Database.create(Cluster.server(2)));
  private final String listen = "127.0.0.1:" + Ports.free();
  private final Remote fleet = new Remote("http://" + listen, "default");
  private final String file = Cluster.folder().toString();

  @Test
  void aBackupOfABusyServerIsRestoredIntoAFolderAndThenMovedToAnotherKafka() throws Exception {
    Path data = Cluster.folder();
    Launched first = serve(data);
    fleet.apply("CREATE TABLE log (n int)", "--id", "first").assertCommitted();
    fleet.apply("SELECT 1 / 0", "--id", "failed").assertAborted();
    fleet.submit("INSERT INTO log VALUES (-1)", "--id", "later", "--at", "2999-01-01T00:00Z");
    Path folder =
        Folders.of(
            IntStream.rangeClosed(1, 150)
                .mapToObj(n -> "V" + n + "__n.sql | INSERT INTO log VALUES (" + n + ");")
                .collect(Collectors.joining("\n")));
    assertThat(fleet.run("migrate", folder.toString(), "--detach").exit()).isZero();
    assertThat(fleet.run("backup", file).exit()).isZero();
    assertThat(Files.getPosixFilePermissions(Path.of(file)))
        .isEqualTo(PosixFilePermissions.fromString("rw-------"));
    fleet.await("V150__n.sql").assertCommitted();
    fleet.apply("INSERT INTO log VALUES (151)", "--id", "since").assertCommitted();
    fleet.run("backup", folder.resolve("V1__n.sql").toString()).assertStopped(2, "is not a backup");
    first.stop();

    Cli.run("restore", file, "--data", data.toString()).assertStopped(2, "is not empty");
    byte[] whole = Files.readAllBytes(Path.of(file));
    for (int length : List.of(0, whole.length / 2, whole.length - 1)) {
      Path cut = Files.write(Cluster.folder(), Arrays.copyOf(whole, length));
      Cli.run("restore", cut.toString(), "--data", Cluster.folder().toString())
          .assertStopped(2, "not a whole backup");
    }
    Path restored = Cluster.folder();
    Cli restore = Cli.run("restore", file, "--data", restored.toString(), "--json");
    assertThat(restore.at("/fleets/0/waiting/0")).as(restore.toString()).isEqualTo("later");
    Launched second = serve(restored);
    assertContinues(folder, 152);
    assertThat(fleet.run("status", "since").at("/recovered")).isEqualTo("true");
    assertThat(fleet.run("list", "--limit", "1000").json().path("sagas").findValuesAsText("id"))
        .containsSubsequence("since", "failed");
    assertThat(fleet.run("list", "--state", "aborted").json().path("sagas").findValuesAsText("id"))
        .containsExactly("failed");

    assertThat(fleet.run("backup", file).exit()).isZero();
    second.stop();
    String kafka =
        services.add(new EmbeddedKafka(Ports.loopback(Ports.free()), Cluster.folder())).address();
    assertThat(Cli.run("restore", file, "--kafka", kafka).exit()).isZero();
    Launched third = services.add(Launched.server(kafka, listen, Cluster.folder(), "a", "b"));
    services.add(
        new Launched(
            "worker",
            "--kafka",
            kafka,
            "--node=a=" + nodes.get(0).url(),
            "--node=b=" + nodes.get(1).url()));
    third.ready();
    assertContinues(folder, 153);
    assertThat(fleet.run("status", "V152__n.sql").at("/recovered")).isEqualTo("false");
    assertThat(fleet.run("status", "later").at("/state")).isEqualTo("queued");
  }

  @Test
  void aRestoreThatWasCutShortKeepsServersOutAndCanBeRepeatedAndItsScriptsServeANewNode()
      throws Exception {
    Launched first = serve(Cluster.folder());
    fleet.apply("CREATE TABLE log AS SELECT 1 AS n").assertCommitted();
    assertThat(fleet.run("backup", file).exit()).isZero();
    first.stop();
    String kafka = Cluster.shared().log.settings().bootstrap();
    String prefix = Cluster.name("restored") + ".";
    KafkaSettings settings = new KafkaSettings(kafka, prefix, 4, 0, Map.of(), null);
    try (EventLog half = EventLog.openForRestore(settings)) {
      half.createTopic(half.restoringTopic(), Map.of());
      half.append(Topic.OUTCOMES, "default", new byte[1]).get();
    }
    assertThatThrownBy(() -> EventLog.open(settings)).hasMessageContaining("has not finished");
    assertThat(Cli.run("restore", file, "--kafka", kafka, "--topic-prefix", prefix).exit())
        .isZero();
    serve(Cluster.folder(), "--kafka", kafka, "--topic-prefix", prefix);
    Database late = Database.create(Cluster.server(1));
    fleet.alter("add", "c=" + late.url(), "--wait");
    assertThat(late.query("TABLE log")).containsExactly("1");
  }

  private void assertContinues(Path folder, int next) {
    fleet.awaitNodes("active", "active");
    Folders.add(folder, "V" + next + "__n.sql | INSERT INTO log VALUES (" + next + ");");
    Cli migrated = fleet.run("migrate", folder.toString());
    assertThat(migrated.json().path("applied")).as(migrated.toString()).hasSize(1);
    fleet.apply("INSERT INTO log VALUES (151)", "--id", "since").assertCommitted();
    nodes.forEach(
        node ->
            assertThat(node.query("SELECT count(*) || ' ' || count(DISTINCT n) FROM log"))
                .containsExactly(next + " " + next));
    assertThat(fleet.text("replay", "failed").out()).contains("division by zero");
    assertThat(fleet.run("replay", "--all").exit()).isZero();
  }

  private Launched serve(Path data, String... flags) {
    return services
        .add(
            new Launched(
                Cli.join(
                    new String[] {
                      "server",
                      "--listen",
                      listen,
                      "--data",
                      data.toString(),
                      "--node=a=" + nodes.get(0).url(),
                      "--node=b=" + nodes.get(1).url()
                    },
                    flags)))
        .ready();
  }
}
