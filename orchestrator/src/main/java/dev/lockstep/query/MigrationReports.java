package dev.lockstep.query;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.history.ApplyOrder;
import dev.lockstep.history.Migrations;
import dev.lockstep.history.Undoing;
import dev.lockstep.schemas.MigrationState;
import dev.lockstep.schemas.MigrationStatus;
import dev.lockstep.schemas.Outline;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.SagaView;
import dev.lockstep.state.TenantMigrations;
import java.time.Instant;
import java.util.Comparator;

/** The JSON document about one of a fleet's histories of migrations. */
public final class MigrationReports {
  private MigrationReports() {}

  /**
   * {@code prefix} is that of the history's keys. A migration that has been undone is listed apart,
   * so that any client takes it for pending.
   */
  public static ObjectNode of(FleetView fleet, String prefix) {
    ObjectNode report =
        Reports.object().put("version", fleet.confirmed()).put("perTenant", !prefix.isEmpty());
    ArrayNode migrations = report.putArray("migrations");
    ArrayNode undone = report.putArray("undone");
    fleet.migrations().stream()
        .filter(state -> TenantMigrations.has(state.getMigration()) != prefix.isEmpty())
        .sorted(
            Comparator.comparing((MigrationState state) -> state.getMigration().getRank().isEmpty())
                .thenComparing(state -> state.getMigration().getRank())
                .thenComparing(state -> state.getMigration().getKey()))
        .forEach(
            state ->
                (state.getStatus() == MigrationStatus.UNDONE ? undone : migrations)
                    .add(migration(fleet, state, prefix)));
    fleet.recoveredSagas().stream()
        .map(SagaView::outline)
        .filter(outline -> outline.getScriptDigest().isEmpty())
        .map(Outline::getId)
        .forEach(report.putArray("unlabelled")::add);
    return report;
  }

  private static ObjectNode migration(FleetView fleet, MigrationState state, String prefix) {
    ObjectNode report =
        Reports.object()
            .put("key", state.getMigration().getKey().substring(prefix.length()))
            .put("name", state.getMigration().getName())
            .put("rank", state.getMigration().getRank())
            .put("checksum", state.getMigration().getChecksum())
            .put("state", Reports.word(state.getStatus()))
            .put("behind", isBehindAFailure(fleet, state))
            .put("urgent", state.getUrgent())
            .put("partly", Migrations.isPartlyApplied(fleet, state))
            .put("saga", state.getSaga().isEmpty() ? null : state.getSaga())
            .put("time", Instant.ofEpochMilli(state.getTime()).toString());
    if (ApplyOrder.version(fleet, state) > 0) {
      report.put("version", ApplyOrder.version(fleet, state));
    }
    if (fleet.trial().filter(saga -> saga.id().equals(state.getSaga())).isPresent()) {
      report.put("trial", true);
    }
    SagaView undo = Undoing.lastAttempt(fleet, state);
    if (undo != null) {
      report
          .putObject("undo")
          .put("saga", undo.id())
          .put("state", Reports.word(undo.phase()))
          .put("partly", Undoing.isPartlyUndone(fleet, state));
    }
    return report;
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
