package dev.lockstep.node;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Commit;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.Promise;
import dev.lockstep.schemas.Revoke;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.VotedYes;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A process that serves a fleet of one node, whose sagas each fill two offsets. */
class ShortcutTest {
  private static final long EPOCH = 0;
  private static final Round FIRST = new Round(1L, 1, 10L, 1L, "", 0);
  private static final Round SECOND = new Round(2L, 1, 12L, 1L, "", 0);

  private final Shortcut shortcut = new Shortcut();

  @BeforeEach
  void promiseTheSecond() {
    hear(new Promise(FIRST, new Prepare(SECOND, 2L)));
  }

  @Test
  void opensThePromisedRoundAndHoldsBackTheSagasOwnPrepare() {
    assertThat(finishFirst(11)).contains(new Prepare(SECOND, 2L));
    assertThat(hear(new Prepare(SECOND, 2L))).isEmpty();
  }

  @Test
  void waitsForTheSagaIfAnotherRecordHasComeBetween() {
    assertThat(finishFirst(12)).isEmpty();
  }

  @Test
  void aRevokedPromiseDoesNotFitALaterRoundByChance() {
    hear(new Revoke());
    assertThat(finishFirst(11)).isEmpty();
  }

  private Optional<Object> finishFirst(long confirmedAt) {
    hear(new Prepare(FIRST, 1L));
    VotedYes yes =
        new VotedYes(FIRST, 1, CommitMode.LEASED, null, true, List.of(), false, false, false);
    shortcut.mark(yes);
    assertThat(shortcut.appended(new Outcome("a", yes, EPOCH), 10).map(Command::getOrder))
        .containsInstanceOf(Commit.class);
    return shortcut
        .appended(new Outcome("a", new Committed(1L, false, List.of()), EPOCH), confirmedAt)
        .map(Command::getOrder);
  }

  private Optional<Object> hear(Object order) {
    return shortcut
        .hear(new Command(List.of("a"), List.of(), order, null, List.of()), true)
        .map(Command::getOrder);
  }
}
