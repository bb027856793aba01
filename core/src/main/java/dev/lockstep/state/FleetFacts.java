package dev.lockstep.state;

import static dev.lockstep.state.Facts.require;

import dev.lockstep.round.Epochs;
import dev.lockstep.schemas.AlarmSet;
import dev.lockstep.schemas.AlterTenant;
import dev.lockstep.schemas.AncestorFound;
import dev.lockstep.schemas.CommandSent;
import dev.lockstep.schemas.DiscoveryNoted;
import dev.lockstep.schemas.FleetCreated;
import dev.lockstep.schemas.FleetState;
import dev.lockstep.schemas.IgnoreSet;
import dev.lockstep.schemas.IntakeNoted;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.RequestRepeated;
import dev.lockstep.schemas.RestoreNoted;
import dev.lockstep.schemas.RevisionRaised;
import dev.lockstep.schemas.RulesChanged;
import dev.lockstep.schemas.SecondApproverSet;
import dev.lockstep.schemas.TenancySet;
import dev.lockstep.schemas.TenantRequest;
import dev.lockstep.schemas.TenantRequestEnded;
import dev.lockstep.schemas.TenantRequestNoted;
import java.util.ArrayList;
import java.util.List;

/** Applies the facts about a fleet as a whole. */
record FleetFacts(FleetRecords records) {

  void on(Refusal fact) {}

  void on(RequestRepeated fact) {}

  void on(CommandSent fact) {}

  void on(FleetCreated fact) {
    require(!records.exists(), fact);
    records.create(
        FleetState.newBuilder()
            .setId(fact.getId())
            .setPartition(fact.getPartition())
            .setNodes(new ArrayList<>())
            .setSchedule(new ArrayList<>())
            .setPromised(new ArrayList<>())
            .setAncestors(new ArrayList<>())
            .setUrgentQueue(new ArrayList<>())
            .setUrgentRunning(new ArrayList<>())
            .setUrgentWanted(new ArrayList<>())
            .setTenantRequests(new ArrayList<>())
            .setUndoing(new ArrayList<>())
            .build());
  }

  void on(RulesChanged fact) {
    require(fact.getRules() > records.fleet().getRules(), fact);
    records.fleet().setRules(fact.getRules());
  }

  void on(RevisionRaised fact) {
    require(fact.getRevision() > records.fleet().getRevision(), fact);
    records.fleet().setRevision(fact.getRevision());
  }

  void on(AncestorFound fact) {
    records.fleet().getAncestors().add(fact.getFleetId());
  }

  void on(AlarmSet fact) {
    records.fleet().setAlarm(fact.getAt());
  }

  void on(TenancySet fact) {
    records.fleet().setTenancy(fact.getTenancy());
  }

  void on(TenantRequestNoted fact) {
    TenantRequest noted = fact.getRequest();
    List<TenantRequest> requests = records.fleet().getTenantRequests();
    if (noted.getSentTo() == Epochs.NONE) {
      requests.add(noted);
    } else {
      requests.replaceAll(
          each -> isRequest(each, noted.getCall(), noted.getRequest()) ? noted : each);
    }
  }

  void on(TenantRequestEnded fact) {
    require(
        records
            .fleet()
            .getTenantRequests()
            .removeIf(each -> isRequest(each, fact.getCall(), fact.getRequest())),
        fact);
  }

  private static boolean isRequest(TenantRequest each, long call, AlterTenant request) {
    return each.getCall() == call && each.getRequest().getNode().equals(request.getNode());
  }

  void on(IgnoreSet fact) {
    records.fleet().setIgnore(fact.getPatterns());
  }

  void on(SecondApproverSet fact) {
    records.fleet().setSecondApprover(fact.getRequired());
  }

  void on(RestoreNoted fact) {
    records.fleet().setRestored(true);
  }

  void on(IntakeNoted fact) {
    records.fleet().setIntake(fact.getIntake());
  }

  void on(DiscoveryNoted fact) {
    records.fleet().setDiscoveryProblem(fact.getProblem());
  }
}
