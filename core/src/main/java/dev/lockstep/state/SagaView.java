package dev.lockstep.state;

import dev.lockstep.plan.Plans;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Part;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Purpose;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.SagaState;
import dev.lockstep.schemas.TrialStage;
import dev.lockstep.schemas.Wave;
import dev.lockstep.scope.Faults;
import dev.lockstep.scope.Waves;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A saga, read-only. It shows each fact as soon as that is applied. */
public final class SagaView {
  final SagaState saga;

  SagaView(SagaState saga) {
    this.saga = saga;
  }

  public long number() {
    return outline().getNumber();
  }

  public String id() {
    return outline().getId();
  }

  public Options options() {
    return outline().getOptions();
  }

  public boolean stagesOnline() {
    return outline().getOnline() && outline().getStages();
  }

  public Outline outline() {
    return saga.getOutline();
  }

  /** As users see it. Deciders ask for its {@link #stage}. */
  public Phase phase() {
    return saga.getPhase();
  }

  public SagaStage stage() {
    return switch (phase()) {
      case QUEUED -> SagaStage.QUEUED;
      case STAGING, PREPARING ->
          saga.getRoundOpen()
              ? SagaStage.VOTING
              : isWaveDecided() && !approved() ? SagaStage.TRYING : SagaStage.ATTEMPTING;
      case HELD -> SagaStage.HELD;
      case TRIAL -> SagaStage.ON_TRIAL;
      case COMMITTING -> SagaStage.COMMITTING;
      case COMPENSATING -> SagaStage.COMPENSATING;
      case COMMITTED -> SagaStage.COMMITTED;
      case ABORTED -> SagaStage.ABORTED;
      case REHEARSED -> SagaStage.REHEARSED;
    };
  }

  public boolean is(SagaStage stage) {
    return stage() == stage;
  }

  /**
   * What its last round was for, or the next would be. Each wave of a trial has two: the members
   * rehearse, and the canaries vote. After the approval all vote. A backfill is a rehearsal until
   * it begins.
   */
  public Purpose purpose() {
    if (rehearsesBackfill() || saga.getRehearsalDue()) {
      return Purpose.REHEARSAL;
    }
    if (!hasCanaries() || approved()) {
      return Purpose.COMMIT;
    }
    return switch (saga.getTrial()) {
      case REHEARSAL -> Purpose.REHEARSAL;
      case VOTE, BEGUN -> Purpose.TRIAL;
    };
  }

  public boolean isBackfill() {
    return outline().getBackfill();
  }

  /** Whether it is a backfill of which no batch may commit yet. */
  public boolean rehearsesBackfill() {
    return isBackfill() && !saga.getBackfillBegan();
  }

  public boolean hasBegunBackfill() {
    return saga.getBackfillBegan();
  }

  /** The error of a member whose backfill has stopped. */
  public Optional<Failure> firstStop() {
    return parts().stream()
        .filter(Participant::takesPart)
        .map(Participant::stopped)
        .filter(Objects::nonNull)
        .findFirst();
  }

  public boolean isPaused() {
    return saga.getPaused() && isUndecided();
  }

  /** Whether what its members have staged stays done when another saga passes it. */
  public boolean stagesForGood() {
    return outline().getAutocommit() || isBackfill();
  }

  /** Whether any canaries have been told to commit, whatever has come of that. */
  public boolean wasTried() {
    return isWaveDecided() || isWidening();
  }

  /**
   * Whether a failure leaves it on trial, because taking back the earlier waves may lose much data.
   */
  public boolean failsAlone() {
    return isWidening()
        || (approved()
            && isUndecided()
            && isWaveDecided()
            && (triesByTenant() || wave().getNumber() > 1));
  }

  /** Whether a later wave is decided or given up, and the nodes are yet to confirm that. */
  public boolean isEndingLaterWave() {
    return isWaveDecided()
        && !isWidening()
        && !approved()
        && (wave().getNumber() > 1 || waveError() != null);
  }

  private boolean isWaveDecided() {
    return hasCanaries() && saga.getTrial() == TrialStage.BEGUN;
  }

  /** Whether a later wave has been asked for, and is not decided yet. */
  public boolean isWidening() {
    return saga.getFormerWave() != null;
  }

  /** The last that was asked for. Only for a saga with canaries. */
  public Wave wave() {
    return saga.getWave() != null ? saga.getWave() : Waves.first(options(), List.of());
  }

  /** The last that has been decided, or else the first. */
  public Wave waveInEffect() {
    return saga.getFormerWave() != null ? saga.getFormerWave() : wave();
  }

  /** Why the last wave that was asked for is not in effect. */
  public @Nullable Failure waveError() {
    return saga.getWaveError();
  }

  /** Whether its canaries' ledgers say which tenants have the change. */
  public boolean triesByTenant() {
    return Waves.goByTenant(options(), outline().getPerTenant());
  }

  /** Whether its tenants commit in batches, after the verdict. */
  public boolean isBatched() {
    return outline().getPerTenant() && options().getTenantBatch() > 0;
  }

  /** The targets in which its script has failed. */
  public Faults faults() {
    return new Faults(saga.getFaults());
  }

  /** The version that it has made, or would make if it committed now. */
  public long version() {
    return saga.getVersion();
  }

  /** Its last round. */
  public @Nullable Round round() {
    return saga.getRound();
  }

  public boolean roundOpen() {
    return saga.getRoundOpen();
  }

  public boolean cancelWanted() {
    return saga.getCancelWanted();
  }

  public int setbacks() {
    return saga.getSetbacks();
  }

  public int overruns() {
    return saga.getOverruns();
  }

  public long retryAt() {
    return saga.getRetryAt();
  }

  public long giveUpAt() {
    return saga.getGiveUpAt();
  }

  public @Nullable Failure setback() {
    return saga.getSetback();
  }

  public @Nullable Failure error() {
    return saga.getError();
  }

  public List<String> warnings() {
    return Collections.unmodifiableList(saga.getWarnings());
  }

  public List<String> reshaped() {
    return Collections.unmodifiableList(saga.getReshaped());
  }

  public long submittedAt() {
    return saga.getSubmittedAt();
  }

  public long startedAt() {
    return saga.getStartedAt();
  }

  public long endedAt() {
    return saga.getEndedAt();
  }

  public long revision() {
    return saga.getRevision();
  }

  public @Nullable String resumedBy() {
    return saga.getResumedBy();
  }

  /** Whether it may not even stage until a second user has approved it. */
  public boolean awaitsConsent() {
    return outline().getSecondApprover() && !saga.getConsented() && isUndecided();
  }

  public @Nullable String approvedBy() {
    return saga.getApprovedBy();
  }

  /** Who has first asked to stop it, whether or not that came in time. */
  public @Nullable String cancelledBy() {
    return saga.getCancelledBy();
  }

  public boolean approved() {
    return saga.getApproved();
  }

  public boolean cancelled() {
    return saga.getCancelled();
  }

  public long workingSince() {
    return saga.getWorkingSince();
  }

  /** The first version that has committed since it began to stage, or 0. */
  public long passedAt() {
    return saga.getPassedAt();
  }

  public boolean upkeepCancelled() {
    return saga.getUpkeepCancelled();
  }

  public boolean hasCanaries() {
    return Plans.isTrial(options());
  }

  /** Whether it has committed on its canaries and then aborted. */
  public boolean isWithdrawn() {
    return wasTried() && error() != null;
  }

  /** Whether a member takes part in its last round, or would in one that opened now. */
  public boolean isVoter(String node) {
    // Only a rehearsal shows which nodes have a wave's tenants.
    boolean onlyCanaries = saga.getTrial() == TrialStage.VOTE || (isWidening() && !triesByTenant());
    return !hasCanaries() || !onlyCanaries || Waves.reaches(wave(), node);
  }

  public List<Participant> voters() {
    return parts().stream().filter(part -> part.takesPart() && isVoter(part.node())).toList();
  }

  public boolean isUrgent() {
    return options().getUrgent();
  }

  /**
   * It has committed, and some member's upkeep may still be running. Older rules noted only a
   * REINDEX.
   */
  public boolean hasUpkeepLeft() {
    return phase() == Phase.COMMITTING && (outline().getUpkeep() || outline().getReindexes());
  }

  /** Sorted by node. Those that have left are among them. */
  public List<Participant> parts() {
    return Lists.viewing(saga.getParts(), Participant::new);
  }

  public @Nullable Participant part(String node) {
    Part part = Lists.find(saga.getParts(), Part::getNode, node);
    return part == null ? null : new Participant(part);
  }

  /** Empty if the node never was one of its members, or has left. */
  public Optional<Participant> member(String node) {
    return Optional.ofNullable(part(node)).filter(Participant::takesPart);
  }

  public boolean hasMember(Predicate<Participant> which) {
    // Members tend to report in the order of their names, so one that has yet to is soonest found
    // from the end.
    List<Participant> parts = parts();
    for (int i = parts.size() - 1; i >= 0; i--) {
      Participant part = parts.get(i);
      if (part.takesPart() && which.test(part)) {
        return true;
      }
    }
    return false;
  }

  /** Whether it is past its point of no return. */
  public boolean isCommitted() {
    return phase() == Phase.COMMITTING || phase() == Phase.COMMITTED;
  }

  public boolean isUndecided() {
    return stage().isUndecided();
  }

  /** Whether nothing happens until a person approves or cancels it. */
  public boolean waitsForPerson() {
    return phase() == Phase.HELD || phase() == Phase.TRIAL;
  }

  /** Whether it is an attempt to undo a migration. */
  public boolean undoesMigration() {
    return outline().getMigrating() != null && outline().getMigrating().getUndo();
  }

  public boolean hasEnded() {
    return stage().hasEnded();
  }

  /** It was read from a ledger, and has no intent in this log; so its number is negative. */
  public boolean isRecovered() {
    return number() < 0;
  }

  /** Its number, after those of the earlier steps of its chain. */
  public List<Long> chain() {
    return Stream.concat(outline().getEarlier().stream(), Stream.of(number())).toList();
  }

  /** A copy of its record, as an export shows it. */
  public SagaState snapshot() {
    return SagaState.newBuilder(saga).build();
  }

  /** Whether it stops for an approval: once it is staged, or once it is on trial. */
  public boolean needsApproval() {
    return options().getHold() || (hasCanaries() && !options().getDryRun());
  }

  public boolean awaitsApproval() {
    return needsApproval() && !approved() && isUndecided();
  }
}
