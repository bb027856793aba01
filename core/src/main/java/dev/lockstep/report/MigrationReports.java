package dev.lockstep.report;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.document.FailureReport;
import dev.lockstep.document.FindingReport;
import dev.lockstep.document.HistoryReport;
import dev.lockstep.document.HistoryReportEntryBuilder;
import dev.lockstep.history.ApplyOrder;
import dev.lockstep.history.Migrations;
import dev.lockstep.history.Undoing;
import dev.lockstep.input.Texts;
import dev.lockstep.saga.Setbacks;
import dev.lockstep.schemas.Level;
import dev.lockstep.schemas.Migrating;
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
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Collectors;

/** Makes the report about one of a fleet's histories of migrations. */
public final class MigrationReports {
  private static final int FAILURES = 10;

  private MigrationReports() {}

  /** A migration that has been undone is listed apart, so that any client takes it for pending. */
  public static HistoryReport of(FleetView fleet, boolean ofTenants, String name) {
    String prefix = HistoryKeys.prefix(ofTenants, name);
    Tenancy tenancy = ofTenants ? fleet.tenancy() : null;
    List<MigrationState> states =
        fleet.migrations().stream().filter(state -> !state.getAbandoned()).toList();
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
        tenancy != null && tenancy.getPartial() && tenancy.getBaseFrom() == 0,
        states.stream()
            .map(state -> named(fleet, state.getMigration()))
            .distinct()
            .sorted(
                Comparator.comparing(HistoryReport.Named::shared)
                    .thenComparing(each -> requireNonNullElse(each.name(), "")))
            .toList(),
        states.stream()
            .filter(
                state ->
                    state.getStatus() == MigrationStatus.FAILED && !isBehindAFailure(fleet, state))
            .collect(
                Collectors.toMap(
                    MigrationState::getSaga,
                    state -> state,
                    (first, other) -> first,
                    LinkedHashMap::new))
            .values()
            .stream()
            .sorted(Comparator.comparingLong(state -> -state.getTime()))
            .limit(FAILURES)
            .map(state -> failure(fleet, state))
            .toList());
  }

  static HistoryReport.Named named(FleetView fleet, Migration file) {
    String name = HistoryKeys.nameOf(file);
    return new HistoryReport.Named(
        name.isEmpty() ? null : name, fleet.tenancy() != null && !HistoryKeys.isOfTenants(file));
  }

  /** Without its flags, the files would go into another history. */
  static String command(HistoryReport.Named history, Migrating migrating) {
    return (migrating.getUndo() ? "lockstep undo DIR" : "lockstep migrate DIR")
        + (history.shared() ? " --shared" : "")
        + (history.name() == null ? "" : " --history " + history.name())
        + (migrating.getGroup().isEmpty() ? "" : " --group");
  }

  private static FindingReport failure(FleetView fleet, MigrationState state) {
    SagaView saga = SagaReports.reached(fleet, requireNonNull(fleet.saga(state.getSaga())));
    Migrating migrating = requireNonNull(saga.outline().getMigrating());
    HistoryReport.Named history = named(fleet, state.getMigration());
    FailureReport error = FailureReport.of(saga.error());
    error = error == null ? null : new GroupLines(migrating).relocate(error);
    boolean cancelled = Setbacks.wasCancelled(saga);
    String subject =
        error != null && error.file() != null
            ? error.file()
            : migrating.getGroup().isEmpty()
                ? state.getMigration().getName()
                : "A group of " + Texts.count(migrating.getGroup().size(), "file");
    return new FindingReport(
        cancelled ? Level.WARNING : Level.ERROR,
        subject
            + (cancelled
                ? " was cancelled."
                : error == null
                    ? " has not run to its end."
                    : " has failed"
                        + (error.node() == null ? "" : " on node " + error.node())
                        + (error.tenant() == null ? "" : " in tenant " + error.tenant())
                        + (error.line() == null ? "" : " at line " + error.line())
                        + ": "
                        + error.message()),
        (Migrations.isPartlyApplied(fleet, state)
                ? "Some of its steps have committed. "
                : migrating.getGroup().isEmpty() ? "" : "No file of its group is applied. ")
            + (cancelled ? "To go on" : "Mend the file or the data. Then")
            + " run: "
            + command(history, migrating),
        List.of(),
        state.getSaga());
  }

  /**
   * A mark that was read from a ledger has come into this state long after it was made. A revision
   * above the first is the time of that.
   */
  private static long time(MigrationState state) {
    return state.getSaga().isEmpty() && state.getRevision() > 1
        ? Math.min(state.getTime(), state.getRevision())
        : state.getTime();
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
        .time(Instant.ofEpochMilli(time(state)))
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
