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
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.RollCall;
import dev.lockstep.schemas.Source;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.Submit;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Orders of outcomes that are too rare to wait for. */
class FleetDeciderTest {
  private final Book book = new Book("fleet", Shelf.inMemory());
  private long offset;

  @BeforeEach
  void declare() {
    given(new Declare(List.of("a")));
    given(announcement(offset, 0));
  }

  @Test
  void aDebtThatALateReportPaidComesBackWhenTheCleanupFails() {
    long saga = offset * Limits.STEPS;
    given(
        Submissions.plan(
            new Submit("s", "CREATE DATABASE d", Codec.defaultOptions(), false, null, null)));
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

  private static Outcome announcement(long seen, long version) {
    return new Outcome("a", new Announced(seen, version, null, 1, "18", true, List.of()));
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
            List.of()));
  }
}
