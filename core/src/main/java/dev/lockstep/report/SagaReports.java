package dev.lockstep.report;

import static java.util.Objects.requireNonNull;

import dev.lockstep.document.FailureReport;
import dev.lockstep.document.FaultReport;
import dev.lockstep.document.HistoryReport;
import dev.lockstep.document.PartReport;
import dev.lockstep.document.PartReportBuilder;
import dev.lockstep.document.PartReportRehearsalBuilder;
import dev.lockstep.document.SagaReport;
import dev.lockstep.document.SagaReportBuilder;
import dev.lockstep.input.StepIds;
import dev.lockstep.input.Texts;
import dev.lockstep.reason.Failures;
import dev.lockstep.saga.Setbacks;
import dev.lockstep.saga.Turns;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Debt;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.IndexBuild;
import dev.lockstep.schemas.Migrating;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.Rehearsed;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.TenantCensus;
import dev.lockstep.scope.Faults;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaView;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Makes the reports about sagas. */
public final class SagaReports {

  /** How far the nodes are with their long tasks, as their heartbeats say. */
  public interface Builds {
    Optional<IndexBuild> progress(String fleet, String node, long saga);
  }

  private static final Set<Progress> AT_WORK =
      EnumSet.of(
          Progress.STAGING,
          Progress.PREPARING,
          Progress.TRYING,
          Progress.COMMITTING,
          Progress.SWEEPING,
          Progress.CLEANING,
          Progress.CLEAN);

  private SagaReports() {}

  public static SagaReport.Page page(
      FleetIndex index, List<Long> sagas, long count, Builds builds) {
    Map<String, Long> counts = new LinkedHashMap<>();
    Stream.of(Phase.values())
        .forEach(phase -> counts.put(Texts.word(phase), index.sagas().count(phase)));
    return new SagaReport.Page(
        sagas.stream()
            .map(number -> of(index, index.fleet().saga(number.longValue()), builds))
            .toList(),
        count,
        counts);
  }

  public static SagaReport of(FleetIndex index, SagaView saga) {
    return of(index, saga, (fleet, node, number) -> Optional.empty());
  }

  public static SagaReport of(FleetIndex index, SagaView saga, Builds builds) {
    return new GroupLines(saga.outline().getMigrating()).relocate(describe(index, saga, builds));
  }

  private static SagaReport describe(FleetIndex index, SagaView saga, Builds builds) {
    FleetView fleet = index.fleet();
    Outline outline = saga.outline();
    List<SagaView> chain = chain(fleet, saga);
    SagaView reached = reached(fleet, saga);
    boolean stuck = reached.phase() == Phase.COMMITTING && reached.setback() != null;

    return SagaReportBuilder.builder()
        .id(saga.id())
        .fleet(fleet.name())
        .state(saga.phase())
        .version(version(saga))
        .nodes(reached.parts().stream().map(part -> part(index, reached, part, builds)).toList())
        .error(
            FailureReport.of(
                stuck
                    ? reached.setback()
                    : reached.error() != null ? reached.error() : saga.error()))
        .warnings(chain.stream().flatMap(step -> warnings(fleet, step)).distinct().toList())
        .reshaped(
            chain.stream()
                .filter(
                    step ->
                        step.isCommitted()
                            || step.phase() == Phase.REHEARSED
                            || step.phase() == Phase.TRIAL)
                .flatMap(step -> step.reshaped().stream())
                .distinct()
                .sorted()
                .toList())
        .summary(Summaries.of(index, chain, reached))
        .round(reached.round() == null ? 0 : reached.round().getNumber())
        .lastFailure(
            FailureReport.of(HoldUps.of(fleet, reached, System.currentTimeMillis()).orElse(null)))
        .steps(
            chain.size() == 1
                ? List.of()
                : chain.stream()
                    .map(step -> new SagaReport.Step(step.id(), step.phase(), version(step)))
                    .toList())
        .canary(saga.hasCanaries() ? List.copyOf(saga.waveInEffect().getNodes()) : List.of())
        .wave(saga.hasCanaries() ? TrialReports.wave(saga) : null)
        .failed(
            (reached.error() == null ? chain : List.of(reached))
                .stream()
                    .flatMap(step -> step.faults().list().stream())
                    .map(FaultReport::of)
                    .toList())
        .tenantBatch(saga.isBatched() ? saga.options().getTenantBatch() : 0)
        .hasUndo(saga.hasCanaries() ? !outline.getUndoDigest().isEmpty() : null)
        .sender(outline.getSender().isEmpty() ? null : outline.getSender())
        .cancelled(
            Setbacks.wasCancelled(reached)
                || (reached.error() == null && Setbacks.wasCancelled(saga)))
        .submittedBy(
            Stream.of(outline.getUser(), outline.getSender())
                .filter(name -> !name.isEmpty())
                .findFirst()
                .orElse(null))
        .approvedBy(saga.approvedBy())
        .cancelledBy(
            chain.stream()
                .filter(step -> step.error() != null || step.upkeepCancelled())
                .map(SagaView::cancelledBy)
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(null))
        .secondApprover(outline.getSecondApprover())
        .partOf(outline.getStep() < outline.getSteps() ? StepIds.chainOf(saga.id()) : null)
        .migration(
            outline.getMigrating() == null ? null : outline.getMigrating().getMigration().getName())
        .online(chain.stream().anyMatch(step -> step.outline().getOnline()))
        .backfill(BackfillReports.state(chain))
        .urgent(saga.isUrgent())
        .perTenant(outline.getPerTenant())
        .waitingFor(Turns.waitingFor(fleet, reached).map(SagaView::id).orElse(null))
        .inUpkeep(saga.hasUpkeepLeft() && !saga.upkeepCancelled())
        .upkeepCancelled(chain.stream().anyMatch(SagaView::upkeepCancelled))
        .recovered(saga.isRecovered())
        .awaitsApproval(
            chain.stream().anyMatch(step -> step.awaitsConsent() || step.awaitsApproval()))
        .dryRun(saga.options().getDryRun())
        .at(time(outline.getAt()))
        .submittedAt(time(saga.submittedAt()))
        .startedAt(time(saga.startedAt()))
        .endedAt(time(saga.endedAt()))
        .millis(millis(index, saga))
        .history(history(fleet, outline))
        .revision(revision(fleet, saga))
        .behind(
            index
                .sagas()
                .leaderOf(saga.number())
                .map(leader -> fleet.saga(leader.longValue()).id())
                .orElse(null))
        .followers(index.sagas().count(new SagaFilter(null, false, saga.number())))
        .ignored(List.of())
        .build();
  }

  /**
   * The workers run a queued round before the engine hears of it, so only their clocks tell how
   * long that took.
   */
  private static @Nullable Long millis(FleetIndex index, SagaView saga) {
    if (saga.startedAt() == 0 || saga.endedAt() == 0 || saga.isRecovered()) {
      return null;
    }
    Round round = saga.round();
    long measured = index.lockedMillis(saga.number());
    return measured > 0 && round != null && round.getOpenedAt() < saga.startedAt()
        ? measured
        : Math.max(measured, saga.endedAt() - saga.startedAt());
  }

  private static SagaReport.@Nullable History history(FleetView fleet, Outline outline) {
    Migrating migrating = outline.getMigrating();
    if (migrating == null) {
      return null;
    }
    HistoryReport.Named named = MigrationReports.named(fleet, migrating.getMigration());
    return new SagaReport.History(
        named.name(),
        named.shared(),
        migrating.getUndo(),
        MigrationReports.command(named, migrating),
        migrating.getGroup().stream()
            .map(file -> new SagaReport.GroupFile(file.getMigration().getName(), file.getLine()))
            .toList());
  }

  /** The first step of its chain that has not committed, or else the last. */
  public static SagaView reached(FleetView fleet, SagaView saga) {
    return chain(fleet, saga).stream()
        .filter(step -> step.phase() != Phase.COMMITTED)
        .findFirst()
        .orElse(saga);
  }

  public static long revision(FleetView fleet, SagaView saga) {
    return chain(fleet, saga).stream().mapToLong(SagaView::revision).sum();
  }

  private static List<SagaView> chain(FleetView fleet, SagaView saga) {
    return saga.chain().stream().map(step -> fleet.saga(step.longValue())).toList();
  }

  static @Nullable Long version(SagaView saga) {
    return saga.isCommitted() ? saga.version() : null;
  }

  private static PartReport part(FleetIndex index, SagaView saga, Participant part, Builds builds) {
    FleetView fleet = index.fleet();
    String state = Texts.word(part.progress());
    if (saga.hasEnded() && !saga.isCommitted() && part.takesPart()) {
      state = debt(fleet, saga, part) == null ? "clean" : "owing";
    }
    state = part.hasFailed() && saga.isCommitted() ? "behind" : state;
    state =
        TrialReports.state(fleet, saga, part)
            .or(() -> BackfillReports.state(saga, part))
            .orElse(state);
    CommitMode mode = part.mode();

    if (mode == CommitMode.AUTO) {
      // It has not voted, so this is what its server allows.
      Announced announced = requireNonNull(fleet.node(part.node())).announced();
      mode =
          announced == null
              ? mode
              : announced.getTwoPhase() ? CommitMode.TWO_PHASE : CommitMode.LEASED;
    }
    NodeErrors.Noted noted = new NodeErrors(index.store(), fleet).of(saga, part.node());
    Optional<TenantCensus> census = Optional.ofNullable(part.tenants());
    return PartReportBuilder.builder()
        .name(part.node())
        .state(state)
        .commit(mode)
        .why(part.why())
        .bystander(part.bystander())
        .tenants(census.map(TenantCensus::getActive).orElse(null))
        .tenantsLeftOut(census.map(TenantCensus::getLeftOut).orElse(null))
        .tenantsAhead(saga.isUndecided() ? census.map(TenantCensus::getAhead).orElse(0) : 0)
        .rehearsal(saga.options().getDryRun() ? rehearsal(saga, part) : null)
        .error(
            part.hasFailed()
                ? FailureReport.of(saga.faults().of(part.node()).orElse(null))
                : noted.error())
        .interrupted(noted.interrupted())
        .rows(part.progress() == Progress.STAGING ? null : part.rows())
        .progress(
            builds
                .progress(fleet.name(), part.node(), saga.number())
                .filter(any -> AT_WORK.contains(part.progress()) && !saga.hasEnded())
                .map(PartReport.Build::of)
                .orElse(null))
        .build();
  }

  private static PartReport.Rehearsal rehearsal(SagaView saga, Participant part) {
    Optional<Rehearsed> run = Optional.ofNullable(part.rehearsal());
    Failure error =
        saga.error() != null && part.node().equals(saga.error().getNode())
            ? saga.error()
            : run.map(Rehearsed::getFailure)
                .or(() -> saga.faults().of(part.node()))
                .or(
                    () ->
                        run.filter(any -> saga.error() != null)
                            .flatMap(each -> new Faults(each.getFaults()).first()))
                .orElse(null);
    return PartReportRehearsalBuilder.builder()
        .result(error != null ? "failed" : run.isPresent() ? "passed" : "not run")
        .stagingMillis(part.staged() ? part.stagedAt() - saga.startedAt() : null)
        .millis(run.map(Rehearsed::getMillis).orElse(null))
        .locks(
            run.stream()
                .flatMap(each -> each.getLocks().stream())
                .map(lock -> new PartReport.Lock(lock.getObject(), lock.getMode()))
                .toList())
        .rewritten(run.map(Rehearsed::getRewritten).orElse(List.of()))
        .reshaped(run.map(Rehearsed::getReshaped).orElse(List.of()))
        .error(FailureReport.of(error))
        .build();
  }

  static @Nullable Debt debt(FleetView fleet, SagaView saga, Participant part) {
    return fleet.nodeOf(part).debt(saga.number()).orElse(null);
  }

  /** A warning about owed cleanup is not stored, so that it goes away once the cleanup is done. */
  private static Stream<String> warnings(FleetView fleet, SagaView saga) {
    List<String> warnings = new ArrayList<>(saga.warnings());
    for (Participant part : saga.parts()) {
      Debt debt = debt(fleet, saga, part);
      Failure failure = debt == null ? null : debt.getFailure();
      if (debt != null && (failure != null || saga.hasEnded())) {
        warnings.add(
            "node "
                + part.node()
                + " still owes its cleanup, which "
                + (failure != null
                    ? "failed and is retried: "
                        + Failures.withBlocker(failure.getMessage(), failure)
                    : "is done as soon as it can be"));
      }
    }
    return warnings.stream();
  }

  public static @Nullable Instant time(long millis) {
    return millis == 0 ? null : Instant.ofEpochMilli(millis);
  }
}
