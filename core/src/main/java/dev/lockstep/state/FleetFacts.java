package dev.lockstep.state;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.round.Epochs;
import dev.lockstep.schemas.AlarmSet;
import dev.lockstep.schemas.AlterTenant;
import dev.lockstep.schemas.AncestorFound;
import dev.lockstep.schemas.CommandSent;
import dev.lockstep.schemas.FleetCreated;
import dev.lockstep.schemas.FleetState;
import dev.lockstep.schemas.IgnoreSet;
import dev.lockstep.schemas.IntakeNoted;
import dev.lockstep.schemas.Migration;
import dev.lockstep.schemas.MigrationState;
import dev.lockstep.schemas.MigrationStatus;
import dev.lockstep.schemas.MigrationsMarked;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.RequestRepeated;
import dev.lockstep.schemas.RestoreNoted;
import dev.lockstep.schemas.RevisionRaised;
import dev.lockstep.schemas.RulesChanged;
import dev.lockstep.schemas.SecondApproverSet;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.schemas.TenancySet;
import dev.lockstep.schemas.TenantRequest;
import dev.lockstep.schemas.TenantRequestEnded;
import dev.lockstep.schemas.TenantRequestNoted;
import java.util.ArrayList;
import java.util.List;
import org.apache.avro.specific.SpecificRecord;

/**
 * Applies the facts about a fleet as a whole. Each subclass adds those of one subject, and the last
 * has them all.
 */
abstract class FleetFacts implements FactHandler {
  final FleetRecords records;
  final long time;

  FleetFacts(FleetRecords records, long time) {
    this.records = records;
    this.time = time;
  }

  @Override
  public void on(Refusal fact) {}

  @Override
  public void on(RequestRepeated fact) {}

  @Override
  public void on(CommandSent fact) {}

  @Override
  public void on(FleetCreated fact) {
    require(!records.exists(), fact);
    records.create(
        new FleetState(
            fact.getId(),
            fact.getPartition(),
            0L,
            new ArrayList<>(),
            FleetRecords.NO_SAGA,
            FleetRecords.NO_SAGA,
            FleetRecords.NO_SAGA,
            0,
            0L,
            0L,
            0L,
            0L,
            List.of(),
            null,
            new ArrayList<>(),
            null,
            new ArrayList<>(),
            1,
            0L,
            0L,
            new ArrayList<>(),
            new ArrayList<>(),
            new ArrayList<>(),
            false,
            new ArrayList<>(),
            null,
            new ArrayList<>(),
            null,
            new ArrayList<>(),
            false,
            false));
  }

  @Override
  public void on(RulesChanged fact) {
    require(fact.getRules() > fleet().getRules(), fact);
    fleet().setRules(fact.getRules());
  }

  @Override
  public void on(RevisionRaised fact) {
    require(fact.getRevision() > fleet().getRevision(), fact);
    fleet().setRevision(fact.getRevision());
  }

  @Override
  public void on(AncestorFound fact) {
    fleet().getAncestors().add(fact.getFleetId());
  }

  @Override
  public void on(AlarmSet fact) {
    fleet().setAlarm(fact.getAt());
  }

  @Override
  public void on(MigrationsMarked fact) {
    fact.getMigrations()
        .forEach(
            migration ->
                note(
                    new MigrationState(
                        migration, fact.getStatus(), "", time, fact.getRevision(), false, "")));
    if (fact.getStatus() != MigrationStatus.APPLIED
        && fact.getMigrations().stream().anyMatch(TenantMigrations::has)) {
      fleet().setTenancy(tenancy().setPartial(true).build());
    }
  }

  @Override
  public void on(TenancySet fact) {
    fleet().setTenancy(fact.getTenancy());
  }

  @Override
  public void on(TenantRequestNoted fact) {
    TenantRequest noted = fact.getRequest();
    List<TenantRequest> requests = fleet().getTenantRequests();
    if (noted.getSentTo() == Epochs.NONE) {
      requests.add(noted);
    } else {
      requests.replaceAll(
          each -> isRequest(each, noted.getCall(), noted.getRequest()) ? noted : each);
    }
  }

  @Override
  public void on(TenantRequestEnded fact) {
    require(
        fleet()
            .getTenantRequests()
            .removeIf(each -> isRequest(each, fact.getCall(), fact.getRequest())),
        fact);
  }

  private static boolean isRequest(TenantRequest each, long call, AlterTenant request) {
    return each.getCall() == call && each.getRequest().getNode().equals(request.getNode());
  }

  /**
   * A history that is recovered can show that there are tenants before anyone has given their
   * pattern.
   */
  Tenancy.Builder tenancy() {
    return fleet().getTenancy() == null
        ? Tenancy.newBuilder().setPattern("")
        : Tenancy.newBuilder(fleet().getTenancy());
  }

  @Override
  public void on(IgnoreSet fact) {
    fleet().setIgnore(fact.getPatterns());
  }

  @Override
  public void on(SecondApproverSet fact) {
    fleet().setSecondApprover(fact.getRequired());
  }

  @Override
  public void on(RestoreNoted fact) {
    fleet().setRestored(true);
  }

  @Override
  public void on(IntakeNoted fact) {
    fleet().setIntake(fact.getIntake());
  }

  FleetState fleet() {
    return records.fleet();
  }

  /**
   * A fact that does not follow from the state is a fault of a decider's, and must not be stored.
   */
  static void require(boolean follows, SpecificRecord fact) {
    if (!follows) {
      throw new IllegalStateException(
          "the fact " + fact.getSchema().getName() + " does not follow from the fleet's state");
    }
  }

  /** One that was urgent, or marked by hand, may lie ahead of others that are still to run. */
  void note(MigrationState state) {
    records.note(state);
    raiseHighest(state);
  }

  /**
   * An attempt to undo a migration has been accepted or has ended. A ledger may know the attempt
   * and not the migration.
   */
  void noteUndo(Outline attempt, boolean committed, long at) {
    Migration migration = requireNonNull(attempt.getMigrating()).getMigration();
    MigrationState before =
        requireNonNullElse(
            records.migration(migration.getKey()),
            new MigrationState(migration, MigrationStatus.MARKED, "", at, 0L, false, ""));
    if (!committed) {
      records.note(MigrationState.newBuilder(before).setUndo(attempt.getId()).build());
      return;
    }
    records.note(
        new MigrationState(
            before.getMigration(),
            MigrationStatus.UNDONE,
            attempt.getId(),
            at,
            0L,
            false,
            attempt.getId()));
    fleet().setMigrated(null);
    fleet().setTenantsMigrated(null);
    records.migrations().forEach(this::raiseHighest);
  }

  private void raiseHighest(MigrationState state) {
    boolean ofTenants = TenantMigrations.has(state.getMigration());
    Migration highest = ofTenants ? fleet().getTenantsMigrated() : fleet().getMigrated();
    if (Facts.isApplied(state)
        && state.getStatus() != MigrationStatus.MARKED
        && !state.getUrgent()
        && !state.getMigration().getRank().isEmpty()
        && (highest == null || highest.getRank().compareTo(state.getMigration().getRank()) < 0)) {
      if (ofTenants) {
        fleet().setTenantsMigrated(state.getMigration());
      } else {
        fleet().setMigrated(state.getMigration());
      }
    }
  }
}
