package dev.lockstep.state;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.schemas.Migrating;
import dev.lockstep.schemas.Migration;
import dev.lockstep.schemas.MigrationState;
import dev.lockstep.schemas.MigrationStatus;
import dev.lockstep.schemas.MigrationsAbandoned;
import dev.lockstep.schemas.MigrationsMarked;
import dev.lockstep.schemas.Outline;
import java.util.Map;
import java.util.TreeMap;

/** Applies what becomes of a fleet's migrations. */
record MigrationFacts(FleetRecords records, long time) {
  void on(MigrationsMarked fact) {
    fact.getMigrations()
        .forEach(
            migration ->
                note(
                    state(migration, fact.getStatus(), "", time)
                        .setRevision(fact.getRevision())
                        .build()));
    if (fact.getStatus() != MigrationStatus.APPLIED
        && fact.getMigrations().stream().anyMatch(HistoryKeys::isOfTenants)) {
      records.fleet().setTenancy(records.tenancy().setPartial(true).build());
    }
  }

  void on(MigrationsAbandoned fact) {
    fact.getKeys()
        .forEach(
            key ->
                records.note(
                    MigrationState.newBuilder(requireNonNull(records.migration(key)))
                        .setAbandoned(true)
                        .build()));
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
            state(migration, MigrationStatus.MARKED, "", at).build());
    if (!committed) {
      records.note(MigrationState.newBuilder(before).setUndo(attempt.getId()).build());
      return;
    }
    records.note(
        state(before.getMigration(), MigrationStatus.UNDONE, attempt.getId(), at)
            .setUndo(attempt.getId())
            .build());
    records.fleet().setMigrated(null);
    records.fleet().setTenantsMigrated(null);
    records.fleet().setMigratedIn(Map.of());
    records.migrations().forEach(this::raiseHighest);
  }

  /** {@code saga} is empty for one that was marked. */
  static MigrationState.Builder state(
      Migration migration, MigrationStatus status, String saga, long time) {
    return MigrationState.newBuilder()
        .setMigration(migration)
        .setStatus(status)
        .setSaga(saga)
        .setTime(time);
  }

  private void raiseHighest(MigrationState state) {
    Migration highest = records.migratedBeside(state.getMigration());
    if (Facts.isApplied(state)
        && state.getStatus() != MigrationStatus.MARKED
        && !state.getUrgent()
        && !state.getMigration().getRank().isEmpty()
        && (highest == null || highest.getRank().compareTo(state.getMigration().getRank()) < 0)) {
      if (!HistoryKeys.nameOf(state.getMigration()).isEmpty()) {
        Map<String, Migration> all = new TreeMap<>(records.fleet().getMigratedIn());
        all.put(HistoryKeys.prefixOf(state.getMigration()), state.getMigration());
        records.fleet().setMigratedIn(all);
      } else if (HistoryKeys.isOfTenants(state.getMigration())) {
        records.fleet().setTenantsMigrated(state.getMigration());
      } else {
        records.fleet().setMigrated(state.getMigration());
      }
    }
  }

  /** The last step of a file speaks for it. An attempt that was overtaken by another has no say. */
  void noteAttempt(Outline outline, MigrationStatus status, long time) {
    Migrating migrating = outline.getMigrating();
    if (migrating != null && outline.getStep() == outline.getSteps() && migrating.getUndo()) {
      records.fleet().getUndoing().remove(Long.valueOf(outline.getNumber()));
      if (status == MigrationStatus.QUEUED) {
        records.fleet().getUndoing().add(outline.getNumber());
      }
      if (status != MigrationStatus.FAILED) {
        noteUndo(outline, status == MigrationStatus.APPLIED, time);
      }
    } else if (migrating != null && outline.getStep() == outline.getSteps()) {
      for (Migration file : HistoryKeys.filesOf(migrating)) {
        if (status == MigrationStatus.QUEUED
            || requireNonNull(records.migration(file.getKey())).getSaga().equals(outline.getId())) {
          note(
              state(file, status, outline.getId(), time)
                  .setUrgent(outline.getOptions().getUrgent())
                  .build());
        }
      }
    }
  }
}
