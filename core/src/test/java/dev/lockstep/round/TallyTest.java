package dev.lockstep.round;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.reason.Failures;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Cancelled;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Doubt;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Unseated;
import dev.lockstep.schemas.VotedNo;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.schemas.WentDown;
import dev.lockstep.schemas.Withdrew;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class TallyTest {
  private static final long EPOCH = 1;
  private static final Round ROUND = new Round(7L, 2, 40L, 1L, "", 0, false);
  private static final Round EARLIER = new Round(7L, 1, 10L, 1L, "", 0, false);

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
            new Outcome("", new Cancelled(7L), EPOCH, -1L),
            down("a"),
            down("b"),
            new Outcome("a", new Withdrew(ROUND, Doubt.BUDGET), EPOCH, -1L))) {
      assertThat(verdict(yes("a", ROUND), ender, yes("b", ROUND)))
          .as("%s", ender)
          .isEqualTo(Verdict.RELEASE);
      assertThat(verdict(yes("a", ROUND), yes("b", ROUND), ender))
          .as("%s", ender)
          .isEqualTo(Verdict.COMMIT);
    }
  }

  @Test
  void onlyTheRoundsOwnEpochsAndTheSagaEndIt() {
    assertThat(
            verdict(
                yes("a", ROUND),
                announcement("b"),
                new Outcome("b", new WentDown(EPOCH + 1, "a rival's"), Epochs.NONE, -1L),
                new Outcome(
                    "b", new VotedNo(ROUND, Failures.of(Cause.SCRIPT, "b", "no")), EPOCH + 1, -1L),
                yes("b", ROUND)))
        .isEqualTo(Verdict.COMMIT);
    assertThat(
            verdict(
                yes("a", ROUND),
                new Outcome("b", new Unseated(EPOCH), Epochs.NONE, -1L),
                yes("b", ROUND)))
        .isEqualTo(Verdict.RELEASE);
  }

  private static Outcome announcement(String node) {
    return new Outcome(node, new Announced(), Epochs.NONE, -1L);
  }

  @Test
  void ignoresStrangersOtherSagasAndOtherRounds() {
    assertThat(
            verdict(
                yes("a", ROUND),
                down("typo"),
                new Outcome("", new Cancelled(6L), EPOCH, -1L),
                new Outcome("a", new Withdrew(EARLIER, Doubt.BUDGET), EPOCH, -1L),
                yes("b", ROUND)))
        .isEqualTo(Verdict.COMMIT);
  }

  private static Verdict verdict(Outcome... before) {
    return Tally.upToWithdrawal(
        ROUND,
        Stream.concat(
                Stream.of(before),
                Stream.of(new Outcome("a", new Withdrew(ROUND, Doubt.SILENCE), EPOCH, -1L)))
            .toList());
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
        EPOCH,
        -1L);
  }

  @Test
  void isCompleteOnlyIfNothingComesBetweenItsVotesAndConfirmations() {
    List<Outcome> clean =
        List.of(yes("a", ROUND), yes("b", ROUND), confirmation("b"), confirmation("a"));
    assertThat(tally(clean).isComplete()).isTrue();
    for (int position = 0; position < clean.size(); position++) {
      assertThat(tally(clean.subList(0, position)).isComplete()).isFalse();
      List<Outcome> disturbed = new ArrayList<>(clean);
      disturbed.add(position, announcement("c"));
      assertThat(tally(disturbed))
          .extracting(Tally::verdict, Tally::isComplete)
          .containsExactly(Verdict.COMMIT, false);
    }
  }

  private static Tally tally(List<Outcome> outcomes) {
    Tally tally = new Tally(ROUND, List.of("a", "b"), List.of(EPOCH, EPOCH));
    outcomes.forEach(tally::take);
    return tally;
  }

  private static Outcome confirmation(String node) {
    return new Outcome(
        node, new Committed(ROUND.getSaga(), false, List.of(), null, List.of()), EPOCH, -1L);
  }

  private static Outcome down(String node) {
    return new Outcome(node, new WentDown(1L, "gone"), EPOCH, -1L);
  }
}
