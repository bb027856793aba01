package dev.lockstep.report;

import dev.lockstep.document.HistoryReport;
import dev.lockstep.document.HistoryReportEntryBuilder;
import dev.lockstep.history.ApplyOrder;
import dev.lockstep.history.Migrations;
import dev.lockstep.history.Undoing;
import dev.lockstep.schemas.Migration;
import dev.lockstep.schemas.MigrationState;
import dev.lockstep.schemas.MigrationStatus;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.HistoryKeys;
import dev.lockstep.state.SagaView;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;

/** Makes the report about one of a fleet's histories of migrations. */
public final class MigrationReports {
  private MigrationReports() {}

  /** A migration that has been undone is listed apart, so that any client takes it for pending. */
  public static HistoryReport of(FleetView fleet, boolean ofTenants, String name) {
    String prefix = HistoryKeys.prefix(ofTenants, name);
    Tenancy tenancy = ofTenants ? fleet.tenancy() : null;
    List<MigrationState> states = fleet.migrations();
    List<HistoryReport.Entry> all =
        states.stream()
            .filter(state -> HistoryKeys.prefixOf(state.getMigration()).equals(prefix))
            .sorted(
                Comparator.comparing(
                        (MigrationState state) -> state.getMigration().getRank().isEmpty())
                    .thenComparing(state -> state.getMigration().getRank())
                    .thenComparing(state -> state.getMigration().getKey()))
            .map(state -> migration(fleet, state, prefix))
            .toList();
    return new HistoryReport(
        fleet.confirmed(),
        ofTenants,
        all.stream().filter(each -> each.state() != MigrationStatus.UNDONE).toList(),
        all.stream().filter(each -> each.state() == MigrationStatus.UNDONE).toList(),
        fleet.recoveredSagas().stream()
            .map(SagaView::outline)
            .filter(outline -> outline.getScriptDigest().isEmpty())
            .map(Outline::getId)
            .toList(),
        name.isEmpty() ? null : name,
        states.stream()
            .map(MigrationState::getMigration)
            .filter(file -> HistoryKeys.isOfTenants(file) == ofTenants)
            .map(HistoryKeys::nameOf)
            .filter(other -> !other.equals(name))
            .distinct()
            .sorted()
            .map(other -> other.isEmpty() ? "default" : other)
            .toList(),
        tenancy != null && tenancy.getPartial() && tenancy.getBaseFrom() == 0);
  }

  private static HistoryReport.Entry migration(
      FleetView fleet, MigrationState state, String prefix) {
    Migration migration = state.getMigration();
    SagaView undo = Undoing.lastAttempt(fleet, state);
    return HistoryReportEntryBuilder.builder()
        .key(migration.getKey().substring(prefix.length()))
        .name(migration.getName())
        .rank(migration.getRank())
        .checksum(migration.getChecksum())
        .state(state.getStatus())
        .behind(isBehindAFailure(fleet, state))
        .urgent(state.getUrgent())
        .partly(Migrations.isPartlyApplied(fleet, state))
        .saga(state.getSaga().isEmpty() ? null : state.getSaga())
        .time(Instant.ofEpochMilli(state.getTime()))
        .version(ApplyOrder.version(fleet, state))
        .trial(fleet.trial().filter(saga -> saga.id().equals(state.getSaga())).isPresent())
        .undo(
            undo == null
                ? null
                : new HistoryReport.UndoAttempt(
                    undo.id(), undo.phase(), Undoing.isPartlyUndone(fleet, state)))
        .build();
  }

  /** Whether it was aborted only because the file before it did not commit. */
  private static boolean isBehindAFailure(FleetView fleet, MigrationState state) {
    SagaView saga =
        state.getStatus() == MigrationStatus.FAILED ? fleet.saga(state.getSaga()) : null;
    // A resumed chain lists the steps of its earlier attempts too, which have committed.
    String after =
        saga == null
            ? null
            : saga.chain().stream()
                .map(step -> fleet.saga(step.longValue()))
                .filter(step -> !step.isCommitted())
                .findFirst()
                .map(step -> step.outline().getAfter())
                .orElse(null);
    SagaView before = after == null ? null : fleet.saga(after);
    return before != null && !before.isCommitted();
  }
}
