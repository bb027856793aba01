package dev.lockstep.node;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.round.Rounds;
import dev.lockstep.round.Verdict;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Commit;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.QueuedRound;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.VotedYes;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The rounds of a fleet of two, whose nodes have the epochs 1 and 2. */
class LogFollowerTest implements LogFollower.Nodes {
  private static final Round FIRST = new Round(1L, 1, 10L, 5L, "first", 0, false);
  private static final Round SECOND = new Round(2L, 1, 0L, 5L, "second", 0, false);

  private final LogFollower follower = new LogFollower(10, this);
  private final List<String> handed = new ArrayList<>();

  @Override
  public void obey(Command command) {
    handed.add(
        command.getOrder() instanceof Prepare prepare
            ? "prepare from " + prepare.getRound().getFrom()
            : command.getOrder().getClass().getSimpleName());
  }

  @Override
  public void learn(Command prepare, Round round, Verdict verdict) {
    handed.add(verdict + " " + round.getSaga());
  }

  @Test
  void beginsAQueuedRoundAfterTheLastConfirmationAndHoldsBackTheSagasOwnCommands() {
    hear(new Prepare(FIRST, 1L));
    readWholeRound(100);
    hear(new Commit(FIRST, 1L));
    hear(new QueuedRound(FIRST, new Prepare(SECOND, 2L)));
    hear(new Prepare(Rounds.at(17, SECOND), 2L));
    assertThat(handed).containsExactly("prepare from 10", "COMMIT 1", "prepare from 17");
  }

  @Test
  void countsOutcomesThatCameBeforeThePrepare() {
    readWholeRound(100);
    hear(new Prepare(FIRST, 1L));
    assertThat(handed).containsExactly("prepare from 10", "COMMIT 1");
  }

  @Test
  void leavesARoundToTheSagaIfItHasNotKeptAllOfIt() {
    readWholeRound(3 << 20);
    hear(new Prepare(FIRST, 1L));
    hear(new QueuedRound(FIRST, new Prepare(SECOND, 2L)));
    hear(new Commit(FIRST, 1L));
    assertThat(handed).containsExactly("prepare from 10", "Commit");
  }

  @Test
  void aRoundThatIsOpenedAnewDoesNotLeadToWhatWasQueuedEarlier() {
    Round earlier = Round.newBuilder(FIRST).setOpenedAt(4).build();
    hear(new QueuedRound(earlier, new Prepare(SECOND, 2L)));
    hear(new Prepare(FIRST, 1L));
    readWholeRound(100);
    assertThat(handed).containsExactly("prepare from 10", "COMMIT 1");
  }

  /** The gaps are other fleets' records. */
  private void readWholeRound(int bytes) {
    VotedYes yes =
        VotedYes.newBuilder()
            .setRound(FIRST)
            .setMembers(2)
            .setMode(CommitMode.LEASED)
            .setBlocking(true)
            .build();
    Committed committed = new Committed(1L, false, List.of(), null, List.of());
    follower.read(new Outcome("a", yes, 1L, -1L), 10, bytes);
    follower.read(new Outcome("b", yes, 2L, -1L), 12, bytes);
    follower.read(new Outcome("b", committed, 2L, -1L), 13, bytes);
    follower.read(new Outcome("a", committed, 1L, -1L), 16, bytes);
  }

  private void hear(Object order) {
    follower.hear(
        Command.newBuilder()
            .setNodes(List.of("a", "b"))
            .setOrder(order)
            .setEpochs(List.of(1L, 2L))
            .build());
  }
}
