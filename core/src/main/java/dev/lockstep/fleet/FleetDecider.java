package dev.lockstep.fleet;

import dev.lockstep.history.MarkDelivery;
import dev.lockstep.history.Migrations;
import dev.lockstep.history.Undoing;
import dev.lockstep.log.Cases;
import dev.lockstep.membership.Discoveries;
import dev.lockstep.membership.NodeRequests;
import dev.lockstep.membership.TenantRequests;
import dev.lockstep.schemas.AlterNode;
import dev.lockstep.schemas.AlterTenant;
import dev.lockstep.schemas.Approve;
import dev.lockstep.schemas.ApproveIf;
import dev.lockstep.schemas.ApproveWave;
import dev.lockstep.schemas.Cancel;
import dev.lockstep.schemas.Declare;
import dev.lockstep.schemas.Discovered;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Mark;
import dev.lockstep.schemas.Migrating;
import dev.lockstep.schemas.MigrationStatus;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.RestoreNoted;
import dev.lockstep.schemas.Restored;
import dev.lockstep.schemas.Source;
import dev.lockstep.schemas.SteerBackfill;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * {@code (state, input) -> facts} for a fleet: it hands the input on, and then does whatever has
 * become possible.
 */
public final class FleetDecider {
  private final Decision decision;
  private final long offset;

  private FleetDecider(Decision decision, long offset) {
    this.decision = decision;
    this.offset = offset;
  }

  /** Whether the fleet has seen this input already. */
  public static boolean hasRead(FleetView fleet, Source source, long offset) {
    return fleet.exists()
        && offset < (source == Source.INTENTS ? fleet.intentsRead() : fleet.outcomesRead());
  }

  /**
   * Returns the facts that the entry's input causes, and leaves the fleet as those facts make it.
   */
  public static List<Object> decide(FleetView fleet, Entry entry) {
    Decision decision = new Decision(fleet, entry);
    Tenancy before = fleet.tenancy();
    Cases.dispatch(entry.getInput(), new FleetDecider(decision, entry.getOffset()));

    if (entry.getInput() instanceof Outcome outcome
        && new OneReportOfMany(decision).settles(outcome)) {
      List<Object> facts = decision.conclude();
      assert nothingWasMissed(fleet, entry, facts);
      return facts;
    }
    advance(decision, before);
    return decision.conclude();
  }

  /**
   * Runs only with assertions on, as in the simulator. An alarm that comes in vain does no harm.
   */
  private static boolean nothingWasMissed(FleetView fleet, Entry entry, List<Object> facts) {
    Decision look = new Decision(fleet, entry);
    advance(look, fleet.tenancy());
    if (!look.facts().isEmpty() || look.needsEarlierAlarm()) {
      throw new IllegalStateException(
          "a look after "
              + facts
              + " would have led to "
              + look.conclude().stream()
                  .map(fact -> fact.getClass().getSimpleName() + fact)
                  .toList());
    }
    return true;
  }

  /** Does whatever has become possible. */
  private static void advance(Decision decision, @Nullable Tenancy before) {
    new SagaQueue(decision).advance();
    MarkDelivery.send(decision);
    new TenantRequests(decision).advance(before);
  }

  void on(Planned input) {
    Migrating migrating = input.getSubmit().getMigrating();
    Optional<Planned> attempt =
        migrating == null
            ? Optional.of(input)
            : migrating.getUndo()
                ? new Undoing(decision).attempt(input)
                : new Migrations(decision).attempt(input);
    attempt.ifPresent(planned -> new Admission(decision).submit(planned, offset));
  }

  void on(Mark input) {
    if (input.getStatus() == MigrationStatus.FAILED) {
      new Migrations(decision).abandon(input.getMigrations());
    } else {
      new Migrations(decision).mark(input);
    }
  }

  void on(Approve input) {
    new SagaRequests(decision).approve(input.getId());
  }

  void on(ApproveIf input) {
    new SagaRequests(decision).approveIf(input.getId(), input.getState());
  }

  void on(ApproveWave input) {
    new SagaRequests(decision).approveWave(input.getId(), input.getTo());
  }

  void on(Discovered input) {
    new Discoveries(decision).take(input);
  }

  void on(Cancel input) {
    new SagaRequests(decision).cancel(input.getId());
  }

  void on(SteerBackfill input) {
    new SagaRequests(decision).steer(input.getId(), input.getPause());
  }

  void on(Declare input) {
    if (new TenantRequests(decision).declare(input.getTenants())) {
      new NodeRequests(decision).declare(input);
    }
  }

  void on(AlterNode input) {
    new NodeRequests(decision).alter(input);
  }

  void on(AlterTenant input) {
    new TenantRequests(decision).accept(input);
  }

  void on(Restored input) {
    decision.record(new RestoreNoted());
  }

  void on(Outcome input) {
    new OutcomeRouter(decision, input, offset).route();
  }

  void on(Refusal input) {
    decision.record(input);
  }
}
