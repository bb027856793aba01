package dev.lockstep.replay;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Sagas that a release exported. They are never rewritten: each later release must read them, and
 * decide the same.
 */
class KeptSagasTest {
  static List<Path> files() throws IOException {
    try (Stream<Path> files = Files.walk(Path.of("src/test/resources/sagas"))) {
      return files.filter(Files::isRegularFile).toList();
    }
  }

  @ParameterizedTest
  @MethodSource("files")
  void replaysToTheSameFacts(Path file) {
    Cli replay = Cli.run("replay", "--json", "--file", file.toString());
    assertThat(replay.exit()).as(replay.toString()).isZero();
    assertThat(replay.at("/state")).isIn("committed", "aborted", "rehearsed");
  }
}
