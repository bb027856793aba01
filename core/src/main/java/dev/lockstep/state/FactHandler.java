package dev.lockstep.state;

import dev.lockstep.log.Cases;
import dev.lockstep.schemas.AbortDecided;
import dev.lockstep.schemas.AlarmSet;
import dev.lockstep.schemas.AncestorFound;
import dev.lockstep.schemas.BystandersChosen;
import dev.lockstep.schemas.CancelRequested;
import dev.lockstep.schemas.CancellerNoted;
import dev.lockstep.schemas.ChainResumed;
import dev.lockstep.schemas.CommandSent;
import dev.lockstep.schemas.CommitDecided;
import dev.lockstep.schemas.ConsentGiven;
import dev.lockstep.schemas.DebtPaid;
import dev.lockstep.schemas.DebtRecorded;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.FleetCreated;
import dev.lockstep.schemas.IgnoreSet;
import dev.lockstep.schemas.IntakeNoted;
import dev.lockstep.schemas.JoinNoted;
import dev.lockstep.schemas.LeaveRequested;
import dev.lockstep.schemas.MigrationsMarked;
import dev.lockstep.schemas.NodeAdvanced;
import dev.lockstep.schemas.NodeArrived;
import dev.lockstep.schemas.NodeDeclared;
import dev.lockstep.schemas.NodeLost;
import dev.lockstep.schemas.NodeMoved;
import dev.lockstep.schemas.NodeReturned;
import dev.lockstep.schemas.PartsMoved;
import dev.lockstep.schemas.PromisesLapsed;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.RehearsalNoted;
import dev.lockstep.schemas.RehearsalPassed;
import dev.lockstep.schemas.RequestRepeated;
import dev.lockstep.schemas.RestoreNoted;
import dev.lockstep.schemas.RevisionRaised;
import dev.lockstep.schemas.RivalsNoted;
import dev.lockstep.schemas.RoundDisturbed;
import dev.lockstep.schemas.RoundOpened;
import dev.lockstep.schemas.RoundQueued;
import dev.lockstep.schemas.RoundReleased;
import dev.lockstep.schemas.RulesChanged;
import dev.lockstep.schemas.SagaAccepted;
import dev.lockstep.schemas.SagaApproved;
import dev.lockstep.schemas.SagaDequeued;
import dev.lockstep.schemas.SagaEnded;
import dev.lockstep.schemas.SagaHeld;
import dev.lockstep.schemas.SagaMadeUrgent;
import dev.lockstep.schemas.SagaPassed;
import dev.lockstep.schemas.SagaPromised;
import dev.lockstep.schemas.SagaQueued;
import dev.lockstep.schemas.SagaRecovered;
import dev.lockstep.schemas.SagaScheduled;
import dev.lockstep.schemas.SagaStarted;
import dev.lockstep.schemas.SecondApproverSet;
import dev.lockstep.schemas.SetbackSuffered;
import dev.lockstep.schemas.StagingNeeded;
import dev.lockstep.schemas.StagingNoted;
import dev.lockstep.schemas.StandingChanged;
import dev.lockstep.schemas.SuccessorNoted;
import dev.lockstep.schemas.TenancySet;
import dev.lockstep.schemas.TenantRequestEnded;
import dev.lockstep.schemas.TenantRequestNoted;
import dev.lockstep.schemas.TraceNoted;
import dev.lockstep.schemas.TranscriptSent;
import dev.lockstep.schemas.TrialBegan;
import dev.lockstep.schemas.TrialDecided;
import dev.lockstep.schemas.UpkeepCancelled;
import dev.lockstep.schemas.UrgencyRequested;
import dev.lockstep.schemas.VoteCounted;
import dev.lockstep.schemas.WarningRaised;
import dev.lockstep.schemas.WorkResumed;

/** Has a case for every fact that the journal can hold, also those of older rules. */
public interface FactHandler {
  Cases<FactHandler> CASES =
      new Cases<>(
          Entry.getClassSchema().getField("facts").schema().getElementType(), FactHandler.class);

  void on(Refusal fact);

  void on(FleetCreated fact);

  void on(NodeDeclared fact);

  void on(NodeArrived fact);

  void on(NodeLost fact);

  void on(DebtRecorded fact);

  void on(DebtPaid fact);

  void on(AlarmSet fact);

  void on(CommandSent fact);

  void on(SagaAccepted fact);

  void on(RequestRepeated fact);

  void on(CancelRequested fact);

  void on(SagaDequeued fact);

  void on(SagaStarted fact);

  void on(BystandersChosen fact);

  void on(PartsMoved fact);

  void on(StagingNoted fact);

  void on(RoundOpened fact);

  void on(VoteCounted fact);

  void on(RoundReleased fact);

  void on(SetbackSuffered fact);

  void on(CommitDecided fact);

  void on(AbortDecided fact);

  void on(WarningRaised fact);

  void on(SagaEnded fact);

  void on(ChainResumed fact);

  void on(NodeReturned fact);

  void on(StandingChanged fact);

  void on(LeaveRequested fact);

  void on(JoinNoted fact);

  void on(NodeAdvanced fact);

  void on(IntakeNoted fact);

  void on(IgnoreSet fact);

  void on(SagaScheduled fact);

  void on(SagaQueued fact);

  void on(SagaHeld fact);

  void on(SagaApproved fact);

  void on(RehearsalNoted fact);

  void on(RehearsalPassed fact);

  void on(MigrationsMarked fact);

  void on(SagaPromised fact);

  void on(PromisesLapsed fact);

  void on(RulesChanged fact);

  void on(SuccessorNoted fact);

  void on(NodeMoved fact);

  void on(RivalsNoted fact);

  void on(RevisionRaised fact);

  void on(TranscriptSent fact);

  void on(AncestorFound fact);

  void on(SagaRecovered fact);

  void on(WorkResumed fact);

  void on(RoundQueued fact);

  void on(RoundDisturbed fact);

  void on(SagaPassed fact);

  void on(SagaMadeUrgent fact);

  void on(UpkeepCancelled fact);

  void on(UrgencyRequested fact);

  void on(StagingNeeded fact);

  void on(TenancySet fact);

  void on(TenantRequestNoted fact);

  void on(TenantRequestEnded fact);

  void on(TrialDecided fact);

  void on(TrialBegan fact);

  void on(TraceNoted fact);

  void on(RestoreNoted fact);

  void on(SecondApproverSet fact);

  void on(ConsentGiven fact);

  void on(CancellerNoted fact);
}
