package dev.lockstep.saga;

import dev.lockstep.cleanup.PendingCleanups;
import dev.lockstep.input.Texts;
import dev.lockstep.reason.Code;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Commit;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.RerunFailed;
import dev.lockstep.schemas.StagingNoted;
import dev.lockstep.schemas.TenantCensus;
import dev.lockstep.schemas.TrialBegan;
import dev.lockstep.schemas.TrialDecided;
import dev.lockstep.schemas.Tried;
import dev.lockstep.schemas.WaveFailed;
import dev.lockstep.schemas.WaveNoted;
import dev.lockstep.scope.Waves;
import dev.lockstep.state.Decision;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaStage;
import dev.lockstep.state.SagaView;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * From a wave's verdict until the next approval. The fleet's version does not move, and the saga
 * can still abort.
 */
public final class TrialPhase extends PhaseDecider {
  public TrialPhase(Decision decision, SagaView saga) {
    super(decision, saga);
  }

  /**
   * After a rehearsal, chooses the nodes that have the wave's tenants. Returns why there can be no
   * such wave, if there cannot.
   */
  Optional<Failure> apportion() {
    if (!saga.triesByTenant() || saga.approved()) {
      return Optional.empty();
    }
    Map<String, TenantCensus> censuses = new TenantReports(decision, saga).censuses();
    Set<String> found =
        censuses.values().stream()
            .flatMap(census -> census.getNamed().stream())
            .collect(Collectors.toSet());
    Set<String> earlier =
        saga.isWidening() ? Set.copyOf(saga.waveInEffect().getTenants()) : Set.of();
    List<String> absent =
        saga.wave().getTenants().stream()
            .filter(name -> !found.contains(name) && !earlier.contains(name))
            .toList();
    if (!absent.isEmpty()) {
      return saga.faults()
          .ofTenant(absent.get(0))
          .or(
              () ->
                  Optional.of(
                      Code.CANARY_TENANTS_ABSENT
                          .with(Texts.names(absent))
                          .failure(Cause.SCRIPT, null)));
    }
    decision.record(new WaveNoted(number, Waves.apportion(saga.wave(), censuses)));
    return Optional.empty();
  }

  /** Every canary has voted yes. */
  void begin() {
    List<String> canaries = voters();
    new TenantReports(decision, saga).warnOfGone();
    decision.record(new TrialDecided(number));
    if (saga.triesByTenant()) {
      // The canaries do so once they have committed.
      members(part -> part.touched() && !canaries.contains(part.node())).forEach(this::sweep);
    }
    decision.send(canaries, new Commit(round(), saga.version()));
  }

  /** No round is open. */
  void failWave(Failure error) {
    decision.record(new WaveFailed(number, error));
    if (saga.triesByTenant()) {
      members(Participant::touched).forEach(this::sweep);
    }
  }

  public void read(Participant part, Tried tried) {
    if (part.progress() == Progress.TRYING && tried.getWave() == saga.wave().getNumber()) {
      warnOf(part, tried.getCommitted());
      new TenantReports(decision, saga).read(part, tried.getCommitted());
      move(part, Progress.TRIAL);
      sweep(part.node());
    }
  }

  public void read(Participant part, RerunFailed failed) {
    if (part.progress() == Progress.TRYING) {
      move(part, Progress.WAITING);
      retries().retryOrAbort(failed.getFailure());
    }
  }

  /** A change that has gone is not put back behind the back of whoever has restored the node. */
  void welcome(NodeView node, Participant part) {
    if (part.progress() == Progress.TRYING) {
      commitAgain(List.of(part.node()));
    } else if (part.progress() == Progress.TRIAL && !node.hasTrialOf(saga)) {
      warn(Code.TRIAL_LOST.with(part.node()));
      move(part, Progress.READY);
    }
  }

  void advance() {
    List<String> failed = members(part -> part.tried() && part.progress() == Progress.WAITING);
    if (!failed.isEmpty() && decision.isDue(saga.retryAt())) {
      commitAgain(failed);
    }
    // They have had their part in a later wave's rounds.
    move(
        members(
            part ->
                part.progress() == Progress.READY
                    && part.tried()
                    && fleet.nodeOf(part).hasTrialOf(saga)),
        Progress.TRIAL);
    if (!saga.is(SagaStage.ON_TRIAL)
        && failed.isEmpty()
        && !saga.hasMember(
            part ->
                part.progress() == Progress.TRYING
                    || isCleaning(fleet.nodeOf(part))
                    || (part.progress() == Progress.RELEASING && fleet.nodeOf(part).up()))) {
      decision.record(new TrialBegan(number));
    }
  }

  /**
   * The upkeep waits for the approval, because an undo script could not take it back. What was
   * staged for the node's other tenants goes too.
   */
  private void sweep(String node) {
    if (outline.getSweeps()) {
      new PendingCleanups(decision).owe(List.of(node), number, 0);
      if (saga.triesByTenant()) {
        decision.record(new StagingNoted(number, node, false, null));
      }
    }
  }

  private void commitAgain(List<String> nodes) {
    move(nodes, Progress.TRYING);
    sendWithWork(nodes, new Commit(round(), saga.version()));
  }
}
