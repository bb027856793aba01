package dev.lockstep.membership;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.input.Ignored;
import dev.lockstep.reason.Code;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Inspect;
import dev.lockstep.schemas.Inspected;
import dev.lockstep.schemas.Intake;
import dev.lockstep.schemas.IntakeNoted;
import dev.lockstep.schemas.Join;
import dev.lockstep.schemas.JoinNoted;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.StandingChanged;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.Joins;
import dev.lockstep.state.NodeView;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Between two sagas, holds the queue while joining nodes take their last versions and are compared
 * with members. Without the hold, a busy fleet would always be a version ahead.
 */
public final class JoinBarrier {
  /** How long sagas wait for a joining node, and then how long it waits for its next turn. */
  private static final long PATIENCE = Duration.ofSeconds(10).toMillis();

  /** Several, so that one member's drift does not keep a node out. */
  static final int MEMBERS_ASKED = 3;

  private final Decision decision;
  private final FleetView fleet;
  private final Joining joining;

  public JoinBarrier(Decision decision) {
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
                    && node.trace() == null
                    && isCandidate(node)
                    && isReady(node))
        .forEach(new Resumption(decision)::conclude);
    while (true) {
      Intake intake = fleet.intake();
      List<NodeView> candidates = fleet.nodes().stream().filter(this::isCandidate).toList();
      boolean asking = intake != null && intake.getCall() != Joins.UNSET;
      if (!asking
          && (candidates.isEmpty() || (!members(false).isEmpty() && members(true).isEmpty()))) {
        close();
        return false;
      }
      if (intake == null) {
        decision.record(
            new IntakeNoted(
                new Intake(decision.now + PATIENCE, Joins.UNSET, List.of(), List.of(), Map.of())));
      } else if (asking
          && intake.getAnswers().size()
              == intake.getJoiners().size() + intake.getMembers().size()) {
        judge(intake);
      } else if (fleet.firstQueued().isPresent() && decision.isDue(intake.getUntil())) {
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
        ask(intake, candidates.stream().filter(this::isReady).toList());
      }
    }
  }

  public void read(NodeView node, Inspected inspected) {
    Intake intake = fleet.intake();
    if (intake != null && inspected.getCall() == intake.getCall() && isAsked(intake, node)) {
      Map<String, Inspected> answers = new HashMap<>(intake.getAnswers());
      answers.put(node.name(), inspected);
      decision.record(
          new IntakeNoted(
              new Intake(
                  intake.getUntil(),
                  intake.getCall(),
                  intake.getJoiners(),
                  intake.getMembers(),
                  answers)));
    }
  }

  /** The node's answer will not come, or no longer holds; the question is put again. */
  void callOff(NodeView node) {
    Intake intake = fleet.intake();
    if (intake != null && isAsked(intake, node)) {
      forgetQuestion(intake);
    }
  }

  private boolean isCandidate(NodeView node) {
    return node.isJoining()
        && node.up()
        && decision.isDue(node.join().getDueAt())
        && ((node.join().getNear() && !TakeBacks.holdsUp(fleet, node)) || isReady(node));
  }

  private boolean isReady(NodeView node) {
    Adoption adoption = new Adoption(decision, node);
    return !Joins.awaitsAnswer(node.join())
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
  private void ask(Intake intake, List<NodeView> ready) {
    NodeView first = ready.get(0);
    List<String> members =
        members(true).stream()
            .sorted(Comparator.comparing(member -> !major(member).equals(major(first))))
            .limit(MEMBERS_ASKED)
            .map(NodeView::name)
            .toList();
    // The first node of a fleet without members is what the others are compared with.
    List<String> joiners =
        ready.stream()
            .filter(
                node ->
                    node.join().getIgnore().equals(first.join().getIgnore())
                        && major(node).equals(major(first))
                        && comparesTenants(node) == comparesTenants(first))
            .limit(members.isEmpty() ? 1 : ready.size())
            .map(NodeView::name)
            .toList();

    decision.record(
        new IntakeNoted(
            new Intake(intake.getUntil(), decision.callId(), joiners, members, Map.of())));
    decision.send(
        Stream.concat(joiners.stream(), members.stream()).toList(),
        new Inspect(
            decision.callId(),
            Ignored.join(fleet.ignore(), first.join().getIgnore()),
            fleet.roles(),
            fleet.tenancy(),
            comparesTenants(first)));
  }

  /** Otherwise the ledger vouches for them. It does not for a former canary's. */
  private static boolean comparesTenants(NodeView node) {
    return node.trace() != null && !node.join().getAsIs();
  }

  private void judge(Intake intake) {
    forgetQuestion(intake);
    for (String name : intake.getJoiners()) {
      NodeView node = requireNonNull(fleet.node(name));
      Failure objection = objection(intake, node);
      if (objection != null) {
        joining.setBack(node, objection);
      } else if (new Adoption(decision, node).replacesLedger()) {
        new Adoption(decision, node).passComparison();
      } else {
        decision.record(new StandingChanged(name, Standing.MEMBER, null, List.of()));
      }
    }
  }

  private @Nullable Failure objection(Intake intake, NodeView node) {
    Inspected own = requireNonNull(intake.getAnswers().get(node.name()));
    Failure objection = own.getFailure();
    if (objection != null) {
      return objection;
    }
    List<NodeView> members =
        intake.getMembers().stream().map(name -> requireNonNull(fleet.node(name))).toList();
    if (members.isEmpty() && !node.wasMember() && !node.join().getAdopt()) {
      return Code.NOTHING_TO_COMPARE_WITH.with().failure(Cause.SCRIPT, node.name());
    }
    boolean hasPeer = members.stream().anyMatch(member -> major(member).equals(major(node)));
    for (NodeView member : members) {
      Inspected theirs = requireNonNull(intake.getAnswers().get(member.name()));
      if (theirs.getFailure() == null && matches(own, theirs, hasPeer)) {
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

  private void forgetQuestion(Intake intake) {
    decision.record(
        new IntakeNoted(
            new Intake(intake.getUntil(), Joins.UNSET, List.of(), List.of(), Map.of())));
  }

  /** An urgent saga does not wait. The joining nodes get another turn after it. */
  public void close() {
    if (fleet.intake() != null) {
      decision.record(new IntakeNoted(null));
    }
  }

  private static boolean isAsked(Intake intake, NodeView node) {
    return intake.getJoiners().contains(node.name()) || intake.getMembers().contains(node.name());
  }

  /**
   * Whether a node's schema is a member's, and so are those of its tenants if it has any. Across
   * major versions only what is portable counts.
   */
  static boolean matches(Inspected node, Inspected member, boolean sameMajor) {
    return sameMajor
        ? node.getDigest().equals(member.getDigest())
            && (node.getTenants().isEmpty() || node.getTenants().equals(member.getTenants()))
        : node.getPortable().equals(member.getPortable())
            && (node.getTenants().isEmpty()
                || node.getTenantsPortable().equals(member.getTenantsPortable()));
  }

  static String major(NodeView node) {
    return requireNonNull(node.announced()).getPostgres().replaceAll("\\D.*", "");
  }
}
