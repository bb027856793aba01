package dev.lockstep.history;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.lockstep.membership.LedgerReading;
import dev.lockstep.reason.Code;
import dev.lockstep.reason.Why;
import dev.lockstep.round.Epochs;
import dev.lockstep.round.Rules;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Cancel;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.LedgerRow;
import dev.lockstep.schemas.NodeArrived;
import dev.lockstep.schemas.NodeDeclared;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Source;
import dev.lockstep.schemas.StrandedVote;
import dev.lockstep.state.Facts;
import dev.lockstep.state.FleetView;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** The fleet is at version 2, which the saga s2 has made. */
class LedgerFitTest {
  private static final StrandedVote VOTE =
      new StrandedVote("id", new Round(9L, 1, 0L, 1L, "", 0, false));

  static Stream<Arguments> ledgers() {
    return Stream.of(
        arguments(at(2, "s2"), null, false),
        arguments(at(1, "s1"), null, false),
        arguments(at(0, ""), null, false),
        arguments(at(2, ""), null, false),
        arguments(at(2, "another"), Code.LEDGER_DIFFERS, false),
        arguments(at(1, "s2"), Code.LEDGER_DIFFERS, false),
        arguments(at(2, "s2").setGap(1), Code.LEDGER_HAS_A_GAP, false),
        arguments(at(3, "s3"), Code.LEDGER_AHEAD, true),
        arguments(
            at(3, "s3").setLedgerFleet("other").setForeign("another fleet's"), Code.QUOTED, false),
        arguments(at(2, "s2").setRevision(1), Code.LEDGER_HAS_MORE_MIGRATIONS, true),
        arguments(at(2, "s2").setStranded(List.of(VOTE)), Code.VOTE_STRANDED, true),
        arguments(at(0, "").setInherited(2), Code.COPY_OF_ANOTHER_NODE, false),
        arguments(at(0, "").setInherited(3), Code.LEDGER_AHEAD, true),
        arguments(
            at(0, "").setContents(List.of("table public.t")), Code.SCHEMA_WITHOUT_LEDGER, false),
        arguments(at(0, "").setContents(List.of("table local.t")), null, false));
  }

  @ParameterizedTest
  @MethodSource("ledgers")
  void aLedgerFitsIfItIsABeginningOfTheHistory(
      Announced.Builder ledger, Code objection, boolean stopsTheFleet) {
    FleetView fleet =
        new LedgerReading("fleet", "id", 1, "", List.of("local.*"))
            .read(
                List.of(
                    new LedgerRow(1L, "s1", 1L, null, false, null),
                    new LedgerRow(2L, "s2", 1L, null, false, null)),
                List.of(),
                List.of(new Outcome("a", at(2, "s2").build(), Epochs.NONE, -1L)),
                java.util.Set.of(),
                java.util.Map.of())
            .fleet();
    Facts.apply(
        fleet,
        Entry.newBuilder()
            .setFleetId("id")
            .setSource(Source.OUTCOMES)
            .setPartition(0)
            .setOffset(1L)
            .setTime(1L)
            .setInput(new Cancel(""))
            .setFacts(List.of(new NodeDeclared("b"), new NodeArrived("b", 1L, ledger.build())))
            .setRules(Rules.VERSION)
            .build());
    Why why = LedgerFit.objection(fleet, fleet.node("b"));
    assertThat(
            Stream.of(Code.values())
                .filter(code -> why != null && why.is(code))
                .findFirst()
                .orElse(null))
        .isEqualTo(objection);
    assertThat(LedgerFit.logIsBehind(fleet).isPresent()).isEqualTo(stopsTheFleet);
  }

  private static Announced.Builder at(long version, String saga) {
    return Announced.newBuilder()
        .setSeen(0)
        .setVersion(version)
        .setLastSaga(saga)
        .setLedgerFleet("id")
        .setServer(1)
        .setPostgres("18")
        .setTwoPhase(true);
  }
}
