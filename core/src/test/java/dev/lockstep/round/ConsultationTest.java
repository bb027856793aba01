package dev.lockstep.round;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.schemas.Consulted;
import dev.lockstep.schemas.Round;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConsultationTest {
  /**
   * The vote is for version 5. An answer is a node, its version, and the uid of its saga at version
   * 5.
   */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      # members | uid | trial | answers           | verdict
      a b       | u   | false | a:4 b:5:u         | COMMIT
      a b c     | u   | false | a:4 b:7:u         | COMMIT
      a b       | u   | false | a:4 b:4           | RELEASE
      a b       | u   | false | a:4 b:5:other     | RELEASE
      # A node that was paused just before the round may be among them, but not two.
      a b       | u   | false | a:4 b:4 p:4       | RELEASE
      a b       | u   | false | a:4 b:4 p:4 q:4   | OPEN
      a b       | u   | false | a:4 b:4 p:4 q:1   | RELEASE
      # A member that has not answered, has been restored, or whose row names no saga.
      a b       | u   | false | a:4               | OPEN
      a b       | u   | false | a:4 b:3           | OPEN
      a b       | u   | false | a:4 b:5           | OPEN
      a b       | u   | true  | a:4               | RELEASE
      # Format 1 names neither its members nor its saga.
      ''        | ''  | false | a:4 b:4           | OPEN
      ''        | ''  | false | a:4 b:5           | OPEN
      """)
  void releasesOnlyWhatEveryMemberIsKnownToLack(
      String members, String uid, boolean trial, String answers, Verdict verdict) {
    int checksum = members.isEmpty() ? 0 : Rounds.checksum(List.of(members.split(" ")));
    Map<String, Consulted> byNode =
        Stream.of(answers.split(" "))
            .map(answer -> (answer + ":").split(":", -1))
            .collect(
                Collectors.toMap(
                    parts -> parts[0],
                    parts -> new Consulted(0L, 5L, Long.valueOf(parts[1]), parts[2])));
    assertThat(new Consultation(new Round(7L, 1, 40L, 1L, uid, checksum, trial), byNode).verdict())
        .isEqualTo(verdict);
  }
}
