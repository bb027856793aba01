package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;

import dev.lockstep.plan.Submissions;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Mark;
import dev.lockstep.schemas.Migrating;
import dev.lockstep.schemas.Migration;
import dev.lockstep.schemas.MigrationState;
import dev.lockstep.schemas.MigrationStatus;
import dev.lockstep.schemas.MigrationsMarked;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Submit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A fleet's history of migrations. Every attempt passes here in the log's order, so two deploys at
 * once apply each file once.
 */
public final class Migrations {
  private final Decision decision;
  private final Book book;

  Migrations(Decision decision) {
    this.decision = decision;
    this.book = decision.book;
  }

  public static boolean isApplied(MigrationState state) {
    return state.getStatus() != MigrationStatus.QUEUED
        && state.getStatus() != MigrationStatus.FAILED;
  }

  void submit(Planned planned, long offset) {
    Submit submit = planned.getSubmit();
    Migrating migrating = requireNonNull(submit.getMigrating());
    Migration migration = migrating.getMigration();
    MigrationState last = book.migration(migration.getKey());
    boolean stands = last != null && last.getStatus() != MigrationStatus.FAILED;
    boolean same =
        last != null && last.getMigration().getChecksum().equals(migration.getChecksum());
    if (stands && same) {
      return;
    }
    if (stands && !migration.getRank().isEmpty()) {
      decision.refuse(
          Objection.CONFLICT,
          migration.getName()
              + " differs from the file that the fleet has applied or queued under that version");
      return;
    }
    Migration wanted = migrating.getAfter();
    MigrationState before = wanted == null ? null : book.migration(wanted.getKey());
    if (wanted != null
        && (before == null || !before.getMigration().getChecksum().equals(wanted.getChecksum()))) {
      decision.refuse(
          Objection.CONFLICT,
          migration.getName() + " comes after " + wanted.getName() + ", which was not accepted");
      return;
    }
    String id = submit.getId();
    for (int attempt = 2; book.saga(id) != null; attempt++) {
      id = submit.getId() + "@" + attempt;
    }
    // A repeatable one that has changed starts over.
    String resume =
        last != null
                && !stands
                && (same || !migration.getRank().isEmpty())
                && hasCommittedSteps(last)
            ? last.getSaga()
            : null;
    Submit attempt =
        new Submit(
            id,
            submit.getSql(),
            submit.getOptions(),
            submit.getSteps(),
            before == null || isApplied(before) ? null : before.getSaga(),
            resume,
            0L,
            migrating);
    new Admission(decision)
        .submit(new Planned(attempt, planned.getScriptDigest(), planned.getPlans()), offset);
  }

  /** Leaves alone what is applied already, so that it may be asked twice. */
  void mark(Mark mark) {
    List<Migration> unknown = new ArrayList<>();
    List<MigrationsMarked> marks = new ArrayList<>();
    Optional<Failure> behind = Divergence.logIsBehind(book);
    if (behind.isPresent()) {
      decision.refuse(behind.get());
      return;
    }
    for (Migration migration : mark.getMigrations()) {
      MigrationState last = book.migration(migration.getKey());
      if (!Submissions.isValid(migration)
          || !Set.of(MigrationStatus.BASELINE, MigrationStatus.IMPORTED, MigrationStatus.MARKED)
              .contains(mark.getStatus())) {
        decision.refuse(
            Objection.INVALID,
            Submissions.INVALID_MIGRATION + "; a mark's status is baseline, imported or marked");
        return;
      }
      if (last != null && last.getStatus() == MigrationStatus.QUEUED) {
        decision.refuse(
            Objection.CONFLICT,
            migration.getName()
                + " is being applied as saga "
                + last.getSaga()
                + "; wait for it, or cancel it");
        return;
      }
      if (last == null || !isApplied(last)) {
        unknown.add(migration);
      } else if (mark.getStatus() == MigrationStatus.MARKED
          && !last.getMigration().getChecksum().equals(migration.getChecksum())) {
        marks.add(new MigrationsMarked(List.of(migration), last.getStatus(), 0L));
      }
    }
    if (!unknown.isEmpty()) {
      marks.add(new MigrationsMarked(unknown, mark.getStatus(), 0L));
    }
    long revision = marks.isEmpty() ? 0 : Transcripts.raiseRevision(decision, 0);
    marks.forEach(
        each ->
            decision.record(
                new MigrationsMarked(each.getMigrations(), each.getStatus(), revision)));
  }

  /** The client has checked this too, but another deploy may have come in between. */
  @Nullable String lateness(Outline outline) {
    Migrating migrating = outline.getMigrating();
    Migration highest = book.fleet().getMigrated();
    if (migrating == null || highest == null || migrating.getOutOfOrder()) {
      return null;
    }
    String rank = migrating.getMigration().getRank();
    return rank.isEmpty() || rank.compareTo(highest.getRank()) >= 0
        ? null
        : "it is older than "
            + highest.getName()
            + ", which has been applied; use --out-of-order to apply it anyway";
  }

  /** Whether it cannot be late once a row of sagas, each in order after the last, has committed. */
  boolean staysInOrder(Outline before, Outline outline) {
    return rank(outline).isEmpty()
        || (lateness(outline) == null
            && !rank(before).isEmpty()
            && rank(before).compareTo(rank(outline)) <= 0);
  }

  private static String rank(Outline outline) {
    return outline.getMigrating() == null ? "" : outline.getMigrating().getMigration().getRank();
  }

  private boolean hasCommittedSteps(MigrationState attempt) {
    return requireNonNull(book.saga(attempt.getSaga())).getOutline().getEarlier().stream()
        .anyMatch(step -> Book.isCommitted(book.saga(step.longValue())));
  }
}
