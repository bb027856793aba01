package dev.lockstep.history;

import static java.util.Objects.requireNonNull;

import dev.lockstep.reason.Code;
import dev.lockstep.reason.Why;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Mark;
import dev.lockstep.schemas.Migrating;
import dev.lockstep.schemas.Migration;
import dev.lockstep.schemas.MigrationState;
import dev.lockstep.schemas.MigrationStatus;
import dev.lockstep.schemas.MigrationsAbandoned;
import dev.lockstep.schemas.MigrationsMarked;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Submit;
import dev.lockstep.schemas.UrgencyRequested;
import dev.lockstep.state.Decision;
import dev.lockstep.state.Facts;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.HistoryKeys;
import dev.lockstep.state.SagaView;
import dev.lockstep.submission.Submissions;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A fleet's history of migrations. Every attempt passes here in the log's order, so two deploys at
 * once apply each file once.
 */
public final class Migrations {
  private final Decision decision;
  private final FleetView fleet;

  public Migrations(Decision decision) {
    this.decision = decision;
    this.fleet = decision.fleet;
  }

  /** The submit of a new attempt, unless there is one already or the file is refused. */
  public Optional<Planned> attempt(Planned planned) {
    Submit submit = planned.getSubmit();
    Migrating migrating = requireNonNull(submit.getMigrating());
    Migration migration = migrating.getMigration();
    MigrationState last = fleet.migration(migration.getKey());
    Optional<Why> undoing = Undoing.obstacle(fleet, migration);
    if (undoing.isPresent()) {
      decision.refuse(Objection.CONFLICT, undoing.get());
      return Optional.empty();
    }
    if (!migrating.getGroup().isEmpty() && !admitsGroup(HistoryKeys.filesOf(migrating))) {
      return Optional.empty();
    }
    boolean stands = stands(last);
    boolean same =
        last != null && last.getMigration().getChecksum().equals(migration.getChecksum());
    if (stands && same) {
      if (submit.getOptions().getUrgent()) {
        makeUrgent(requireNonNull(last));
      }
      return Optional.empty();
    }
    if (stands && !migration.getRank().isEmpty()) {
      decision.refuse(Objection.CONFLICT, Code.MIGRATION_DIFFERS.with(migration.getName()));
      return Optional.empty();
    }
    Migration wanted = migrating.getAfter();
    MigrationState before = wanted == null ? null : fleet.migration(wanted.getKey());
    if (wanted != null
        && (before == null || !before.getMigration().getChecksum().equals(wanted.getChecksum()))) {
      decision.refuse(
          Objection.CONFLICT,
          Code.MIGRATION_AFTER_UNKNOWN.with(migration.getName(), wanted.getName()));
      return Optional.empty();
    }
    if (before != null && before.getStatus() == MigrationStatus.UNDONE) {
      decision.refuse(
          Objection.CONFLICT,
          Code.MIGRATION_AFTER_UNDONE.with(migration.getName(), before.getMigration().getName()));
      return Optional.empty();
    }
    if (before != null && before.getUrgent() && isAheadOfOthers(before)) {
      // It would not wait for the files that the urgent one has passed.
      decision.refuse(
          Objection.CONFLICT,
          Code.MIGRATION_AFTER_URGENT.with(migration.getName(), before.getMigration().getName()));
      return Optional.empty();
    }
    // A repeatable one that has changed starts over.
    String resume =
        last != null && isPartlyApplied(fleet, last) && (same || !migration.getRank().isEmpty())
            ? last.getSaga()
            : null;
    return Optional.of(
        attemptOf(
            fleet,
            planned,
            before == null || Facts.isApplied(before) ? null : before.getSaga(),
            resume));
  }

  private static boolean stands(@Nullable MigrationState state) {
    return state != null && (state.getStatus() == MigrationStatus.QUEUED || Facts.isApplied(state));
  }

  /**
   * None of its files may have run or be on its way, unless all have, which is no refusal. Another
   * deploy may have come in between.
   */
  private boolean admitsGroup(List<Migration> files) {
    List<Migration> taken = new ArrayList<>();
    int same = 0;
    for (Migration file : files) {
      MigrationState state = fleet.migration(file.getKey());
      boolean isSame =
          state != null
              && stands(state)
              && state.getMigration().getChecksum().equals(file.getChecksum());
      same += isSame ? 1 : 0;
      if (isSame
          || (state != null
              && !file.getRank().isEmpty()
              && (stands(state) || isPartlyApplied(fleet, state)))) {
        taken.add(file);
      }
    }
    if (!taken.isEmpty() && same < files.size()) {
      decision.refuse(Objection.CONFLICT, Code.GROUP_OVERTAKEN.with(taken.get(0).getName()));
    }
    return taken.isEmpty();
  }

  /** The submit under an id that no earlier attempt has had. */
  static Planned attemptOf(
      FleetView fleet, Planned planned, @Nullable String after, @Nullable String resume) {
    Submit submit = planned.getSubmit();
    String id = submit.getId();
    for (int attempt = 2; fleet.saga(id) != null; attempt++) {
      id = submit.getId() + "@" + attempt;
    }
    return new Planned(
        Submit.newBuilder()
            .setId(id)
            .setSql(submit.getSql())
            .setOptions(submit.getOptions())
            .setSteps(submit.getSteps())
            .setAfter(after)
            .setResume(resume)
            .setMigrating(submit.getMigrating())
            .setUndo(submit.getUndo())
            .setToolRows(submit.getToolRows())
            .build(),
        planned.getScriptDigest(),
        planned.getPlans(),
        planned.getUndo());
  }

  /** An attempt that has started has nothing left to pass. */
  private void makeUrgent(MigrationState attempt) {
    SagaView saga =
        attempt.getStatus() == MigrationStatus.QUEUED ? fleet.saga(attempt.getSaga()) : null;
    if (saga != null
        && !saga.isUrgent()
        && !fleet.urgentWanted().contains(saga.number())
        && saga.chain().stream()
            .map(step -> fleet.saga(step.longValue()).phase())
            .allMatch(phase -> phase == Phase.COMMITTED || phase == Phase.QUEUED)) {
      decision.record(new UrgencyRequested(saga.number()));
    }
  }

  /** Only a failure that has left nothing behind is given up. */
  public void abandon(List<Migration> files) {
    List<String> keys =
        files.stream()
            .map(file -> fleet.migration(file.getKey()))
            .filter(
                state ->
                    state != null
                        && state.getStatus() == MigrationStatus.FAILED
                        && !isPartlyApplied(fleet, state))
            .map(state -> state.getMigration().getKey())
            .toList();
    if (!keys.isEmpty()) {
      decision.record(new MigrationsAbandoned(keys));
    }
  }

  /** Leaves alone what is applied already, so that it may be asked twice. */
  public void mark(Mark mark) {
    List<Migration> unknown = new ArrayList<>();
    List<MigrationsMarked> marks = new ArrayList<>();
    Optional<Failure> behind = LedgerFit.logIsBehind(fleet);
    if (behind.isPresent()) {
      decision.refuse(behind.get());
      return;
    }
    Optional<Why> undoing =
        mark.getMigrations().stream().findFirst().flatMap(file -> Undoing.obstacle(fleet, file));
    if (undoing.isPresent()) {
      decision.refuse(Objection.CONFLICT, undoing.get());
      return;
    }
    for (Migration migration : mark.getMigrations()) {
      MigrationState last = fleet.migration(migration.getKey());
      if (!Submissions.isValid(migration)
          || !Set.of(MigrationStatus.BASELINE, MigrationStatus.IMPORTED, MigrationStatus.MARKED)
              .contains(mark.getStatus())) {
        decision.refuse(Objection.INVALID, Code.MARK_INVALID.with());
        return;
      }
      if (last != null && last.getStatus() == MigrationStatus.QUEUED) {
        decision.refuse(
            Objection.CONFLICT,
            Code.MARK_OF_A_QUEUED_FILE.with(migration.getName(), last.getSaga()));
        return;
      }
      if (last == null || !Facts.isApplied(last)) {
        unknown.add(migration);
      } else if (mark.getStatus() == MigrationStatus.MARKED
          && (!last.getMigration().getChecksum().equals(migration.getChecksum())
              || Undoing.isPartlyUndone(fleet, last))) {
        marks.add(new MigrationsMarked(List.of(migration), last.getStatus(), 0L));
      }
    }
    if (!unknown.isEmpty()) {
      marks.add(new MigrationsMarked(unknown, mark.getStatus(), 0L));
    }
    long revision = marks.isEmpty() ? 0 : MarkDelivery.raiseRevision(decision, 0);
    marks.forEach(
        each ->
            decision.record(
                new MigrationsMarked(each.getMigrations(), each.getStatus(), revision)));
  }

  /** The client has checked this too, but another deploy may have come in between. */
  public Optional<Why> lateness(Outline outline) {
    Migrating migrating = outline.getMigrating();
    Migration highest = migrating == null ? null : fleet.migratedBeside(migrating.getMigration());
    if (migrating == null || highest == null || migrating.getOutOfOrder() || migrating.getUndo()) {
      return Optional.empty();
    }
    String rank = ranks(outline).min(Comparator.naturalOrder()).orElse("");
    return rank.isEmpty() || rank.compareTo(highest.getRank()) >= 0
        ? Optional.empty()
        : Optional.of(Code.MIGRATION_LATE.with(highest.getName()));
  }

  /** Whether it cannot be late once a row of sagas, each in order after the last, has committed. */
  public boolean staysInOrder(Outline before, Outline outline) {
    Optional<String> lowest = ranks(outline).min(Comparator.naturalOrder());
    Optional<String> highest = ranks(before).max(Comparator.naturalOrder());
    return lowest.isEmpty()
        || (lateness(outline).isEmpty()
            && highest.isPresent()
            && HistoryKeys.areOfOneHistory(
                requireNonNull(before.getMigrating()).getMigration(),
                requireNonNull(outline.getMigrating()).getMigration())
            && highest.get().compareTo(lowest.get()) <= 0);
  }

  /** Of the files that it applies, but for those that may run again. */
  private static Stream<String> ranks(Outline outline) {
    return outline.getMigrating() == null || outline.getMigrating().getUndo()
        ? Stream.empty()
        : HistoryKeys.filesOf(outline.getMigrating()).stream()
            .map(Migration::getRank)
            .filter(rank -> !rank.isEmpty());
  }

  public static boolean isPartlyApplied(FleetView fleet, MigrationState state) {
    return state.getStatus() == MigrationStatus.FAILED
        && hasCommittedSteps(fleet, requireNonNull(fleet.saga(state.getSaga())));
  }

  static boolean hasCommittedSteps(FleetView fleet, SagaView attempt) {
    return attempt.outline().getEarlier().stream()
        .anyMatch(step -> fleet.saga(step.longValue()).isCommitted());
  }

  private boolean isAheadOfOthers(MigrationState urgent) {
    String rank = urgent.getMigration().getRank();
    return urgent.getStatus() == MigrationStatus.QUEUED
        || (Facts.isApplied(urgent)
            && fleet.migrations().stream()
                .anyMatch(
                    other ->
                        !Facts.isApplied(other)
                            && other.getStatus() != MigrationStatus.UNDONE
                            && HistoryKeys.areOfOneHistory(
                                other.getMigration(), urgent.getMigration())
                            && !other.getMigration().getRank().isEmpty()
                            && other.getMigration().getRank().compareTo(rank) < 0));
  }
}
