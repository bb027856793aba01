package dev.lockstep.fleet;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.events.Codec;
import dev.lockstep.events.Failures;
import dev.lockstep.events.Limits;
import dev.lockstep.events.Problem;
import dev.lockstep.events.Rules;
import dev.lockstep.plan.Submissions;
import dev.lockstep.schemas.Cancel;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.CommandSent;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Debt;
import dev.lockstep.schemas.Declare;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.RollCall;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Source;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.Submit;
import dev.lockstep.schemas.VotedNo;
import dev.lockstep.schemas.VotedYes;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Orders of outcomes that are too rare to wait for. */
class FleetDeciderTest {
  /** That of node a. */
  private static final long EPOCH = 1;

  private final Book book = new Book("fleet", Shelf.inMemory());
  private long offset;

  @BeforeEach
  void declare() {
    given(new Declare(List.of("a"), null));
    given(Announcements.of("a", offset, 0));
  }

  @Test
  void aDebtThatALateReportPaidComesBackWhenTheCleanupFails() {
    long saga = offset * Limits.STEPS;
    given(
        Submissions.plan(
            new Submit(
                "s", "CREATE DATABASE d", Codec.defaultOptions(), false, null, null, 0L, null)));
    given(new Cancel("s"));
    given(new Outcome("a", new Cleaned(saga, null, List.of()), EPOCH));
    assertThat(book.node("a").getDebts()).isEmpty();
    given(
        new Outcome(
            "a", new Cleaned(saga, Failures.of(Cause.BLOCKED, "a", "busy"), List.of()), EPOCH));
    assertThat(book.node("a").getDebts()).extracting(Debt::getSaga).containsExactly(saga);
  }

  @Test
  void anOlderHoldersAnnouncementIsAnsweredWithARollCall() {
    assertThat(given(Announcements.of("a", 0, 7)))
        .singleElement()
        .matches(fact -> ((CommandSent) fact).getCommand().getOrder() instanceof RollCall);
    assertThat(book.node("a").getStanding()).isEqualTo(Standing.MEMBER);
  }

  @Test
  void aReportFromAnotherEpochCountsForNothing() {
    given(Submissions.plan(Codec.submit("s", "SELECT 1", Codec.defaultOptions())));
    VotedYes yes =
        new VotedYes(
            book.running().getRound(),
            1,
            CommitMode.LEASED,
            null,
            true,
            List.of(),
            false,
            false,
            false);
    assertThat(given(new Outcome("a", yes, EPOCH + 1))).isEmpty();
    given(new Outcome("a", yes, EPOCH));
    Committed committed = new Committed(yes.getRound().getSaga(), false, List.of());
    assertThat(given(new Outcome("a", committed, EPOCH + 1))).isEmpty();
    given(new Outcome("a", committed, EPOCH));
    assertThat(book.saga("s").getPhase()).isEqualTo(Phase.COMMITTED);
  }

  @Test
  void aFleetThatNewerRulesHaveRunIsNotDecided() {
    book.fleet().setRules(Rules.VERSION + 1);
    assertThatThrownBy(() -> given(new Cancel("s")))
        .isInstanceOf(Problem.class)
        .hasMessageContaining("upgrade this server");
  }

  @Test
  void aNodeDeclaredDuringASagaThatAbortsBecomesAMember() {
    given(
        Submissions.plan(
            new Submit("s", "SELECT 1", Codec.defaultOptions(), false, null, null, 0L, null)));
    Round round = book.running().getRound();
    given(new Declare(List.of("b", "c"), null));
    given(Announcements.of("b", offset, 0));
    given(new Outcome("a", new VotedNo(round, Failures.of(Cause.SCRIPT, "a", "no")), EPOCH));
    given(new Outcome("a", new Cleaned(round.getSaga(), null, List.of()), EPOCH));
    assertThat(book.fleet().getNodes())
        .extracting(NodeState::getStanding)
        .hasSize(3)
        .containsOnly(Standing.MEMBER);
  }

  private List<Object> given(Object input) {
    return FleetDecider.decide(
        book,
        new Entry(
            "id",
            input instanceof Outcome ? Source.OUTCOMES : Source.INTENTS,
            0,
            offset++,
            1L,
            "",
            input,
            List.of(),
            "",
            Rules.VERSION));
  }
}
