package dev.lockstep.round;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Cancelled;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Doubt;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.schemas.WentDown;
import dev.lockstep.schemas.Withdrew;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class FormatOneTest {
  private static final Round EARLY = FormatOne.round(7, 1, 40);
  private static final Round TODAY = new Round(7L, 1, 40L, 1L, "uid", 0, false);

  static Stream<Arguments> between() {
    return Stream.of(
        arguments(new Announced(), Ruling.RELEASE, Ruling.COMMIT),
        arguments(new WentDown(99L, "of any epoch"), Ruling.RELEASE, Ruling.COMMIT),
        arguments(new Cancelled(7L), Ruling.RELEASE, Ruling.RELEASE),
        arguments(new Cancelled(6L), Ruling.COMMIT, Ruling.COMMIT));
  }

  @ParameterizedTest
  @MethodSource("between")
  void aRoundEndsAsItsOwnWorkersWouldHaveEndedIt(Object event, Ruling early, Ruling today) {
    assertThat(Stream.of(EARLY, TODAY))
        .map(
            round ->
                Ruling.forVoter(
                    round,
                    "a",
                    List.of(
                        yes("a", round),
                        new Outcome("b", event, Epochs.NONE, -1L),
                        yes("b", round))))
        .containsExactly(early, today);
  }

  @Test
  void aVoteGetsNoVerdictFromALogThatDidNotOpenItsRound() {
    List<Outcome> own =
        List.of(new Outcome("b", new Withdrew(EARLY, Doubt.SILENCE), Epochs.NONE, -1L));
    assertThat(Ruling.forSuccessor(EARLY, own, () -> false, true)).isEqualTo(Ruling.STRANDED);
    assertThat(Ruling.forSuccessor(EARLY, own, () -> true, true)).isEqualTo(Ruling.RELEASE);
  }

  private static Outcome yes(String node, Round round) {
    return new Outcome(
        node,
        VotedYes.newBuilder()
            .setRound(round)
            .setMembers(2)
            .setMode(CommitMode.LEASED)
            .setBlocking(true)
            .build(),
        1L,
        -1L);
  }
}
