package dev.lockstep.deployment;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Ports;
import dev.lockstep.embedded.Programs;
import dev.lockstep.harness.Cluster;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("deployment")
class ArchiveTest {
  @Test
  void runsTheDemoOutsideTheCheckoutAndCompletesCommands() throws Exception {
    Path folder = Files.createDirectories(Cluster.folder());
    Programs.Result result =
        Programs.run(
            List.of(
                "bash",
                "-ec",
                """
        tar -xzf "$1"/lockstep-*.tar.gz -C "$2" && cd "$2"/lockstep-*
        ./lockstep --version && ./lockstep demo
        source <(./lockstep completion) && complete -p lockstep
        LOCKSTEP_JAVA_OPTS=-Dos.arch=s390x ./lockstep server --node a --listen "127.0.0.1:$3" || echo "exit $?"
        """,
                "-",
                Path.of("../cli/target").toAbsolutePath().toString(),
                folder.toString(),
                Integer.toString(Ports.free())));
    assertThat(result.succeeded()).as(result.output()).isTrue();
    assertThat(result.output())
        .containsPattern("^lockstep \\d")
        .contains(
            "The replay matches", "_complete_lockstep", "no RocksDB for", "-Pall-platforms\nexit 2")
        .doesNotContain("Building", "WARNING");
  }
}
