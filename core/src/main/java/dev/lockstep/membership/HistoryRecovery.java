package dev.lockstep.membership;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.history.UnknownVersions;
import dev.lockstep.input.StepIds;
import dev.lockstep.reason.Code;
import dev.lockstep.saga.CompensatingPhase;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.GroupedFile;
import dev.lockstep.schemas.Label;
import dev.lockstep.schemas.LedgerRow;
import dev.lockstep.schemas.Migrating;
import dev.lockstep.schemas.Migration;
import dev.lockstep.schemas.MigrationState;
import dev.lockstep.schemas.MigrationStatus;
import dev.lockstep.schemas.MigrationsMarked;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.RecordedMigration;
import dev.lockstep.schemas.SagaRecovered;
import dev.lockstep.schemas.Scope;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.schemas.TenancySet;
import dev.lockstep.state.Decision;
import dev.lockstep.state.Facts;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.SagaView;
import dev.lockstep.submission.SubmitOptions;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Takes into the fleet's history what a ledger has, and the log has lost. No saga is running. */
public final class HistoryRecovery {
  /** So that one entry stays small, however far apart two rows are. */
  private static final int MOST_AT_ONCE = 500;

  private static final Label UNKNOWN =
      Label.newBuilder()
          .setUid("")
          .setScriptDigest("")
          .setPlanDigest("")
          .setStep(1)
          .setSteps(1)
          .setMigration(null)
          .build();

  private final Decision decision;
  private final FleetView fleet;

  HistoryRecovery(Decision decision) {
    this.decision = decision;
    this.fleet = decision.fleet;
  }

  void takeVersions(List<LedgerRow> rows) {
    long before = fleet.version();
    for (LedgerRow row : rows) {
      while (fleet.version() < Math.min(row.getVersion(), before + MOST_AT_ONCE)) {
        long next = fleet.version() + 1;
        take(
            next == row.getVersion()
                ? row
                : new LedgerRow(next, "", row.getTime(), null, false, null));
      }
    }
    for (NodeView node : fleet.version() > before ? fleet.nodes() : List.<NodeView>of()) {
      new JoinWindow(decision).callOff(node);
      if (node.isMember()) {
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
    MigrationState known = fleet.migration(recorded.getMigration().getKey());
    if (known == null
        || known.getStatus() == MigrationStatus.QUEUED
        || known.getStatus() == MigrationStatus.FAILED) {
      return true;
    }
    if (Facts.isApplied(known) && known.getMigration().equals(recorded.getMigration())) {
      return false;
    }
    return known.getSaga().isEmpty()
        ? known.getRevision() < recorded.getRevision()
        : requireNonNull(fleet.saga(known.getSaga())).version() <= recorded.getVersion();
  }

  /**
   * A step also gives its chain a last saga that has aborted, so that the chain is resumed and not
   * begun again. The chain's real last step takes that one's place.
   */
  private void take(LedgerRow row) {
    long version = row.getVersion();
    Label label = requireNonNullElse(row.getLabel(), UNKNOWN);
    String id = row.getSaga().isEmpty() ? UnknownVersions.idOf(version) : row.getSaga();
    boolean isLast = label.getStep() >= label.getSteps();
    String chainId = isLast ? id : StepIds.chainOf(id);
    List<Long> earlier = new ArrayList<>(earlierSteps(label, chainId));
    SagaView standIn = fleet.saga(chainId);
    long chainNumber =
        standIn != null && standIn.isRecovered() && !standIn.isCommitted()
            ? standIn.outline().getNumber()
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
    noteTenancy(row, label, isLast, earlier);
  }

  /** Whether the history can make a tenant, and from which version. */
  private void noteTenancy(LedgerRow row, Label label, boolean isLast, List<Long> earlier) {
    Tenancy before =
        requireNonNullElse(fleet.tenancy(), Tenancy.newBuilder().setPattern("").build());
    Tenancy.Builder next = Tenancy.newBuilder(before);
    if (label.getPerTenant()) {
      next.setPartial(before.getPartial() || label.getPartial() || !row.getKept());
    }
    if (label.getPerTenant() && !row.getKept()) {
      next.setBaseFrom(0).setBaseTo(0);
    } else if (label.getTenantBase() && isLast) {
      next.setBaseFrom(
              earlier.isEmpty()
                  ? row.getVersion()
                  : fleet.saga(earlier.get(0).longValue()).version())
          .setBaseTo(row.getVersion());
    } else if (label.getTenantInit()) {
      next.setInitAt(row.getVersion());
    }
    if (!next.build().equals(before)) {
      decision.record(new TenancySet(next.build()));
    }
  }

  /**
   * A ledger does not say which chain another has resumed. This is a later one that lacks just the
   * steps which a recovered one has done. A migration's attempts are known by its key instead.
   */
  public static Optional<String> possibleResumption(FleetView fleet, SagaView chain, int done) {
    if (!chain.isRecovered() || chain.outline().getMigrating() != null || done == 0) {
      return Optional.empty();
    }
    long stopped = fleet.saga(chain.outline().getEarlier().get(done - 1).longValue()).version();
    return LongStream.rangeClosed(2 * stopped + 2, 2 * fleet.version() + 1)
        .map(number -> -number)
        .filter(fleet::knows)
        .mapToObj(fleet::saga)
        .filter(
            saga ->
                saga.isCommitted()
                    && saga.outline().getMigrating() == null
                    && saga.outline().getStep() == done + 1)
        .map(saga -> StepIds.chainOf(saga.id()))
        .filter(id -> fleet.saga(StepIds.of(id, done, done + 1)) == null)
        .findFirst();
  }

  /** A migration's steps may have committed in attempts of other ids. */
  private List<Long> earlierSteps(Label label, String chainId) {
    MigrationState attempt =
        label.getMigration() == null ? null : fleet.migration(label.getMigration().getKey());
    SagaView chain =
        fleet.saga(
            attempt == null ? chainId : label.getUndo() ? attempt.getUndo() : attempt.getSaga());
    return chain == null
        ? List.of()
        : chain.outline().getEarlier().stream()
            .filter(step -> fleet.saga(step.longValue()).isCommitted())
            .limit(Math.max(0, label.getStep() - 1))
            .toList();
  }

  /** The log was copied while this saga waited, and it has run since. */
  private void abortWaiting(String id) {
    SagaView saga = fleet.saga(id);
    if (saga != null && saga.isUndecided()) {
      new CompensatingPhase(decision, saga)
          .abort(Code.RUN_ALREADY.with().failure(Cause.SCRIPT, null));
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
        .setOptions(
            SubmitOptions.defaults()
                .setTenantBase(label.getTenantBase())
                .setTenantInit(label.getTenantInit())
                .build())
        .setScope(Scope.DATABASE)
        .setMixedAt(0)
        .setStages(false)
        .setSweeps(false)
        .setReindexes(false)
        .setStep(step)
        .setSteps(label.getSteps())
        .setPerTenant(label.getPerTenant())
        .setEarlier(earlier)
        .setMigrating(
            migration == null
                ? null
                : new Migrating(
                    migration,
                    null,
                    false,
                    label.getUndo(),
                    label.getGroup().stream().map(file -> new GroupedFile(file, 0)).toList()))
        .build();
  }
}
