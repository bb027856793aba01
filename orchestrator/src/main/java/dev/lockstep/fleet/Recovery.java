package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.events.Codec;
import dev.lockstep.events.Failures;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.FleetState;
import dev.lockstep.schemas.Label;
import dev.lockstep.schemas.LedgerRow;
import dev.lockstep.schemas.Migrating;
import dev.lockstep.schemas.Migration;
import dev.lockstep.schemas.MigrationState;
import dev.lockstep.schemas.MigrationsMarked;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.RecordedMigration;
import dev.lockstep.schemas.SagaRecovered;
import dev.lockstep.schemas.SagaState;
import dev.lockstep.schemas.Scope;
import dev.lockstep.schemas.Standing;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Takes into the fleet's history what a ledger has, and the log has lost. No saga is running. */
final class Recovery {
  /** So that one entry stays small, however far apart two rows are. */
  private static final int MOST_AT_ONCE = 500;

  private static final Label UNKNOWN = new Label("", "", "", 1, 1, null);

  private final Decision decision;
  private final Book book;

  Recovery(Decision decision) {
    this.decision = decision;
    this.book = decision.book;
  }

  /** For a version that the ledger has no saga for, because its node was adopted later. */
  static String idOfUnknown(long version) {
    return "(version " + version + ")";
  }

  void takeVersions(List<LedgerRow> rows) {
    FleetState fleet = book.fleet();
    long before = fleet.getVersion();
    for (LedgerRow row : rows) {
      while (fleet.getVersion() < Math.min(row.getVersion(), before + MOST_AT_ONCE)) {
        long next = fleet.getVersion() + 1;
        take(next == row.getVersion() ? row : new LedgerRow(next, "", row.getTime(), null));
      }
    }
    for (NodeState node : fleet.getVersion() > before ? fleet.getNodes() : List.<NodeState>of()) {
      new Intakes(decision).callOff(node);
      if (Membership.isMember(node)) {
        new Membership(decision).change(node, Standing.JOINING, null);
      }
    }
  }

  void takeMigrations(List<RecordedMigration> page) {
    for (RecordedMigration recorded : page) {
      if (isNews(recorded)) {
        decision.record(
            new MigrationsMarked(
                List.of(recorded.getMigration()), recorded.getStatus(), recorded.getRevision()));
      }
    }
  }

  private boolean isNews(RecordedMigration recorded) {
    MigrationState known = book.migration(recorded.getMigration().getKey());
    if (known == null || !Migrations.isApplied(known)) {
      return true;
    }
    if (known.getMigration().equals(recorded.getMigration())) {
      return false;
    }
    return known.getSaga().isEmpty()
        ? known.getRevision() < recorded.getRevision()
        : requireNonNull(book.saga(known.getSaga())).getVersion() <= recorded.getVersion();
  }

  /**
   * A step also gives its chain a last saga that has aborted, so that the chain is resumed and not
   * begun again. The chain's real last step takes that one's place.
   */
  private void take(LedgerRow row) {
    long version = row.getVersion();
    Label label = requireNonNullElse(row.getLabel(), UNKNOWN);
    String id = row.getSaga().isEmpty() ? idOfUnknown(version) : row.getSaga();
    boolean isLast = label.getStep() >= label.getSteps();
    String chainId = isLast ? id : id.replaceFirst("~\\d+$", "");
    List<Long> earlier = new ArrayList<>(earlierSteps(label, chainId));
    SagaState standIn = book.saga(chainId);
    long chainNumber =
        standIn != null && Book.isRecovered(standIn) && !Book.isCommitted(standIn)
            ? standIn.getOutline().getNumber()
            : -2 * version - 1;
    Stream.of(id, chainId).forEach(this::abortWaiting);
    if (!isLast) {
      earlier.add(-2 * version);
      decision.record(
          new SagaRecovered(
              outline(-2 * version, id, label, label.getStep(), List.of()),
              version,
              row.getTime()));
    }
    decision.record(
        new SagaRecovered(
            outline(chainNumber, chainId, label, label.getSteps(), earlier),
            isLast ? version : 0,
            row.getTime()));
  }

  /** A migration's steps may have committed in attempts of other ids. */
  private List<Long> earlierSteps(Label label, String chainId) {
    MigrationState attempt =
        label.getMigration() == null ? null : book.migration(label.getMigration().getKey());
    SagaState chain = book.saga(attempt == null ? chainId : attempt.getSaga());
    return chain == null
        ? List.of()
        : chain.getOutline().getEarlier().stream()
            .filter(step -> Book.isCommitted(book.saga(step.longValue())))
            .limit(Math.max(0, label.getStep() - 1))
            .toList();
  }

  /** The log was copied while this saga waited, and it has run since. */
  private void abortWaiting(String id) {
    SagaState saga = book.saga(id);
    if (saga != null && Book.isUndecided(saga)) {
      new SagaDecider(decision, saga)
          .abort(Failures.of(Cause.SCRIPT, null, "the ledgers show that it has run already"));
    }
  }

  private static Outline outline(
      long number, String id, Label label, int step, List<Long> earlier) {
    Migration migration = label.getMigration();
    return Outline.newBuilder()
        .setNumber(number)
        .setId(id)
        .setUid(label.getUid())
        .setScriptDigest(label.getScriptDigest())
        .setPlanDigest(label.getPlanDigest())
        .setOptions(Codec.defaultOptions())
        .setScope(Scope.DATABASE)
        .setMixedAt(0)
        .setStages(false)
        .setSweeps(false)
        .setReindexes(false)
        .setStep(step)
        .setSteps(label.getSteps())
        .setEarlier(earlier)
        .setMigrating(migration == null ? null : new Migrating(migration, null, false))
        .build();
  }
}
