package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;

import dev.lockstep.events.Digests;
import dev.lockstep.events.Limits;
import dev.lockstep.events.Plans;
import dev.lockstep.saga.Members;
import dev.lockstep.schemas.ChainResumed;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.RequestRepeated;
import dev.lockstep.schemas.SagaAccepted;
import dev.lockstep.schemas.SagaQueued;
import dev.lockstep.schemas.SagaScheduled;
import dev.lockstep.schemas.Scope;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.Submit;
import dev.lockstep.schemas.WarningRaised;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.SagaView;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Accepts a planned submit into the queue, as one saga or as a chain, or says why not. */
final class Admission {
  private final Decision decision;
  private final FleetView fleet;

  Admission(Decision decision) {
    this.decision = decision;
    this.fleet = decision.fleet;
  }

  void submit(Planned planned, long offset) {
    Submit submit = planned.getSubmit();
    SagaView first = fleet.saga(submit.getId());
    if (first != null
        && first.outline().getOptions().getDryRun() != submit.getOptions().getDryRun()) {
      decision.record(
          conflict(
              "the id "
                  + submit.getId()
                  + " already belongs to a "
                  + (submit.getOptions().getDryRun() ? "real" : "dry")
                  + " run; choose a new id"));
      return;
    }
    if (first != null && first.outline().getScriptDigest().equals(planned.getScriptDigest())) {
      decision.record(
          new RequestRepeated(
              first.outline().getNumber(),
              first.isRecovered() ? List.of() : differences(first.outline(), planned)));
      return;
    }
    if (first != null && first.outline().getScriptDigest().isEmpty()) {
      decision.record(
          conflict(
              "the ledgers show that a saga with the id "
                  + submit.getId()
                  + " has run, but not its script; leave it out if this is the same, or choose a new id"));
      return;
    }
    Optional<Failure> absentee =
        first == null && submit.getOptions().getRequireAll() && submit.getAt() <= decision.now
            ? Members.absentee(fleet)
            : Optional.empty();
    if (absentee.isPresent()) {
      decision.refuse(Objection.CONFLICT, absentee.get().getMessage());
      return;
    }
    List<Long> done = new ArrayList<>();
    Refusal refusal =
        first != null
            ? conflict(
                "the id " + submit.getId() + " already belongs to another script; choose a new id")
            : check(planned);
    if (refusal == null && submit.getResume() != null) {
      refusal = resume(submit.getResume(), planned.getPlans(), done);
    }
    if (refusal != null) {
      decision.record(refusal);
      return;
    }
    accept(planned, offset, done);
  }

  /** The flags in which a repeated submit differs from the first. */
  private static List<String> differences(Outline first, Planned planned) {
    Submit again = planned.getSubmit();
    Options before = first.getOptions();
    Options now = again.getOptions();
    Map<String, Boolean> differs = new LinkedHashMap<>();
    differs.put("--at", first.getAt() != again.getAt());
    differs.put("--hold", before.getHold() != now.getHold());
    // The last step of a chain comes after the step before it.
    differs.put(
        "--after", first.getSteps() == 1 && !Objects.equals(first.getAfter(), again.getAfter()));
    differs.put("--commit", before.getCommit() != now.getCommit());
    differs.put("--lock-timeout", before.getLockTimeout() != now.getLockTimeout());
    differs.put("--lock-budget", before.getLockBudget() != now.getLockBudget());
    differs.put("--retry-for", before.getRetryFor() != now.getRetryFor());
    differs.put("--statement-timeout", before.getStatementTimeout() != now.getStatementTimeout());
    differs.put("--await-replicas", before.getAwaitReplicas() != now.getAwaitReplicas());
    differs.put("--require-all", before.getRequireAll() != now.getRequireAll());
    differs.put("--steps", first.getSteps() != planned.getPlans().size());
    return differs.entrySet().stream().filter(Map.Entry::getValue).map(Map.Entry::getKey).toList();
  }

  private @Nullable Refusal check(Planned planned) {
    List<Plan> plans = planned.getPlans();
    List<NodeView> nodes = fleet.nodes();
    if (nodes.stream().allMatch(node -> node.standing() == Standing.REMOVED)) {
      return new Refusal(
          Objection.INVALID,
          "fleet "
              + fleet.name()
              + " has no nodes; check --fleet, or declare them with server --node or node add",
          null);
    }
    if (fleet.queued() + plans.size() > Limits.QUEUE) {
      return new Refusal(
          Objection.BUSY,
          "the fleet's queue is full (" + Limits.QUEUE + " sagas); try again later",
          null);
    }
    if (planned.getSubmit().getAt() > decision.now
        && fleet.schedule().size() + plans.size() > Limits.SCHEDULED) {
      return new Refusal(
          Objection.BUSY,
          "the fleet has " + Limits.SCHEDULED + " scheduled sagas, which is the limit",
          null);
    }
    for (int step = 1; step < plans.size(); step++) {
      String id = stepId(planned, step);
      if (fleet.saga(id) != null) {
        return conflict("a step needs the id " + id + ", which is taken; choose a new id");
      }
    }
    Plan plan = plans.get(0);
    if (plan.getScope() == Scope.MIXED) {
      List<String> sharing =
          Members.bystanders(nodes.stream().filter(node -> node.isMember() && node.up()).toList());
      if (!sharing.isEmpty()) {
        return new Refusal(
            Objection.INVALID, Members.mixedOnSharedServer(sharing.get(0)), plan.getMixedAt());
      }
    }
    return null;
  }

  /** Collects the committed steps of an earlier attempt, which the script must still begin with. */
  private @Nullable Refusal resume(String id, List<Plan> plans, List<Long> done) {
    SagaView last = fleet.saga(id);
    if (last == null) {
      return new Refusal(Objection.INVALID, "there is no saga " + id + " to resume", null);
    }
    if (last.outline().getStep() != last.outline().getSteps()) {
      return conflict(
          id
              + " is one step of a chain; resume the chain, "
              + id.substring(0, id.lastIndexOf('~')));
    }
    if (last.phase() != Phase.ABORTED) {
      return conflict("only an aborted chain can be resumed, and " + id + " is not aborted");
    }
    for (long number : last.outline().getEarlier()) {
      SagaView step = fleet.saga(number);
      if (step.phase() == Phase.ABORTED) {
        break;
      }
      if (step.phase() != Phase.COMMITTED) {
        return conflict("step " + step.outline().getId() + " has not ended yet; wait for it");
      }
      if (done.size() >= plans.size() - 1
          || !plans.get(done.size()).getDigest().equals(step.outline().getPlanDigest())) {
        return conflict(
            "step "
                + (done.size() + 1)
                + " of "
                + id
                + " has committed, so the script must keep it unchanged and have more after it"
                + (last.outline().getMigrating() == null
                    ? ""
                    : "; if nothing is left to do, use --mark-applied"));
      }
      done.add(number);
    }
    // Resuming the same attempt twice would run twice whatever the first resumption committed.
    if (last.resumedBy() != null) {
      return conflict(
          id + " was already resumed as " + last.resumedBy() + "; resume that one instead");
    }
    return null;
  }

  private void accept(Planned planned, long offset, List<Long> done) {
    Submit submit = planned.getSubmit();
    int steps = planned.getPlans().size();
    List<Long> earlier = new ArrayList<>(done);
    String after = submit.getAfter();
    if (submit.getResume() != null) {
      decision.record(
          new ChainResumed(
              requireNonNull(fleet.saga(submit.getResume())).outline().getNumber(),
              submit.getId()));
    }
    for (int step = done.size() + 1; step <= steps; step++) {
      Plan plan = planned.getPlans().get(step - 1);
      long number = offset * Limits.STEPS + step - 1;
      String id = stepId(planned, step);
      decision.record(
          new SagaAccepted(
              new Outline(
                  number,
                  id,
                  planned.getScriptDigest(),
                  plan.getDigest(),
                  submit.getOptions(),
                  plan.getScope(),
                  plan.getMixedAt(),
                  Plans.stages(plan),
                  Plans.sweeps(plan),
                  Plans.has(plan, Kind.REINDEX_CONCURRENTLY),
                  after,
                  step,
                  steps,
                  step == steps ? List.copyOf(earlier) : List.of(),
                  submit.getAt(),
                  submit.getMigrating(),
                  decision.sender,
                  Digests.of(fleet.id() + "/" + number + "/" + decision.now, 12))));
      decision.record(
          submit.getAt() > decision.now
              ? new SagaScheduled(number, submit.getAt())
              : new SagaQueued(number));
      if (submit.getAt() > 0 && submit.getAt() < decision.now - Duration.ofMinutes(1).toMillis()) {
        decision.record(
            new WarningRaised(
                number, "the time of --at had passed, so it entered the queue at once"));
      }
      plan.getWarnings().forEach(warning -> decision.record(new WarningRaised(number, warning)));
      earlier.add(number);
      after = id;
    }
  }

  /**
   * The last step carries the submitted id, so that waiting for that id waits for the whole chain.
   */
  private static String stepId(Planned planned, int step) {
    return planned.getSubmit().getId() + (step == planned.getPlans().size() ? "" : "~" + step);
  }

  private static Refusal conflict(String message) {
    return new Refusal(Objection.CONFLICT, message, null);
  }
}
