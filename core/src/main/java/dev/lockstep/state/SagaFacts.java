package dev.lockstep.state;

import static dev.lockstep.state.Facts.require;
import static java.util.Objects.requireNonNull;

import dev.lockstep.schemas.AbortDecided;
import dev.lockstep.schemas.BystandersChosen;
import dev.lockstep.schemas.CancelRequested;
import dev.lockstep.schemas.CancellerNoted;
import dev.lockstep.schemas.CommitDecided;
import dev.lockstep.schemas.ConsentGiven;
import dev.lockstep.schemas.Inspected;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Part;
import dev.lockstep.schemas.PartsMoved;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.RehearsalNoted;
import dev.lockstep.schemas.RehearsalPassed;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.RoundOpened;
import dev.lockstep.schemas.RoundReleased;
import dev.lockstep.schemas.SagaApproved;
import dev.lockstep.schemas.SagaHeld;
import dev.lockstep.schemas.SagaPassed;
import dev.lockstep.schemas.SagaState;
import dev.lockstep.schemas.SetbackSuffered;
import dev.lockstep.schemas.StagingNeeded;
import dev.lockstep.schemas.StagingNoted;
import dev.lockstep.schemas.TrialRow;
import dev.lockstep.schemas.TrialStage;
import dev.lockstep.schemas.UpkeepCancelled;
import dev.lockstep.schemas.VoteCounted;
import dev.lockstep.schemas.WarningRaised;
import dev.lockstep.schemas.WorkResumed;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.avro.specific.SpecificRecord;

/** Applies the facts about a saga that is under way. */
record SagaFacts(FleetRecords records, long time) {

  void on(CancelRequested fact) {
    records.change(fact.getSaga()).setCancelWanted(true);
  }

  void on(BystandersChosen fact) {
    records.requirePhase(fact.getSaga(), fact, Phase.STAGING, Phase.PREPARING);
    Set<String> chosen = Set.copyOf(fact.getNodes());
    records
        .change(fact.getSaga())
        .getParts()
        .forEach(part -> part.setBystander(chosen.contains(part.getNode())));
  }

  void on(PartsMoved fact) {
    records.requirePhase(fact.getSaga(), fact, phasesOf(fact.getProgress()));
    SagaState saga = records.change(fact.getSaga());
    fact.getNodes().forEach(node -> move(saga, part(saga, node), fact.getProgress()));
  }

  void on(StagingNoted fact) {
    records.requirePhase(fact.getSaga(), fact, Phase.STAGING, Phase.PREPARING);
    Part part = part(records.change(fact.getSaga()), fact.getNode());
    part.setStaged(fact.getStaged());
    part.setStagedAt(time);
    part.setFounders(fact.getFounders());
  }

  void on(StagingNeeded fact) {
    records.requirePhase(fact.getSaga(), fact, Phase.PREPARING);
    SagaState saga = records.change(fact.getSaga());
    require(!saga.getRoundOpen() && saga.getOutline().getOnline(), fact);
    saga.setOutline(Outline.newBuilder(saga.getOutline()).setStages(true).setSweeps(true).build());
    saga.setPhase(Phase.STAGING);
  }

  void on(RoundOpened fact) {
    records.requirePhase(fact.getRound().getSaga(), fact, Phase.STAGING, Phase.PREPARING);
    require(
        records.active().stream()
            .map(number -> new SagaView(records.saga(number.longValue())))
            .noneMatch(other -> other.roundOpen() || other.hasMember(Participant::isUnconfirmed)),
        fact);
    require(
        records.saga(fact.getRound().getSaga()).getVersion() == records.fleet().getVersion() + 1,
        fact);
    SagaState saga = records.change(fact.getRound().getSaga());
    // Staging may have taken hours; the time to retry for starts anew with the rounds.
    saga.setGiveUpAt(saga.getRound() == null ? 0 : saga.getGiveUpAt());
    saga.setPhase(Phase.PREPARING);
    saga.setRound(fact.getRound());
    records.fleet().setOpenedAt(fact.getRound().getOpenedAt());
    saga.setRoundOpen(true);
    records.fleet().setDisturbed(false);
    if (!new SagaView(saga).wasTried()) {
      saga.getReshaped().clear();
    }
    moveAll(saga, Progress.PREPARING);
  }

  void on(VoteCounted fact) {
    requireOpen(fact.getVote().getRound(), fact);
    SagaState saga = records.change(fact.getVote().getRound().getSaga());
    Part part = part(saga, fact.getNode());
    part.setProgress(Progress.PREPARED);
    records.tallies.update(saga, tally -> tally.countVote(fact.getNode()));
    part.setMode(fact.getVote().getMode());
    part.setWhy(fact.getVote().getWhy());
    // A canary's last vote may run no script, and then counts no tenants.
    if (!part.getTried() || fact.getVote().getTenants() != null) {
      part.setTenants(fact.getVote().getTenants());
    }
    addReshaped(saga, fact.getVote().getReshaped());
  }

  void on(RoundReleased fact) {
    requireOpen(fact.getRound(), fact);
    SagaState saga = records.change(fact.getRound().getSaga());
    saga.setRoundOpen(false);
    saga.setOverruns(saga.getOverruns() + (fact.getOverrun() ? 1 : 0));
    moveAll(saga, Progress.RELEASING);
  }

  void on(SetbackSuffered fact) {
    SagaState saga = records.change(fact.getSaga());
    saga.setSetbacks(saga.getSetbacks() + (fact.getRetryAt() > saga.getRetryAt() ? 1 : 0));
    saga.setSetback(fact.getFailure());
    saga.setRetryAt(fact.getRetryAt());
    saga.setGiveUpAt(fact.getGiveUpAt());
    saga.setWorkingSince(0);
  }

  void on(CommitDecided fact) {
    require(
        records.saga(fact.getSaga()).getRoundOpen()
            && fact.getVersion() == records.fleet().getVersion() + 1
            && !new SagaView(records.saga(fact.getSaga()))
                .hasMember(part -> part.progress() != Progress.PREPARED),
        fact);
    SagaState saga = records.change(fact.getSaga());
    records.fleet().setVersion(fact.getVersion());
    records.fleet().setRestored(false);
    saga.setPhase(Phase.COMMITTING);
    saga.setRoundOpen(false);
    saga.setSetback(null);
    moveAll(saga, Progress.COMMITTING);
  }

  void on(AbortDecided fact) {
    require(
        new SagaView(records.saga(fact.getSaga())).isUndecided()
            && !records.saga(fact.getSaga()).getRoundOpen(),
        fact);
    SagaState saga = records.change(fact.getSaga());
    saga.setPhase(Phase.COMPENSATING);
    saga.setError(fact.getError());
    saga.setCancelled(fact.getCancelled());
    saga.getReshaped().clear();
  }

  void on(WarningRaised fact) {
    List<String> warnings = records.change(fact.getSaga()).getWarnings();
    if (!warnings.contains(fact.getWarning())) {
      warnings.add(fact.getWarning());
    }
  }

  void on(SagaHeld fact) {
    records.requirePhase(fact.getSaga(), fact, Phase.STAGING, Phase.PREPARING);
    SagaState saga = records.change(fact.getSaga());
    saga.setPhase(Phase.HELD);
    saga.setSetback(null);
    saga.setGiveUpAt(0);
  }

  void on(ConsentGiven fact) {
    require(new SagaView(records.saga(fact.getSaga())).awaitsConsent(), fact);
    SagaState saga = records.change(fact.getSaga());
    saga.setConsented(true);
    saga.setApprovedBy(fact.getBy());
    if (saga.getPhase() == Phase.HELD) {
      saga.setPhase(saga.getOutline().getStages() ? Phase.STAGING : Phase.PREPARING);
    }
  }

  void on(CancellerNoted fact) {
    records.change(fact.getSaga()).setCancelledBy(fact.getBy());
  }

  void on(SagaApproved fact) {
    records.requirePhase(
        fact.getSaga(),
        fact,
        Phase.QUEUED,
        Phase.STAGING,
        Phase.HELD,
        Phase.PREPARING,
        Phase.TRIAL);
    SagaState saga = records.change(fact.getSaga());
    saga.setApproved(true);
    saga.setApprovedBy(fact.getBy().isEmpty() ? null : fact.getBy());
    SagaView view = new SagaView(saga);
    saga.setPhase(view.waitsForPerson() ? Phase.PREPARING : saga.getPhase());
    if (view.hasCanaries()) {
      ScopeFacts.tryAnew(saga);
      saga.setRehearsalDue(view.isBatched());
    }
  }

  void on(RehearsalNoted fact) {
    requireOpen(fact.getRehearsal().getRound(), fact);
    SagaState saga = records.change(fact.getRehearsal().getRound().getSaga());
    part(saga, fact.getNode()).setRehearsal(fact.getRehearsal());
    if (fact.getRehearsal().getTenants() != null) {
      part(saga, fact.getNode()).setTenants(fact.getRehearsal().getTenants());
    }
    part(saga, fact.getNode()).setProgress(Progress.READY);
    addReshaped(saga, fact.getRehearsal().getReshaped());
  }

  void on(RehearsalPassed fact) {
    records.requirePhase(fact.getSaga(), fact, Phase.PREPARING);
    SagaState saga = records.change(fact.getSaga());
    if (saga.getOutline().getOptions().getDryRun()) {
      saga.setPhase(Phase.COMPENSATING);
    } else {
      moveAll(saga, Progress.READY);
      saga.setTrial(saga.getRehearsalDue() ? saga.getTrial() : TrialStage.VOTE);
      saga.setRehearsalDue(false);
    }
  }

  void on(WorkResumed fact) {
    records.change(fact.getSaga()).setWorkingSince(time);
  }

  void on(SagaPassed fact) {
    records.requirePhase(fact.getSaga(), fact, Phase.STAGING, Phase.HELD, Phase.PREPARING);
    SagaState saga = records.change(fact.getSaga());
    require(
        saga.getVersion() == records.fleet().getVersion() && !new SagaView(saga).wasTried(), fact);
    saga.setTrial(TrialStage.REHEARSAL);
    if (new SagaView(saga).isBatched()) {
      ScopeFacts.rehearseAgain(saga);
    }
    // What every member has checked against the version before need not be checked against older
    // ones.
    boolean checked = !new SagaView(saga).hasMember(part -> !part.staged());
    if ((saga.getPassedAt() == 0 || checked)
        && saga.getOutline().getStages()
        && saga.getParts().stream().anyMatch(Part::getTouched)) {
      saga.setPassedAt(records.fleet().getVersion());
    }
    saga.setVersion(records.fleet().getVersion() + 1);
    if (!new SagaView(saga).stagesForGood()) {
      saga.getParts().forEach(part -> part.setStaged(false));
    }
  }

  void on(UpkeepCancelled fact) {
    records.requirePhase(fact.getSaga(), fact, Phase.COMMITTING);
    records.change(fact.getSaga()).setUpkeepCancelled(true);
  }

  private void requireOpen(Round round, SpecificRecord fact) {
    SagaState saga = records.saga(round.getSaga());
    require(saga.getRoundOpen() && Objects.equals(round, saga.getRound()), fact);
  }

  private static Phase[] phasesOf(Progress progress) {
    return switch (progress) {
      case READY, TRIAL -> new Phase[] {Phase.STAGING, Phase.PREPARING, Phase.TRIAL};
      case WAITING, STAGING, PREPARING, PREPARED, RELEASING, TRYING, FAILED ->
          new Phase[] {Phase.STAGING, Phase.PREPARING};
      case COMMITTING, STUCK, SWEEPING, COMMITTED -> new Phase[] {Phase.COMMITTING};
      case CLEANING -> new Phase[] {Phase.COMPENSATING, Phase.COMMITTING};
      case CLEAN -> new Phase[] {Phase.COMPENSATING};
      case LEFT ->
          new Phase[] {Phase.STAGING, Phase.HELD, Phase.PREPARING, Phase.TRIAL, Phase.COMMITTING};
    };
  }

  private void move(SagaState saga, Part part, Progress progress) {
    part.setProgress(progress);
    part.setTouched(
        part.getTouched() || progress == Progress.STAGING || progress == Progress.PREPARING);
    boolean confirmed = progress == Progress.SWEEPING || progress == Progress.COMMITTED;
    if (confirmed) {
      // A later saga may have passed this one's upkeep.
      NodeState node = records.knownNode(part.getNode());
      NodeFacts.advance(node, Math.max(node.getVersion(), saga.getVersion()));
      records.tallies.update(saga, tally -> tally.countConfirmation(part.getNode()));
    }
    if ((confirmed || progress == Progress.LEFT)
        && saga.getSetback() != null
        && part.getNode().equals(saga.getSetback().getNode())) {
      saga.setSetback(null);
    }
    if (progress == Progress.STAGING) {
      saga.setPhase(Phase.STAGING);
    }
    if (progress == Progress.TRYING) {
      part.setTried(true);
      Outline outline = saga.getOutline();
      NodeState node = records.knownNode(part.getNode());
      TrialRow trial =
          new TrialRow(outline.getId(), outline.getUid(), new SagaView(saga).triesByTenant());
      Inspected before = requireNonNull(part.getRehearsal()).getBefore();
      // A canary of an earlier wave can no longer see its schema without the change.
      node.setTrace(
          TrialMarkers.of(
              trial,
              saga.getVersion(),
              before == null && node.getTrace() != null ? node.getTrace().getBefore() : before));
    }
  }

  void moveAll(SagaState saga, Progress progress) {
    saga.getParts().stream()
        .filter(
            part -> new Participant(part).takesPart() && new SagaView(saga).isVoter(part.getNode()))
        .forEach(part -> move(saga, part, progress));
  }

  private static void addReshaped(SagaState saga, List<String> more) {
    saga.setReshaped(
        new ArrayList<>(
            Stream.concat(saga.getReshaped().stream(), more.stream())
                .distinct()
                .sorted()
                .toList()));
  }

  private static Part part(SagaState saga, String node) {
    return requireNonNull(Lists.find(saga.getParts(), Part::getNode, node));
  }
}
