package dev.lockstep.fleet;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.events.Codec;
import dev.lockstep.events.Failures;
import dev.lockstep.events.Limits;
import dev.lockstep.plan.Submissions;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Cancel;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.CommandSent;
import dev.lockstep.schemas.Debt;
import dev.lockstep.schemas.Declare;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.RollCall;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Source;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.Submit;
import dev.lockstep.schemas.VotedNo;
import dev.lockstep.schemas.WentDown;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Orders of outcomes that are too rare to wait for. */
class FleetDeciderTest {
  private final Book book = new Book("fleet", Shelf.inMemory());
  private long offset;

  @BeforeEach
  void declare() {
    given(new Declare(List.of("a"), null));
    given(announcement(offset, 0));
  }

  @Test
  void aDebtThatALateReportPaidComesBackWhenTheCleanupFails() {
    long saga = offset * Limits.STEPS;
    given(
        Submissions.plan(
            new Submit(
                "s", "CREATE DATABASE d", Codec.defaultOptions(), false, null, null, 0L, null)));
    given(new Cancel("s"));
    given(new Outcome("a", new Cleaned(saga, null, List.of())));
    assertThat(book.node("a").getDebts()).isEmpty();
    given(new Outcome("a", new Cleaned(saga, Failures.of(Cause.BLOCKED, "a", "busy"), List.of())));
    assertThat(book.node("a").getDebts()).extracting(Debt::getSaga).containsExactly(saga);
  }

  @Test
  void anOlderHoldersAnnouncementIsAnsweredWithARollCall() {
    assertThat(given(announcement(0, 7)))
        .singleElement()
        .matches(fact -> ((CommandSent) fact).getCommand().getOrder() instanceof RollCall);
    assertThat(book.node("a").getStanding()).isEqualTo(Standing.MEMBER);
  }

  @Test
  void aStrangerDoesNotEvictAMemberThatIsUp() {
    given(announcement(offset, 7));
    assertThat(book.node("a").getStanding()).isEqualTo(Standing.MEMBER);
    given(new Outcome("a", new WentDown(book.node("a").getAnnouncedAt(), "silent")));
    given(announcement(offset, 7));
    assertThat(book.node("a").getStanding()).isEqualTo(Standing.DIVERGED);
  }

  @Test
  void aNodeDeclaredDuringASagaThatAbortsBecomesAMember() {
    given(
        Submissions.plan(
            new Submit("s", "SELECT 1", Codec.defaultOptions(), false, null, null, 0L, null)));
    Round round = book.running().getRound();
    given(new Declare(List.of("b", "c"), null));
    given(new Outcome("b", announcement(offset, 0).getEvent()));
    given(new Outcome("a", new VotedNo(round, Failures.of(Cause.SCRIPT, "a", "no"))));
    given(new Outcome("a", new Cleaned(round.getSaga(), null, List.of())));
    assertThat(book.fleet().getNodes())
        .extracting(NodeState::getStanding)
        .hasSize(3)
        .containsOnly(Standing.MEMBER);
  }

  private static Outcome announcement(long seen, long version) {
    return new Outcome(
        "a", new Announced(seen, version, null, 1, "18", true, List.of(), "", List.of(), 0L, ""));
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
            ""));
  }
}
