package dev.lockstep.fleet;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.input.Limits;
import dev.lockstep.input.Problem;
import dev.lockstep.reason.Failures;
import dev.lockstep.round.Rules;
import dev.lockstep.schemas.AlterTenant;
import dev.lockstep.schemas.Cancel;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.ChangeTenant;
import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.CommandSent;
import dev.lockstep.schemas.CommitDecided;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Debt;
import dev.lockstep.schemas.DebtPaid;
import dev.lockstep.schemas.Declare;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.NodeDeclared;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.PartsMoved;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.RollCall;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.RoundDisturbed;
import dev.lockstep.schemas.RulesChanged;
import dev.lockstep.schemas.SagaEnded;
import dev.lockstep.schemas.SagaQueued;
import dev.lockstep.schemas.SagaRecovered;
import dev.lockstep.schemas.Scope;
import dev.lockstep.schemas.Source;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.Submit;
import dev.lockstep.schemas.TenantAction;
import dev.lockstep.schemas.TenantChanged;
import dev.lockstep.schemas.VotedNo;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.state.Facts;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.MemoryStore;
import dev.lockstep.state.NodeView;
import dev.lockstep.submission.Submissions;
import dev.lockstep.submission.SubmitOptions;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Orders of outcomes that are too rare to wait for. */
class FleetDeciderTest {
  /** That of node a. */
  private static final long EPOCH = 1;

  private final FleetView fleet = new FleetView("fleet", new MemoryStore());
  private long offset;

  @BeforeEach
  void declare() {
    given(new Declare(List.of("a"), null, null, null));
    given(Announcements.of("a", offset, 0));
  }

  @Test
  void aDebtThatALateReportPaidComesBackWhenTheCleanupFails() {
    long saga = offset * Limits.STEPS;
    given(
        Submissions.plan(
            Submit.newBuilder()
                .setId("s")
                .setSql("CREATE DATABASE d")
                .setOptions(SubmitOptions.defaults().build())
                .build()));
    given(new Cancel("s"));
    given(new Outcome("a", new Cleaned(saga, null, List.of(), null), EPOCH, -1L));
    assertThat(fleet.node("a").debts()).isEmpty();
    given(
        new Outcome(
            "a",
            new Cleaned(saga, Failures.of(Cause.BLOCKED, "a", "busy"), List.of(), null),
            EPOCH,
            -1L));
    assertThat(fleet.node("a").debts()).extracting(Debt::getSaga).containsExactly(saga);
  }

  @Test
  void anOlderHoldersAnnouncementIsAnsweredWithARollCall() {
    assertThat(given(Announcements.of("a", 0, 7)))
        .singleElement()
        .matches(fact -> ((CommandSent) fact).getCommand().getOrder() instanceof RollCall);
    assertThat(fleet.node("a").standing()).isEqualTo(Standing.MEMBER);
  }

  @Test
  void aReportFromAnotherEpochCountsForNothing() {
    given(
        Submissions.plan(SubmitOptions.submit("s", "SELECT 1", SubmitOptions.defaults().build())));
    VotedYes yes =
        VotedYes.newBuilder()
            .setRound(fleet.slotHolder().orElseThrow().round())
            .setMembers(1)
            .setMode(CommitMode.LEASED)
            .setBlocking(true)
            .build();
    assertThat(given(new Outcome("a", yes, EPOCH + 1, -1L))).containsExactly(new RoundDisturbed());
    given(new Outcome("a", yes, EPOCH, -1L));
    Committed committed =
        new Committed(yes.getRound().getSaga(), false, List.of(), null, List.of());
    assertThat(given(new Outcome("a", committed, EPOCH + 1, -1L))).isEmpty();
    given(new Outcome("a", committed, EPOCH, -1L));
    assertThat(fleet.saga("s").phase()).isEqualTo(Phase.COMMITTED);
  }

  @Test
  void aFleetThatNewerRulesHaveRunIsNotDecided() {
    Facts.apply(
        fleet,
        Entry.newBuilder()
            .setFleetId("id")
            .setSource(Source.INTENTS)
            .setPartition(0)
            .setOffset(offset++)
            .setTime(1L)
            .setInput(new Cancel("s"))
            .setFacts(List.of(new RulesChanged(Rules.VERSION + 1)))
            .setRules(Rules.VERSION + 1)
            .build());
    assertThatThrownBy(() -> given(new Cancel("s")))
        .isInstanceOf(Problem.class)
        .hasMessageContaining("upgrade this server");
  }

  @Test
  void aNodeDeclaredDuringASagaThatAbortsBecomesAMember() {
    given(
        Submissions.plan(
            Submit.newBuilder()
                .setId("s")
                .setSql("SELECT 1")
                .setOptions(SubmitOptions.defaults().build())
                .build()));
    Round round = fleet.slotHolder().orElseThrow().round();
    given(new Declare(List.of("b", "c"), null, null, null));
    given(Announcements.of("b", offset, 0));
    given(new Outcome("a", new VotedNo(round, Failures.of(Cause.SCRIPT, "a", "no")), EPOCH, -1L));
    given(new Outcome("a", new Cleaned(round.getSaga(), null, List.of(), null), EPOCH, -1L));
    assertThat(fleet.nodes())
        .extracting(NodeView::standing)
        .hasSize(3)
        .containsOnly(Standing.MEMBER);
  }

  @Test
  void aFleetWhoseLedgersShowTenantsRunsNothingUntilItKnowsTheirPattern() {
    Planned script =
        Submissions.plan(SubmitOptions.submit("s", "SELECT 1", SubmitOptions.defaults().build()));
    Outline recovered =
        Outline.newBuilder()
            .setNumber(-3)
            .setId("old")
            .setScriptDigest("")
            .setPlanDigest("")
            .setOptions(SubmitOptions.defaults().build())
            .setScope(Scope.DATABASE)
            .setMixedAt(0)
            .setStages(false)
            .setSweeps(false)
            .setReindexes(false)
            .setPerTenant(true)
            .build();
    Facts.apply(
        fleet,
        Entry.newBuilder()
            .setFleetId("id")
            .setSource(Source.INTENTS)
            .setPartition(0)
            .setOffset(offset++)
            .setTime(1L)
            .setInput(new Cancel(""))
            .setFacts(List.of(new SagaRecovered(recovered, 1L, 1L)))
            .setRules(Rules.VERSION)
            .build());
    assertThat(given(script))
        .anyMatch(
            fact -> fact instanceof Refusal refusal && refusal.getMessage().contains("--tenants"));
    given(new Declare(List.of(), null, "t_*", null));
    assertThat(fleet.tenancy().getSince()).as("a schema that matches now is no founder").isOne();
  }

  @Test
  void aRequestAboutATenantWaitsForTheOneBeforeAndIsRepeatedToANewWorker() {
    given(new Declare(List.of(), null, "t_*", null));
    assertThat(
            tenantsOrdered(
                given(new AlterTenant("a", "t_1", TenantAction.ADD, false, null, false))))
        .containsExactly("t_1");
    assertThat(
            tenantsOrdered(
                given(new AlterTenant("a", "t_2", TenantAction.ADD, false, null, false))))
        .isEmpty();
    assertThat(tenantsOrdered(given(Announcements.of("a", offset, 0)))).containsExactly("t_1");
    TenantChanged done =
        new TenantChanged(fleet.tenantRequests().get(0).getCall(), null, 0L, false);
    assertThat(tenantsOrdered(given(new Outcome("a", done, EPOCH, -1L))))
        .as("the old worker's word")
        .isEmpty();
    assertThat(tenantsOrdered(given(new Outcome("a", done, fleet.node("a").epoch(), -1L))))
        .containsExactly("t_2");
  }

  private static List<String> tenantsOrdered(List<Object> facts) {
    return facts.stream()
        .flatMap(
            fact ->
                fact instanceof CommandSent sent
                        && sent.getCommand().getOrder() instanceof ChangeTenant order
                    ? Stream.of(order.getRequest().getName())
                    : Stream.empty())
        .toList();
  }

  private List<Object> given(Object input) {
    return FleetDecider.decide(
        fleet,
        Entry.newBuilder()
            .setFleetId("id")
            .setSource(input instanceof Outcome ? Source.OUTCOMES : Source.INTENTS)
            .setPartition(0)
            .setOffset(offset++)
            .setTime(1L)
            .setInput(input)
            .setFacts(List.of())
            .setRules(Rules.VERSION)
            .build());
  }

  @Test
  void aFactThatDoesNotFollowFromTheStateIsNotApplied() {
    given(
        Submissions.plan(SubmitOptions.submit("s", "SELECT 1", SubmitOptions.defaults().build())));
    long saga = fleet.saga("s").number();
    for (Object fact :
        List.of(
            new CommitDecided(saga, 1L),
            new SagaEnded(saga, Phase.COMMITTED),
            new SagaQueued(saga),
            new PartsMoved(saga, List.of("a"), Progress.COMMITTED),
            new NodeDeclared("a"),
            new DebtPaid("a", saga))) {
      Entry entry =
          Entry.newBuilder()
              .setFleetId("id")
              .setSource(Source.INTENTS)
              .setPartition(0)
              .setOffset(offset)
              .setTime(1L)
              .setInput(new Cancel("s"))
              .setFacts(List.of(fact))
              .setRules(Rules.VERSION)
              .build();
      assertThatThrownBy(() -> Facts.apply(fleet, entry)).hasMessageContaining("does not follow");
    }
  }
}
