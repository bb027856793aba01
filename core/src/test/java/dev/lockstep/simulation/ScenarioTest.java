package dev.lockstep.simulation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Plays the texts under {@code scenarios}. {@code -Dlockstep.rewrite} writes into them what
 * happens.
 */
class ScenarioTest {
  private static final Path FOLDER = Path.of("src/test/resources/scenarios");

  static List<Path> files() throws IOException {
    try (Stream<Path> files = Files.list(FOLDER)) {
      return files.sorted().toList();
    }
  }

  @ParameterizedTest
  @MethodSource("files")
  void happensAsTold(Path file) throws IOException {
    String played = new Scenario(Mutation.NONE).play(Files.readString(file));
    if (Boolean.getBoolean("lockstep.rewrite")) {
      Files.writeString(file, played);
    }
    assertThat(played).contains("\n----\n").isEqualToNormalizingNewlines(Files.readString(file));
  }

  @ParameterizedTest
  @CsvSource({
    "EVERY_WORKER_OBEYS, a-copy-under-a-members-name",
    "ANY_ANNOUNCEMENT_TAKES_THE_SEAT, a-copy-under-a-members-name",
    "ANY_ANNOUNCEMENT_TAKES_THE_SEAT, an-empty-database-under-a-members-name",
    "ANY_LOG_GIVES_A_VERDICT, log-restored-under-a-vote",
    "ANY_LOG_GIVES_A_VERDICT, log-copied-during-the-round",
    "ADOPTION_FORGETS_THE_MIGRATIONS, log-lost",
    "WHAT_WAS_PASSED_IS_NOT_CHECKED, urgent-passes-a-build",
    "CATCH_UP_OVER_A_DUMP, a-dump-into-a-stuck-node",
    "A_LATER_WAVE_TRUSTS_THE_FIRST, waves-of-tenants"
  })
  void failsOnThePlantedFault(Mutation mutation, String scenario) throws IOException {
    String text = Files.readString(FOLDER.resolve(scenario + ".txt"));
    assertThatThrownBy(
            () -> assertThat(new Scenario(mutation).play(text)).isEqualToNormalizingNewlines(text))
        .isInstanceOf(AssertionError.class);
  }
}
