package dev.lockstep.node;

import static java.util.Objects.requireNonNull;

import dev.lockstep.plan.Plans;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Lane;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Overlap;
import dev.lockstep.schemas.Purpose;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Work;
import dev.lockstep.scope.Faults;
import dev.lockstep.scope.Waves;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** One node's share of a saga, resolved into where it runs and what it writes to the ledger. */
public record Job(long saga, long version, Work work, Place place, Row row, Overlap overlap) {
  /** Where the script runs. */
  public enum Place {
    /** Another node runs it on this one's instance, or it is only for new tenants. */
    NOWHERE,
    DATABASE,
    EACH_TENANT
  }

  /** What its transaction does to the ledger. */
  public enum Row {
    /** Writes the version's row, in the place of any trial's. */
    VERSION,
    /** Writes the row of a trial, which makes no version. */
    TRIAL,
    /** Deletes the row of a trial. */
    NO_TRIAL
  }

  /** As a command orders it of a node. */
  static Job ordered(String node, Command command, long saga, long version) {
    Work work = requireNonNull(command.getWork());
    Row row =
        switch (work.getPurpose()) {
          case COMMIT -> Row.VERSION;
          case TRIAL -> Row.TRIAL;
          case REHEARSAL ->
              work.getWave() != null
                      && (isByTenant(work) || work.getWave().getNodes().contains(node))
                  ? Row.TRIAL
                  : Row.VERSION;
          case UNDO -> Row.NO_TRIAL;
        };
    return new Job(
        saga,
        version,
        work,
        placeOf(work, command.getBystanders().contains(node)),
        row,
        Objects.requireNonNullElseGet(command.getOverlap(), Job::noOverlap));
  }

  /** A version that the fleet has committed already. */
  public static Job decided(long saga, long version, Work work, boolean bystander) {
    return new Job(saga, version, work, placeOf(work, bystander), Row.VERSION, noOverlap());
  }

  public Job with(Overlap other) {
    return new Job(saga, version, work, place, row, other);
  }

  /** The job that takes this one's trial back. */
  public Job undoneBy(Work undo) {
    return new Job(saga, version, undo, place, Row.NO_TRIAL, overlap);
  }

  private static Place placeOf(Work work, boolean bystander) {
    return bystander || Plans.isForNewTenants(work.getOptions())
        ? Place.NOWHERE
        : work.getTenancy() == null ? Place.DATABASE : Place.EACH_TENANT;
  }

  private static Overlap noOverlap() {
    return new Overlap(false, 0L, 0L);
  }

  /** Whether it writes only its ledger row. */
  public boolean bystander() {
    return place == Place.NOWHERE;
  }

  /** Whether its transaction is measured and rolled back, in the place of a vote. */
  public boolean isRehearsal() {
    return options().getDryRun() || work.getPurpose() == Purpose.REHEARSAL;
  }

  public List<Statement> statements() {
    return bystander() ? List.of() : work.getPlan().getStatements();
  }

  public Options options() {
    return work.getOptions();
  }

  /** Empty for a saga of format 1. */
  public String uid() {
    return work.getLabel() == null ? "" : work.getLabel().getUid();
  }

  /** Where its work outside the transaction runs. */
  Lane backgroundLane() {
    return options().getUrgent() ? Lane.URGENT : Lane.BACKGROUND;
  }

  /**
   * Whether its own transaction only says which tenants are due, and they commit in batches after
   * it.
   */
  public boolean isBatched() {
    return place == Place.EACH_TENANT && options().getTenantBatch() > 0;
  }

  /** Whether it is of a trial whose change only the tenants that are marked as ahead have. */
  public boolean isByTenant() {
    return isByTenant(work);
  }

  private static boolean isByTenant(Work work) {
    return Waves.goByTenant(work.getOptions(), work.getTenancy() != null);
  }

  /** Whether its staging goes on past a tenant that fails. */
  public boolean goesPastFailures() {
    return options().getDryRun() || options().getLeaveOutFailed() > 0;
  }

  /** The same job, which also leaves these tenants out. */
  public Job without(Faults faults) {
    return new Job(
        saga,
        version,
        Work.newBuilder(work)
            .setExclusions(
                Stream.concat(
                        work.getExclusions().stream(),
                        faults.exclusions(version, work.getId()).stream())
                    .toList())
            .build(),
        place,
        row,
        overlap);
  }

  public boolean isBackfill() {
    return Plans.isBackfill(work.getPlan());
  }
}
