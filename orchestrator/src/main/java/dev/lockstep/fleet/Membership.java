package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;

import dev.lockstep.events.Limits;
import dev.lockstep.events.Names;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.CameBack;
import dev.lockstep.schemas.NodeArrived;
import dev.lockstep.schemas.NodeDeclared;
import dev.lockstep.schemas.NodeLost;
import dev.lockstep.schemas.NodeReturned;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Part;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.RollCall;
import dev.lockstep.schemas.SagaState;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.WentDown;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Which nodes the fleet has, which of them vote, and which are up. */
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
    return "node " + node.getName() + " is diverged and was left out: " + node.getReason();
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

  void declare(List<String> names) {
    List<String> added = names.stream().distinct().filter(name -> book.node(name) == null).toList();
    if (!added.stream().allMatch(Names::isValid)) {
      decision.refuse(Objection.INVALID, "a node's name is not valid");
    } else if (book.fleet().getNodes().size() + added.size() > Limits.NODES) {
      decision.refuse(Objection.TOO_LARGE, "a fleet has at most " + Limits.NODES + " nodes");
    } else if (!added.isEmpty()) {
      // A saga that is running may still commit without them, so they must show their ledger first.
      Standing standing =
          book.fleet().getVersion() == 0 && book.running() == null
              ? Standing.MEMBER
              : Standing.DIVERGED;
      added.forEach(name -> decision.record(new NodeDeclared(name, standing)));
      rollCall(added);
    }
  }

  void arrive(NodeState node, Announced announced, long offset) {
    if (announced.getSeen() <= node.getAnnouncedAt()) {
      // It looked before the last announcement, so it may come from an older holder of the fence.
      // Whoever holds the fence now will answer.
      rollCall(List.of(node.getName()));
      return;
    }
    String divergence = divergence(node, announced);
    if (divergence != null && node.getUp() && isMember(node)) {
      // A second worker with a wrong URL must not evict a healthy member. If the member's own
      // worker is really gone, its silence brings a roll call, and this announcement again.
      return;
    }
    decision.record(
        new NodeArrived(
            node.getName(),
            offset,
            announced,
            divergence == null ? Standing.MEMBER : Standing.DIVERGED,
            divergence));
    announced.getLeftovers().forEach(saga -> new Debts(decision).noteLeftovers(node, saga));
    SagaState running = book.running();
    if (running != null) {
      new SagaDecider(decision, running).welcome(node);
    }
  }

  /**
   * Between sagas: takes in the nodes that only a running saga kept out, if it left the version as
   * it was.
   */
  void admitMatching() {
    long version = book.fleet().getVersion();
    for (NodeState node : book.fleet().getNodes()) {
      Announced announced = node.getAnnounced();
      if (isMember(node)) {
        continue;
      }
      if (announced == null && version == 0) {
        decision.record(new NodeDeclared(node.getName(), Standing.MEMBER));
      } else if (announced != null && node.getUp() && divergence(node, announced) == null) {
        decision.record(
            new NodeArrived(
                node.getName(), node.getAnnouncedAt(), announced, Standing.MEMBER, null));
      }
    }
  }

  void regain(NodeState node, CameBack back) {
    if (!node.getUp()
        && isMember(node)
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
    decision.record(new NodeLost(node.getName(), down.getReason()));
  }

  private @Nullable String divergence(NodeState node, Announced announced) {
    if (announced.getForeign() != null) {
      return announced.getForeign();
    }
    long version = book.fleet().getVersion();
    SagaState running = book.running();
    Part part = running == null ? null : Book.part(running, node.getName());
    if (running != null && part == null) {
      return "it joined while saga " + running.getOutline().getId() + " was running without it";
    }
    boolean owesCommit =
        running != null
            && running.getPhase() == Phase.COMMITTING
            && requireNonNull(part).getProgress() != Progress.LEFT;
    if (announced.getVersion() == version
        || (owesCommit && announced.getVersion() == version - 1)) {
      return null;
    }
    return "its ledger is at version "
        + announced.getVersion()
        + ", and the fleet is at version "
        + version;
  }

  private void rollCall(List<String> nodes) {
    decision.send(nodes, new RollCall(book.fleet().getOutcomesRead()));
  }
}
