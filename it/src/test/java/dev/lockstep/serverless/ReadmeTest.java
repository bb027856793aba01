package dev.lockstep.serverless;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Manual;
import dev.lockstep.harness.Needs;
import dev.lockstep.harness.Unchecked;
import dev.lockstep.harness.Wait;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.sql.Connection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The README's command for one's own databases, typed into a shell. */
class ReadmeTest {
  /** As Linux writes a socket's state. */
  private static final String LISTENING = "0A";

  private final Nodes nodes = Nodes.on(0, 2);

  @Test
  void printsWhatTheReadmeShowsAndOpensNoPort() throws Exception {
    Needs.that(Files.exists(Path.of("/proc/net/tcp")), "Linux, to see a process's sockets");
    Path project = Files.createDirectories(Cluster.folder());
    Path files = Files.createDirectories(project.resolve("db/migration"));
    Files.createSymbolicLink(project.resolve("lockstep"), Path.of("../lockstep").toAbsolutePath());
    Files.writeString(
        files.resolve("V1__account.sql"), "CREATE TABLE account AS SELECT balance FROM opening");
    Files.writeString(
        files.resolve("V2__no_overdraft.sql"),
        "ALTER TABLE account ADD note text;\nALTER TABLE account ADD CONSTRAINT not_overdrawn CHECK (balance >= 0);");
    nodes.get(0).byHand("CREATE TABLE opening AS SELECT 1 AS balance");
    nodes
        .get(1)
        .byHand("CREATE VIEW opening AS SELECT -1 AS balance FROM pg_advisory_xact_lock(1)");
    Path printed = project.resolve("printed");
    ProcessBuilder shell =
        new ProcessBuilder(
                "sh",
                "-c",
                "exec "
                    + Manual.block("../README.md", "--node eu=")
                        .replace("postgres://deploy@eu-db/app", nodes.get(0).url()))
            .directory(project.toFile())
            .redirectErrorStream(true)
            .redirectOutput(printed.toFile());
    shell.environment().put("US_URL", nodes.get(1).url());

    Process command;
    Connection gate = nodes.get(1).hold("SELECT pg_advisory_xact_lock(1)");
    try (gate) {
      command = shell.start();
      Wait.until("the first file runs", () -> nodes.get(1).isRunning("CREATE TABLE account"));
      assertThat(socketStates(command.pid())).isNotEmpty().doesNotContain(LISTENING);
    }
    Wait.until("it has ended", () -> !command.isAlive());
    assertThat(command.exitValue()).isOne();
    // Node eu says why its vote is leased only if it has voted before the other has failed.
    assertThat(Files.readString(printed).replaceFirst("leased +\\(.*", "leased"))
        .contains(Manual.block("../README.md", ": aborted"));
    nodes.assertLevel("V1__account.sql");
    assertThat(nodes.all()).allMatch(node -> node.columns("account").equals(List.of("balance")));
  }

  private static List<String> socketStates(long pid) throws IOException {
    Set<String> open = new HashSet<>();
    try (Stream<Path> descriptors = Files.list(Path.of("/proc/" + pid + "/fd"))) {
      for (Path descriptor : descriptors.toList()) {
        try {
          open.add(Files.readSymbolicLink(descriptor).toString());
        } catch (NoSuchFileException closed) {
          // It has been closed since the listing.
        }
      }
    }
    return Stream.of("tcp", "tcp6")
        .map(Path.of("/proc/net")::resolve)
        .filter(Files::exists)
        .flatMap(table -> Unchecked.get(() -> Files.readAllLines(table)).stream())
        .map(line -> line.strip().split(" +", -1))
        .filter(columns -> open.contains("socket:[" + columns[9] + "]"))
        .map(columns -> columns[3])
        .toList();
  }
}
