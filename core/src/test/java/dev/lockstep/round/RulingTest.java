package dev.lockstep.round;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Doubt;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.Promise;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Withdrew;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class RulingTest {
  private static final Round BEFORE = new Round(6L, 1, 36L, 1L, "before", 0, false);
  private static final Round ROUND =
      new Round(7L, 1, 40L, 1L, "uid", Rounds.checksum(List.of("a", "b")), false);

  @Test
  void aSuccessorWaitsForTheOtherMembersButNotForEver() {
    List<Outcome> own = List.of(withdrawal("b", ROUND));
    assertThat(Ruling.forSuccessor(ROUND, own, () -> true, true)).isEqualTo(Ruling.WAIT);
    assertThat(Ruling.forSuccessor(ROUND, own, () -> true, false)).isEqualTo(Ruling.RELEASE);
    assertThat(
            Ruling.forSuccessor(
                ROUND, List.of(withdrawal("b", ROUND), withdrawal("a", ROUND)), () -> true, true))
        .isEqualTo(Ruling.RELEASE);
  }

  @Test
  void aVoterWhoseYesTheLogHasLostGetsNoVerdict() {
    assertThat(Ruling.forVoter(ROUND, "b", List.of(withdrawal("b", ROUND))))
        .isEqualTo(Ruling.STRANDED);
  }

  @Test
  void aPromiseHasOpenedItsRoundOnlyInALogThatGotSoFar() {
    Command promise =
        Command.newBuilder()
            .setNodes(List.of())
            .setOrder(new Promise(BEFORE, new Prepare(ROUND, 2L)))
            .build();
    assertThat(
            Rounds.begins(
                promise,
                ROUND,
                () ->
                    Optional.of(
                        new Outcome(
                            "a", new Committed(6L, false, List.of(), null, List.of()), 1L, -1L))))
        .isTrue();
    assertThat(Rounds.begins(promise, ROUND, () -> Optional.of(withdrawal("a", BEFORE)))).isFalse();
  }

  private static Outcome withdrawal(String node, Round round) {
    return new Outcome(node, new Withdrew(round, Doubt.SUCCESSION), Epochs.NONE, -1L);
  }
}
