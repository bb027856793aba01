package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.events.Failures;
import dev.lockstep.events.Ignored;
import dev.lockstep.events.Limits;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.CameBack;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.NodeArrived;
import dev.lockstep.schemas.NodeLost;
import dev.lockstep.schemas.NodeReturned;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.RollCall;
import dev.lockstep.schemas.SagaState;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.StandingChanged;
import dev.lockstep.schemas.WentDown;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What the workers' reports mean for the nodes: which are up, and which can stay members. */
final class Membership {
  private final Decision decision;
  private final Book book;

  Membership(Decision decision) {
    this.decision = decision;
    this.book = decision.book;
  }

  static boolean isMember(NodeState node) {
    return node.getStanding() == Standing.MEMBER;
  }

  static String leftOut(NodeState node) {
    return "node "
        + node.getName()
        + switch (node.getStanding()) {
          case DIVERGED -> " is diverged and was left out: " + node.getDivergence();
          case PAUSED -> " is paused and was left out; it catches up when it is resumed";
          case REMOVED -> " was removed before it had confirmed this saga";
          case JOINING, MEMBER ->
              " is joining and was left out; it gets this version by catching up";
        };
  }

  static Failure noMember(NodeState example) {
    return Failures.of(
        Cause.SCRIPT,
        example.getName(),
        "the fleet has no member left: "
            + requireNonNullElse(
                example.getDivergence(),
                "this node is " + example.getStanding().name().toLowerCase(Locale.ROOT)));
  }

  /** Of nodes that are all up, those whose server an earlier one also uses. */
  static List<String> bystanders(List<NodeState> nodes) {
    Set<Integer> servers = new HashSet<>();
    List<String> bystanders = new ArrayList<>();
    for (NodeState node : nodes) {
      if (!servers.add(requireNonNull(node.getAnnounced()).getServer())) {
        bystanders.add(node.getName());
      }
    }
    return bystanders;
  }

  static String mixedOnSharedServer(String node) {
    return "the script mixes statements about databases, roles or tablespaces, which run once per server, with others,"
        + " and node "
        + node
        + " shares its server with another; use --steps, or split the script";
  }

  void arrive(NodeState node, Announced announced, long offset) {
    if (announced.getSeen() <= node.getAnnouncedAt()) {
      // It looked before the last announcement, so it may come from an older holder of the fence.
      // Whoever holds the fence now will answer.
      rollCall(List.of(node.getName()));
      return;
    }
    String divergence = divergence(node, announced, announced.getVersion());
    boolean fits = divergence == null && announced.getVersion() >= leastVersion(node);
    if (!fits && node.getUp() && isMember(node)) {
      // A second worker with a wrong URL must not evict a healthy member. If the member's own
      // worker is really gone, its silence brings a roll call, and this announcement again.
      return;
    }
    new Intakes(decision).callOff(node);
    decision.record(new NodeArrived(node.getName(), offset, announced));
    announced.getLeftovers().forEach(saga -> new Debts(decision).noteLeftovers(node, saga));
    SagaState running = book.running();
    if (isMember(node) && fits) {
      if (running != null) {
        new SagaDecider(decision, running).welcome(node);
      }
    } else if (isMember(node) || node.getStanding() == Standing.DIVERGED) {
      change(node, divergence == null ? Standing.JOINING : Standing.DIVERGED, divergence);
    }
  }

  void regain(NodeState node, CameBack back) {
    if (!node.getUp()
        && node.getAnnounced() != null
        && back.getAnnouncedAt() == node.getAnnouncedAt()) {
      decision.record(new NodeReturned(node.getName()));
    }
  }

  void lose(NodeState node, WentDown down) {
    if (node.getUp() && down.getAnnouncedAt() != node.getAnnouncedAt()) {
      return;
    }
    if (node.getUp()) {
      // If its worker was only slow, this brings it back.
      rollCall(List.of(node.getName()));
    }
    new Intakes(decision).callOff(node);
    decision.record(new NodeLost(node.getName(), down.getReason()));
  }

  /** Gives a node a standing other than member. The node is in no open round. */
  void change(NodeState node, Standing standing, @Nullable String reason) {
    // A pause that was waiting for the round to end outranks what the round's end has shown.
    Standing next = requireNonNullElse(node.getLeaving(), standing);
    new Intakes(decision).callOff(node);
    decision.record(new StandingChanged(node.getName(), next, next == standing ? reason : null));
    SagaState running = book.running();
    if (running != null) {
      new SagaDecider(decision, running).leaveOut(node);
    }
  }

  /** Why a node that is at this version cannot be brought to the fleet's by catching up. */
  @Nullable String divergence(NodeState node, Announced announced, long version) {
    if (announced.getForeign() != null) {
      return announced.getForeign();
    }
    if (version > book.fleet().getVersion()) {
      return "its ledger is at version "
          + version
          + ", ahead of the fleet's "
          + book.fleet().getVersion();
    }
    if (!announced.getLastSaga().isEmpty()) {
      SagaState saga = book.saga(announced.getLastSaga());
      if (saga == null || !Book.isCommitted(saga) || saga.getVersion() != announced.getVersion()) {
        return "version "
            + announced.getVersion()
            + " in its ledger is not the one that the fleet committed";
      }
    }
    if (version > 0 || book.fleet().getVersion() == 0 || node.getFounder()) {
      return null;
    }
    Ignored ignored =
        new Ignored(Ignored.join(book.fleet().getIgnore(), node.getJoin().getIgnore()));
    List<String> contents = announced.getContents();
    return contents.stream()
        .filter(
            object ->
                contents.size() >= Limits.CONTENTS
                    || !ignored.covers(
                        object.substring(0, Math.max(0, object.indexOf(' '))),
                        object.substring(object.indexOf(' ') + 1),
                        ""))
        .findFirst()
        .map(object -> "it has a schema (" + object + ") but no ledger")
        .orElse(null);
  }

  void rollCall(List<String> nodes) {
    decision.send(nodes, new RollCall(book.fleet().getOutcomesRead()));
  }

  /** A member may lack the version that is being committed, which it is then told to run again. */
  private long leastVersion(NodeState node) {
    SagaState running = book.running();
    boolean owesCommit =
        running != null
            && running.getPhase() == Phase.COMMITTING
            && new SagaDecider(decision, running).isMember(node.getName());
    return book.fleet().getVersion() - (owesCommit ? 1 : 0);
  }
}
