package dev.lockstep.reason;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class CodeTest {
  /**
   * Callers give the values by position, so new words that name the fields in another order would
   * swap them.
   */
  @Test
  void everyReleasedCodeKeepsItsFieldsInTheirOrder() throws IOException {
    assertThat(
            Stream.of(Code.values())
                .map(code -> (code + " " + String.join(" ", code.fields())).strip()))
        .containsExactlyInAnyOrderElementsOf(
            Files.readAllLines(Path.of("src/test/resources/reasons.txt")));
  }
}
