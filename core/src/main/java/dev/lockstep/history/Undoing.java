package dev.lockstep.history;

import static java.util.Objects.requireNonNull;

import dev.lockstep.reason.Code;
import dev.lockstep.reason.Why;
import dev.lockstep.schemas.Migration;
import dev.lockstep.schemas.MigrationState;
import dev.lockstep.schemas.MigrationStatus;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Submit;
import dev.lockstep.state.Decision;
import dev.lockstep.state.Facts;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.HistoryKeys;
import dev.lockstep.state.SagaView;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Attempts to undo a migration. They go in the reverse of the order of applying, and no migration
 * is accepted meanwhile.
 */
public final class Undoing {
  private final Decision decision;
  private final FleetView fleet;

  public Undoing(Decision decision) {
    this.decision = decision;
    this.fleet = decision.fleet;
  }

  /**
   * The submit of a new attempt, unless there is one already, the file is undone, or it is refused.
   */
  public Optional<Planned> attempt(Planned planned) {
    Submit submit = planned.getSubmit();
    Migration migration = requireNonNull(submit.getMigrating()).getMigration();
    MigrationState state = fleet.migration(migration.getKey());
    if (state != null && (state.getStatus() == MigrationStatus.UNDONE || isUnderWay(state))) {
      return Optional.empty();
    }
    Optional<Why> objection =
        outOfTurn(migration, requireNonNull(submit.getMigrating()).getAfter())
            .or(() -> objection(migration, state));
    if (objection.isPresent()) {
      decision.refuse(Objection.CONFLICT, objection.get());
      return Optional.empty();
    }
    List<SagaView> before = underWay(fleet, migration);
    return Optional.of(
        Migrations.attemptOf(
            fleet,
            planned,
            before.isEmpty() ? null : before.get(before.size() - 1).id(),
            isPartlyUndone(fleet, requireNonNull(state)) ? state.getUndo() : null));
  }

  /** Whether some steps of its down part have committed, and a later one has aborted. */
  public static boolean isPartlyUndone(FleetView fleet, MigrationState state) {
    SagaView attempt = Facts.isApplied(state) ? lastAttempt(fleet, state) : null;
    return attempt != null
        && attempt.error() != null
        && Migrations.hasCommittedSteps(fleet, attempt);
  }

  /** Null if nobody has tried since it was last applied. */
  public static @Nullable SagaView lastAttempt(FleetView fleet, MigrationState state) {
    return state.getUndo().isEmpty() ? null : fleet.saga(state.getUndo());
  }

  /** Why no migration under this one's history's name can be applied or marked now, if none can. */
  static Optional<Why> obstacle(FleetView fleet, Migration migration) {
    return underWay(fleet, migration).stream()
        .findFirst()
        .map(saga -> Code.UNDO_UNDER_WAY.with(saga.id()));
  }

  private static List<SagaView> underWay(FleetView fleet, Migration beside) {
    return fleet.undoing().stream()
        .filter(
            saga ->
                HistoryKeys.nameOf(requireNonNull(saga.outline().getMigrating()).getMigration())
                    .equals(HistoryKeys.nameOf(beside)))
        .toList();
  }

  /**
   * Only the client knows the order of files that Lockstep has not run, so a request also names the
   * one that is undone before it.
   */
  private Optional<Why> outOfTurn(Migration migration, @Nullable Migration before) {
    return Optional.ofNullable(before)
        .map(each -> fleet.migration(each.getKey()))
        .filter(other -> Facts.isApplied(other) && !isUnderWay(other))
        .map(
            other ->
                Code.UNDO_OUT_OF_TURN.with(migration.getName(), other.getMigration().getName()));
  }

  private Optional<Why> objection(Migration migration, @Nullable MigrationState state) {
    if (state == null || !Facts.isApplied(state) || migration.getRank().isEmpty()) {
      return Optional.of(Code.UNDO_NOT_APPLIED.with(migration.getName()));
    }
    if (!state.getMigration().getChecksum().equals(migration.getChecksum())) {
      return Optional.of(Code.MIGRATION_DIFFERS.with(migration.getName()));
    }
    for (MigrationState other : fleet.migrations()) {
      Migration theirs = other.getMigration();
      if (other.getStatus() == MigrationStatus.QUEUED
          && HistoryKeys.nameOf(theirs).equals(HistoryKeys.nameOf(migration))) {
        return Optional.of(Code.UNDO_BEHIND_QUEUE.with(theirs.getName()));
      }
      if (ApplyOrder.ranksAbove(other, state) && Migrations.isPartlyApplied(fleet, other)) {
        return Optional.of(Code.UNDO_BEHIND_STEPS.with(theirs.getName()));
      }
      if (HistoryKeys.areOfOneHistory(theirs, migration)
          && !theirs.getRank().isEmpty()
          && Facts.isApplied(other)
          && !isUnderWay(other)
          && ApplyOrder.isLater(fleet, other, state)) {
        return Optional.of(Code.UNDO_OUT_OF_TURN.with(migration.getName(), theirs.getName()));
      }
    }
    return Optional.empty();
  }

  private boolean isUnderWay(MigrationState state) {
    SagaView attempt = lastAttempt(fleet, state);
    return attempt != null && !attempt.hasEnded();
  }
}
