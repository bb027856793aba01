package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.events.Failures;
import dev.lockstep.events.Ignored;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Inspect;
import dev.lockstep.schemas.Inspected;
import dev.lockstep.schemas.Intake;
import dev.lockstep.schemas.IntakeNoted;
import dev.lockstep.schemas.Join;
import dev.lockstep.schemas.JoinNoted;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.StandingChanged;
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
final class Intakes {
  /** How long sagas wait for a joining node, and then how long it waits for its next turn. */
  private static final long PATIENCE = Duration.ofSeconds(10).toMillis();

  /** Several, so that one member's drift does not keep a node out. */
  private static final int MEMBERS_ASKED = 3;

  private final Decision decision;
  private final Book book;
  private final Joining joining;

  Intakes(Decision decision) {
    this.decision = decision;
    this.book = decision.book;
    this.joining = new Joining(decision);
  }

  /** Call it only between sagas. Returns whether the next one must wait. */
  boolean holdQueue() {
    while (true) {
      Intake intake = book.fleet().getIntake();
      List<NodeState> candidates =
          book.fleet().getNodes().stream().filter(this::isCandidate).toList();
      boolean asking = intake != null && intake.getCall() != Book.NONE;
      if (!asking
          && (candidates.isEmpty() || (!members(false).isEmpty() && members(true).isEmpty()))) {
        close();
        return false;
      }
      if (intake == null) {
        decision.record(
            new IntakeNoted(
                new Intake(decision.now + PATIENCE, Book.NONE, List.of(), List.of(), Map.of())));
      } else if (asking
          && intake.getAnswers().size()
              == intake.getJoiners().size() + intake.getMembers().size()) {
        judge(intake);
      } else if (book.fleet().getHead() != Book.NONE && decision.isDue(intake.getUntil())) {
        candidates.forEach(
            node ->
                decision.record(
                    new JoinNoted(
                        node.getName(),
                        Join.newBuilder(node.getJoin())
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

  void read(NodeState node, Inspected inspected) {
    Intake intake = book.fleet().getIntake();
    if (intake != null && inspected.getCall() == intake.getCall() && isAsked(intake, node)) {
      Map<String, Inspected> answers = new HashMap<>(intake.getAnswers());
      answers.put(node.getName(), inspected);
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
  void callOff(NodeState node) {
    Intake intake = book.fleet().getIntake();
    if (intake != null && isAsked(intake, node)) {
      forgetQuestion(intake);
    }
  }

  private boolean isCandidate(NodeState node) {
    return Joining.isJoining(node)
        && node.getUp()
        && decision.isDue(node.getJoin().getDueAt())
        && (node.getJoin().getNear() || isReady(node));
  }

  private boolean isReady(NodeState node) {
    Adoption adoption = new Adoption(decision, node);
    return node.getJoin().getCall() == Book.NONE
        && !adoption.hasSteps()
        && (node.getVersion() == book.fleet().getVersion() || adoption.replacesLedger());
  }

  private boolean awaitsFirstMember() {
    return members(false).isEmpty()
        && book.fleet().getNodes().stream()
            .anyMatch(
                node ->
                    Joining.isJoining(node)
                        && node.getUp()
                        && node.getJoin().getNear()
                        && !isReady(node));
  }

  /**
   * Asks the nodes that can share one question, and members of their major version if there are
   * any.
   */
  private void ask(Intake intake, List<NodeState> ready) {
    NodeState first = ready.get(0);
    List<String> members =
        members(true).stream()
            .sorted(Comparator.comparing(member -> !major(member).equals(major(first))))
            .limit(MEMBERS_ASKED)
            .map(NodeState::getName)
            .toList();
    // The first node of a fleet without members is what the others are compared with.
    List<String> joiners =
        ready.stream()
            .filter(
                node ->
                    node.getJoin().getIgnore().equals(first.getJoin().getIgnore())
                        && major(node).equals(major(first)))
            .limit(members.isEmpty() ? 1 : ready.size())
            .map(NodeState::getName)
            .toList();

    decision.record(
        new IntakeNoted(
            new Intake(intake.getUntil(), decision.call(), joiners, members, Map.of())));
    decision.send(
        Stream.concat(joiners.stream(), members.stream()).toList(),
        new Inspect(
            decision.call(),
            Ignored.join(book.fleet().getIgnore(), first.getJoin().getIgnore()),
            book.roles()));
  }

  private void judge(Intake intake) {
    forgetQuestion(intake);
    for (String name : intake.getJoiners()) {
      NodeState node = requireNonNull(book.node(name));
      Failure objection = objection(intake, node);
      if (objection != null) {
        joining.setBack(node, objection);
      } else if (new Adoption(decision, node).replacesLedger()) {
        new Adoption(decision, node).passComparison();
      } else {
        decision.record(new StandingChanged(name, Standing.MEMBER, null));
      }
    }
  }

  private @Nullable Failure objection(Intake intake, NodeState node) {
    Inspected own = requireNonNull(intake.getAnswers().get(node.getName()));
    Failure objection = own.getFailure();
    if (objection != null) {
      return objection;
    }
    List<NodeState> members =
        intake.getMembers().stream().map(name -> requireNonNull(book.node(name))).toList();
    if (members.isEmpty() && !node.getWasMember() && !node.getJoin().getAdopt()) {
      return Failures.of(
          Cause.SCRIPT,
          node.getName(),
          "there is no member to compare it with; resume one, or take it as it is with --adopt");
    }
    boolean hasPeer = members.stream().anyMatch(member -> major(member).equals(major(node)));
    for (NodeState member : members) {
      Inspected theirs = requireNonNull(intake.getAnswers().get(member.getName()));
      if (theirs.getFailure() == null
          && (hasPeer
              ? theirs.getDigest().equals(own.getDigest())
              : theirs.getPortable().equals(own.getPortable()))) {
        return null;
      }
      if (objection == null) {
        objection =
            requireNonNullElse(
                theirs.getFailure(),
                Failures.of(
                    Cause.SCRIPT,
                    node.getName(),
                    "its schema differs from the members'; lockstep drift shows how"));
      }
    }
    return objection;
  }

  /** One that has never been seen is a member only by its declaration, and is not waited for. */
  private List<NodeState> members(boolean onlyUp) {
    return book.fleet().getNodes().stream()
        .filter(
            node ->
                Membership.isMember(node)
                    && node.getAnnounced() != null
                    && (node.getUp() || !onlyUp))
        .toList();
  }

  private void forgetQuestion(Intake intake) {
    decision.record(
        new IntakeNoted(new Intake(intake.getUntil(), Book.NONE, List.of(), List.of(), Map.of())));
  }

  private void close() {
    if (book.fleet().getIntake() != null) {
      decision.record(new IntakeNoted(null));
    }
  }

  private static boolean isAsked(Intake intake, NodeState node) {
    return intake.getJoiners().contains(node.getName())
        || intake.getMembers().contains(node.getName());
  }

  private static String major(NodeState node) {
    return requireNonNull(node.getAnnounced()).getPostgres().replaceAll("\\D.*", "");
  }
}
