package dev.lockstep.plan;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CutsTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      ALTER TYPE m ADD VALUE 'x'; UPDATE t SET m = 'x'            | true
      ALTER TYPE m ADD VALUE 'x'; CREATE TABLE t ()               | false
      CREATE TABLE t (a int); CREATE INDEX CONCURRENTLY ON t (a)  | true
      BEGIN; CREATE TABLE t (); COMMIT; CREATE TABLE u ()         | false
      """)
  void cutsOnlyWhatCannotBeAtomic(String script, boolean needed) {
    assertThat(Cuts.areNeeded(script, false)).isEqualTo(needed);
  }
}
