package dev.lockstep.deployment;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.embedded.Ports;
import dev.lockstep.embedded.Programs;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.KafkaSettings;
import dev.lockstep.events.Topic;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Launched;
import dev.lockstep.harness.Needs;
import dev.lockstep.harness.Remote;
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.log.Codec;
import dev.lockstep.schemas.Intent;
import dev.lockstep.submission.SubmitOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A server that runs out of disk or memory, or is killed. */
@Tag("deployment")
class ResourcesTest {
  private final Database node = Database.create(Cluster.server(0));
  private final String listen = "127.0.0.1:" + Ports.free();
  private final Remote fleet = new Remote("http://" + listen, "default");
  private final Path data = Cluster.folder();
  private final String[] server = {
    "server", "--listen", listen, "--data", data.toString(), "--node", "a=" + node.url()
  };

  @Test
  void aFullDiskIsNamed() throws Exception {
    Needs.that(
        Programs.run(List.of("unshare", "-Urm", "true")).succeeded(),
        "user namespaces, to mount a small disk");
    Path launcher =
        ScriptFiles.of(
            "#!/bin/sh\nexec unshare -Urm sh -c 'mount -t tmpfs -o size=64m none \"$0\" && exec \"$@\"' "
                + Files.createDirectories(data)
                + " "
                + Path.of("../lockstep").toAbsolutePath()
                + " \"$@\"\n");
    assertThat(launcher.toFile().setExecutable(true)).isTrue();
    try (Launched process = new Launched(launcher, Map.of(), server).ready()) {
      fleet.apply("CREATE TABLE t ()").assertCommitted();
      Path filler = Path.of("/proc/" + process.handle().pid() + "/root" + data, "filler");
      assertThatThrownBy(() -> Files.write(filler, new byte[64 << 20]))
          .isInstanceOf(IOException.class);
      fleet.run("submit", "-c", "SELECT '" + "x".repeat(100_000) + "'");

      Cli stopped = process.awaitExit();
      assertThat(stopped.exit() + stopped.err())
          .startsWith("1")
          .contains("the disk that holds " + data, " is full")
          .doesNotContain("\tat ");
    }
  }

  @Test
  void aSmallHeapTakesWhatItCanHoldAndRefusesTheRestAndAKillLeavesNoFile() throws Exception {
    Path temporary = Files.createDirectories(Cluster.folder());
    try (Launched process =
        new Launched(Map.of("LOCKSTEP_JAVA_OPTS", "-Xmx256m -Djava.io.tmpdir=" + temporary), server)
            .ready()) {
      int rows = (4 << 20) / "(1),".length();
      fleet
          .apply(
              ScriptFiles.of(
                  "CREATE TABLE t (a int); INSERT INTO t VALUES " + "(1),".repeat(rows) + "(1)"))
          .assertCommitted();
      assertThat(node.query("SELECT count(*) FROM t")).containsExactly("" + (rows + 1));

      String many = "SET a.b = 1;    \n".repeat(490_000);
      fleet.apply(ScriptFiles.of(many)).assertStopped(2, "LOCKSTEP_JAVA_OPTS=-Xmx");
      try (EventLog log =
          EventLog.attach(KafkaSettings.at(process.awaitOutput("Kafka at (\\S+)")))) {
        log.append(
                Topic.INTENTS,
                "default",
                Codec.INTENT.encode(
                    new Intent(
                        "",
                        SubmitOptions.submit("direct", many, SubmitOptions.defaults().build()),
                        "",
                        "")))
            .get();
      }
      process.awaitOutput("refused the record.*too small for this script");
      fleet.apply("DROP TABLE t").assertCommitted();
    }
    assertThat(temporary).isEmptyDirectory();
  }
}
