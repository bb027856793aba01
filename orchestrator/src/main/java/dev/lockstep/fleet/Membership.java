package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.events.Epochs;
import dev.lockstep.events.Failures;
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
import dev.lockstep.schemas.Seated;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.StandingChanged;
import dev.lockstep.schemas.WentDown;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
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

  /** What stands in the way of {@code --require-all}. */
  static Optional<Failure> absentee(Book book) {
    return book.fleet().getNodes().stream()
        .filter(node -> !isMember(node) && node.getStanding() != Standing.REMOVED)
        .findFirst()
        .map(
            node ->
                Failures.of(
                    Cause.SCRIPT,
                    node.getName(),
                    "--require-all was given, and node "
                        + node.getName()
                        + " is "
                        + node.getStanding().name().toLowerCase(Locale.ROOT)));
  }

  static Failure noMember(NodeState example) {
    Failure failure =
        Failures.of(
            Cause.SCRIPT,
            example.getName(),
            "the fleet has no member left: "
                + requireNonNullElse(
                    example.getDivergence(),
                    "this node is " + example.getStanding().name().toLowerCase(Locale.ROOT)));
    if (example.getDivergence() != null) {
      failure.setHint(
          "Check the server's --data or --kafka, and the node's URL. If they are right, run: lockstep node add "
              + example.getName()
              + " --adopt");
    }
    return failure;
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

  /** Takes an announcement that has the seat. The node is in no open round. */
  void arrive(NodeState node, Announced announced, long offset) {
    String divergence = Divergence.of(book, node, announced, announced.getVersion());
    boolean fits = divergence == null && announced.getVersion() >= leastVersion(node);
    new Intakes(decision).callOff(node);
    decision.record(new NodeArrived(node.getName(), offset, announced));
    new Adoption(decision, node).noteDump();
    if (divergence == null) {
      decision.send(List.of(node.getName()), new Seated());
    }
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
    if (down.getAnnouncedAt() != node.getAnnouncedAt() && down.getAnnouncedAt() != Epochs.NONE) {
      new Seats(decision).loseRival(node, down.getAnnouncedAt());
      return;
    }
    if (node.getUp() && down.getAnnouncedAt() == Epochs.NONE) {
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

  /** Every worker that holds a fence for one of the nodes answers. */
  void rollCall(List<String> nodes) {
    decision.sendTo(nodes, List.of(), new RollCall(book.fleet().getOutcomesRead()));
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
