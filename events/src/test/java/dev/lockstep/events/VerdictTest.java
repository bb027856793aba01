package dev.lockstep.events;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.schemas.Cancelled;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Doubt;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.schemas.WentDown;
import dev.lockstep.schemas.Withdrew;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class VerdictTest {
  private static final Round ROUND = new Round(7L, 2, 40L);
  private static final Round EARLIER = new Round(7L, 1, 10L);

  @Test
  void commitsWhenEveryYesComesBeforeTheWithdrawal() {
    assertThat(verdict(yes("a", ROUND), yes("b", ROUND))).isEqualTo(Verdict.COMMIT);
  }

  @Test
  void releasesWhenAYesIsMissingOrRepeatedOrOfAnotherRound() {
    assertThat(verdict(yes("a", ROUND), yes("a", ROUND), yes("b", EARLIER)))
        .isEqualTo(Verdict.RELEASE);
  }

  @Test
  void releasesWhenAnythingThatEndsARoundComesBeforeTheLastYes() {
    for (Outcome ender :
        List.of(
            new Outcome("", new Cancelled(7L)),
            down("a"),
            down("b"),
            new Outcome("a", new Withdrew(ROUND, Doubt.BUDGET)))) {
      assertThat(verdict(yes("a", ROUND), ender, yes("b", ROUND)))
          .as("%s", ender)
          .isEqualTo(Verdict.RELEASE);
      assertThat(verdict(yes("a", ROUND), yes("b", ROUND), ender))
          .as("%s", ender)
          .isEqualTo(Verdict.COMMIT);
    }
  }

  @Test
  void ignoresStrangersOtherSagasAndOtherRounds() {
    assertThat(
            verdict(
                yes("a", ROUND),
                down("typo"),
                new Outcome("", new Cancelled(6L)),
                new Outcome("a", new Withdrew(EARLIER, Doubt.BUDGET)),
                yes("b", ROUND)))
        .isEqualTo(Verdict.COMMIT);
  }

  private static Verdict verdict(Outcome... before) {
    return Verdict.upToWithdrawal(
        ROUND,
        Stream.concat(
                Stream.of(before), Stream.of(new Outcome("a", new Withdrew(ROUND, Doubt.SILENCE))))
            .toList());
  }

  private static Outcome yes(String node, Round round) {
    return new Outcome(
        node,
        new VotedYes(round, 2, CommitMode.LEASED, null, true, List.of(), false, false, false));
  }

  @Test
  void votesAreUnopposedOnlyIfNothingFitsBeforeTheLast() {
    VotedYes last =
        new VotedYes(
            new Round(1L, 1, 10L), 2, CommitMode.LEASED, null, true, List.of(), false, true, false);
    assertThat(LongStream.range(9, 14).filter(offset -> Verdict.isUnopposed(last, offset)))
        .containsExactly(11L);
  }

  private static Outcome down(String node) {
    return new Outcome(node, new WentDown(1L, "gone"));
  }
}
