package dev.lockstep.membership;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.history.Comparison;
import dev.lockstep.reason.Code;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Inspected;
import dev.lockstep.schemas.Intake;
import dev.lockstep.schemas.IntakeNoted;
import dev.lockstep.schemas.Join;
import dev.lockstep.schemas.JoinNoted;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.StandingChanged;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.Outstanding;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Between two sagas, holds the queue while joining nodes take their last versions and are compared
 * with members. Without the hold, a busy fleet would always be a version ahead.
 */
public final class JoinWindow {
  /** How long sagas wait for a joining node, and then how long it waits for its next turn. */
  private static final long PATIENCE = Duration.ofSeconds(10).toMillis();

  private final Decision decision;
  private final FleetView fleet;
  private final Joining joining;

  public JoinWindow(Decision decision) {
    this.decision = decision;
    this.fleet = decision.fleet;
    this.joining = new Joining(decision);
  }

  /** Call it only while no saga is active. Returns whether the next plain one must wait. */
  public boolean holdQueue() {
    fleet.nodes().stream()
        .filter(
            node ->
                node.join().getUnasked()
                    && node.trialMarker() == null
                    && isCandidate(node)
                    && isReady(node))
        .forEach(new UnaskedAdoption(decision)::conclude);
    while (true) {
      Intake window = fleet.joinWindow();
      List<NodeView> candidates = fleet.nodes().stream().filter(this::isCandidate).toList();
      boolean asking = window != null && Outstanding.of(window).isOut();
      if (!asking
          && (candidates.isEmpty() || (!members(false).isEmpty() && members(true).isEmpty()))) {
        close();
        return false;
      }
      if (window == null) {
        decision.record(
            new IntakeNoted(
                new Intake(
                    decision.now + PATIENCE, Outstanding.UNSET, List.of(), List.of(), Map.of())));
      } else if (asking
          && window.getAnswers().size()
              == window.getJoiners().size() + window.getMembers().size()) {
        judge(window);
      } else if (fleet.firstQueued().isPresent() && decision.isDue(window.getUntil())) {
        candidates.forEach(
            node ->
                decision.record(
                    new JoinNoted(
                        node.name(),
                        Join.newBuilder(node.join())
                            .setNear(false)
                            .setDueAt(decision.now + PATIENCE)
                            .build())));
        close();
        return false;
      } else if (asking || candidates.stream().noneMatch(this::isReady) || awaitsFirstMember()) {
        return true;
      } else {
        ask(window, candidates.stream().filter(this::isReady).toList());
      }
    }
  }

  public void read(NodeView node, Inspected inspected) {
    Intake window = fleet.joinWindow();
    if (window != null
        && Outstanding.of(window).isAnsweredBy(inspected.getCall())
        && isAsked(window, node)) {
      Map<String, Inspected> answers = new HashMap<>(window.getAnswers());
      answers.put(node.name(), inspected);
      decision.record(
          new IntakeNoted(
              new Intake(
                  window.getUntil(),
                  window.getCall(),
                  window.getJoiners(),
                  window.getMembers(),
                  answers)));
    }
  }

  /** The node's answer will not come, or no longer holds; the question is put again. */
  void callOff(NodeView node) {
    Intake window = fleet.joinWindow();
    if (window != null && isAsked(window, node)) {
      forgetQuestion(window);
    }
  }

  private boolean isCandidate(NodeView node) {
    return node.isJoining()
        && node.up()
        && decision.isDue(node.joinOrder().dueAt())
        && ((node.join().getNear() && !TakeBacks.holdsUp(fleet, node)) || isReady(node));
  }

  private boolean isReady(NodeView node) {
    Adoption adoption = new Adoption(decision, node);
    return !node.joinOrder().isOut()
        && !adoption.hasSteps()
        && (!TakeBacks.holdsUp(fleet, node) || adoption.replacesLedger())
        && (node.version() == fleet.version() || adoption.replacesLedger());
  }

  private boolean awaitsFirstMember() {
    return members(false).isEmpty()
        && fleet.nodes().stream()
            .anyMatch(
                node -> node.isJoining() && node.up() && node.join().getNear() && !isReady(node));
  }

  /**
   * Asks the nodes that can share one question, and members of their major version if there are
   * any.
   */
  private void ask(Intake window, List<NodeView> ready) {
    NodeView first = ready.get(0);
    List<String> members =
        Comparison.witnesses(members(false), first).stream().map(NodeView::name).toList();
    // The first node of a fleet without members is what the others are compared with.
    List<String> joiners =
        ready.stream()
            .filter(
                node ->
                    node.join().getIgnore().equals(first.join().getIgnore())
                        && Comparison.haveOneMajor(node, first)
                        && comparesTenants(node) == comparesTenants(first))
            .limit(members.isEmpty() ? 1 : ready.size())
            .map(NodeView::name)
            .toList();

    decision.record(
        new IntakeNoted(
            new Intake(window.getUntil(), decision.callId(), joiners, members, Map.of())));
    decision.send(
        Stream.concat(joiners.stream(), members.stream()).toList(),
        Comparison.question(
            fleet, decision.callId(), first.join().getIgnore(), comparesTenants(first)));
  }

  /** Otherwise the ledger vouches for them. It does not for a former canary's. */
  private static boolean comparesTenants(NodeView node) {
    return node.trialMarker() != null && !node.join().getAsIs();
  }

  private void judge(Intake window) {
    forgetQuestion(window);
    for (String name : window.getJoiners()) {
      NodeView node = requireNonNull(fleet.node(name));
      Failure objection = objection(window, node);
      if (objection != null) {
        joining.setBack(node, objection);
      } else if (new Adoption(decision, node).replacesLedger()) {
        new Adoption(decision, node).passComparison();
      } else {
        decision.record(new StandingChanged(name, Standing.MEMBER, null, List.of()));
        new TenantRequests(decision).lookSoon(requireNonNull(fleet.node(name)));
      }
    }
  }

  private @Nullable Failure objection(Intake window, NodeView node) {
    Inspected own = requireNonNull(window.getAnswers().get(node.name()));
    Failure objection = own.getFailure();
    if (objection != null) {
      return objection;
    }
    List<NodeView> members =
        window.getMembers().stream().map(name -> requireNonNull(fleet.node(name))).toList();
    if (members.isEmpty() && !node.wasMember() && !node.join().getAdopt()) {
      return Code.NOTHING_TO_COMPARE_WITH.with().failure(Cause.SCRIPT, node.name());
    }
    boolean hasPeer = members.stream().anyMatch(member -> Comparison.haveOneMajor(member, node));
    for (NodeView member : members) {
      Inspected theirs = requireNonNull(window.getAnswers().get(member.name()));
      if (theirs.getFailure() == null && Comparison.areAlike(own, theirs, hasPeer)) {
        return null;
      }
      if (objection == null) {
        objection =
            requireNonNullElse(
                theirs.getFailure(), Code.SCHEMA_DIFFERS.with().failure(Cause.SCRIPT, node.name()));
      }
    }
    return objection;
  }

  /** One that has never been seen is a member only by its declaration, and is not waited for. */
  private List<NodeView> members(boolean onlyUp) {
    return fleet.nodes().stream()
        .filter(node -> node.isMember() && node.announced() != null && (node.up() || !onlyUp))
        .toList();
  }

  private void forgetQuestion(Intake window) {
    decision.record(
        new IntakeNoted(
            new Intake(window.getUntil(), Outstanding.UNSET, List.of(), List.of(), Map.of())));
  }

  /** An urgent saga does not wait. The joining nodes get another turn after it. */
  public void close() {
    if (fleet.joinWindow() != null) {
      decision.record(new IntakeNoted(null));
    }
  }

  private static boolean isAsked(Intake window, NodeView node) {
    return window.getJoiners().contains(node.name()) || window.getMembers().contains(node.name());
  }
}
