package dev.lockstep.fleet;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.events.Codec;
import dev.lockstep.plan.Submissions;
import dev.lockstep.round.Rules;
import dev.lockstep.schemas.Cancel;
import dev.lockstep.schemas.Cancelled;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Declare;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Migrating;
import dev.lockstep.schemas.Migration;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.PromisesLapsed;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Source;
import dev.lockstep.schemas.Submit;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.StateStore;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Which sagas are promised, in a fleet of one node whose first saga has just been voted on. */
class PromisesTest {
  private static final long EPOCH = 0;
  private final FleetView fleet = new FleetView("fleet", StateStore.inMemory());
  private final Map<Source, Long> offsets = new EnumMap<>(Source.class);

  @BeforeEach
  void declare() {
    given(new Declare(List.of("a"), null));
    given(Announcements.of("a", 0, 0));
  }

  @Test
  void aSagaIsNotPromisedIfItComesAfterOneThatIsUnknown() {
    Stream.of("first", "second").forEach(id -> given(Submissions.plan(submit(id))));
    given(Submissions.plan(Submit.newBuilder(submit("third")).setAfter("unknown").build()));
    assertThat(vote()).containsExactly("second");
  }

  @Test
  void aMigrationIsNotPromisedIfTheOneBeforeWillMakeItLate() {
    Stream.of("1", "3", "2").forEach(this::migrate);
    assertThat(vote()).containsExactly("3");
  }

  @Test
  void aPromiseIsKeptThoughACancelHasComeThatIsNotInTheLogYet() {
    Stream.of("first", "second").forEach(id -> given(Submissions.plan(submit(id))));
    vote();
    given(new Cancel("second"));
    assertThat(Effects.due(fleet, 1))
        .containsExactly(Effects.own("", new Cancelled(number("second"))));
    given(new Outcome("a", new Committed(number("first"), false, List.of()), EPOCH));
    assertThat(fleet.activeSagas().stream().findFirst().orElse(null).round())
        .extracting(Round::getSaga, Round::getNumber, Round::getFrom)
        .containsExactly(number("second"), 1, 3L);
  }

  @Test
  void anotherFleetsRecordMakesPromisesLapse() {
    Stream.of("first", "second").forEach(id -> given(Submissions.plan(submit(id))));
    vote();
    offsets.merge(Source.OUTCOMES, 1L, Long::sum);
    assertThat(given(new Outcome("a", new Committed(number("first"), false, List.of()), EPOCH)))
        .hasAtLeastOneElementOfType(PromisesLapsed.class);
  }

  @Test
  void nothingIsPromisedWhileANodeWaitsToJoin() {
    Stream.of("first", "second", "third").forEach(id -> given(Submissions.plan(submit(id))));
    given(new Declare(List.of("b"), null));
    given(Announcements.of("b", 1, 0));
    vote();
    given(new Outcome("a", new Committed(number("first"), false, List.of()), EPOCH));
    assertThat(fleet.activeSagas().stream().findFirst().orElse(null).outline().getId())
        .isEqualTo("second");
    assertThat(vote()).isEmpty();
  }

  /** Returns the ids of the promised sagas. */
  private List<String> vote() {
    given(
        new Outcome(
            "a",
            new VotedYes(
                fleet.activeSagas().stream().findFirst().orElse(null).round(),
                1,
                CommitMode.LEASED,
                null,
                true,
                List.of(),
                false,
                true,
                true),
            EPOCH));
    return fleet.promised().stream()
        .map(saga -> fleet.saga(saga.longValue()).outline().getId())
        .toList();
  }

  private void migrate(String rank) {
    Migrating migrating = new Migrating(new Migration(rank, rank, rank, "sum"), null, false);
    given(Submissions.plan(Submit.newBuilder(submit(rank)).setMigrating(migrating).build()));
  }

  private long number(String id) {
    return fleet.saga(id).outline().getNumber();
  }

  private static Submit submit(String id) {
    return Codec.submit(id, "SELECT 1", Codec.defaultOptions());
  }

  private List<Object> given(Object input) {
    Source source = input instanceof Outcome ? Source.OUTCOMES : Source.INTENTS;
    long offset = offsets.merge(source, 1L, Long::sum) - 1;
    return FleetDecider.decide(
        fleet, new Entry("id", source, 0, offset, 1L, "", input, List.of(), "", Rules.VERSION));
  }
}
