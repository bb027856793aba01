package dev.lockstep.fleet;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.events.Ignored;
import dev.lockstep.events.Limits;
import dev.lockstep.events.Names;
import dev.lockstep.schemas.AlterNode;
import dev.lockstep.schemas.DebtPaid;
import dev.lockstep.schemas.Declare;
import dev.lockstep.schemas.IgnoreSet;
import dev.lockstep.schemas.Join;
import dev.lockstep.schemas.JoinNoted;
import dev.lockstep.schemas.LeaveRequested;
import dev.lockstep.schemas.NodeAction;
import dev.lockstep.schemas.NodeDeclared;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.StandingChanged;
import java.util.List;
import java.util.Optional;

/** Users' requests about nodes: declare, add, pause, resume and remove. */
final class Roster {
  private final Decision decision;
  private final Book book;

  Roster(Decision decision) {
    this.decision = decision;
    this.book = decision.book;
  }

  void declare(Declare declare) {
    List<String> ignore = requireNonNullElse(declare.getIgnore(), book.fleet().getIgnore());
    if (arePatterns(ignore)
        && add(
            declare.getNodes().stream().distinct().filter(name -> book.node(name) == null).toList())
        && !ignore.equals(book.fleet().getIgnore())) {
      decision.record(new IgnoreSet(ignore));
    }
  }

  void alter(AlterNode request) {
    NodeAction action = request.getAction();
    if (!arePatterns(request.getIgnore())
        || (action == NodeAction.ADD
            && book.node(request.getNode()) == null
            && !add(List.of(request.getNode())))) {
      return;
    }
    NodeState node = book.node(request.getNode());
    boolean removed =
        node != null
            && (node.getStanding() == Standing.REMOVED || node.getLeaving() == Standing.REMOVED);
    if (node == null || (removed && (action == NodeAction.PAUSE || action == NodeAction.RESUME))) {
      decision.refuse(
          Objection.UNKNOWN,
          "fleet "
              + book.name()
              + " has no node "
              + (Names.isValid(request.getNode()) ? request.getNode() : "of that name"));
    } else if (action == NodeAction.ADD || action == NodeAction.RESUME) {
      bringIn(node, request);
    } else if (action == NodeAction.FORGET && node.getStanding() == Standing.REMOVED) {
      List.copyOf(node.getDebts())
          .forEach(debt -> decision.record(new DebtPaid(node.getName(), debt.getSaga())));
    } else if (action == NodeAction.FORGET) {
      decision.refuse(Objection.CONFLICT, "only a node that has been removed can be forgotten");
    } else {
      decision.record(
          new LeaveRequested(
              node.getName(), action == NodeAction.PAUSE ? Standing.PAUSED : Standing.REMOVED));
    }
  }

  /**
   * A member of an open or promised round stays until that has ended through the log, where the
   * workers see it too.
   */
  void letLeave() {
    for (NodeState node : book.fleet().getNodes()) {
      Standing standing = node.getLeaving();
      if (standing != null && !(Membership.isMember(node) && book.awaitsVotes())) {
        new Membership(decision).change(node, standing, null);
      }
    }
  }

  /** For a node that is on its way in already, this makes it look again and try at once. */
  private void bringIn(NodeState node, AlterNode request) {
    boolean barred = !node.getUp() && !node.getRivals().isEmpty();
    new Seats(decision).reopen(node);
    if (Membership.isMember(node) && !(request.getAdopt() && node.getAnnounced() == null)) {
      if (barred) {
        new Membership(decision).rollCall(List.of(node.getName()));
      }
      if (node.getLeaving() != null) {
        decision.record(new StandingChanged(node.getName(), Standing.MEMBER, null));
      }
      return;
    }
    Join before = node.getJoin();
    Join join =
        Joining.fresh(
            request.getAdopt() || before.getAdopt(),
            request.getIgnore().isEmpty() ? before.getIgnore() : request.getIgnore());
    join.setAskedAt(book.fleet().getVersion());
    join.setAsIs(request.getAsIs() || before.getAsIs());
    join.setNewestTable(request.getAdopt() ? before.getNewestTable() : Book.NONE);
    if (node.getAnnounced() != null) {
      // It may have changed since it was last seen, so nothing is sent until it has looked again.
      join.setCall(decision.call());
      new Membership(decision).rollCall(List.of(node.getName()));
    }
    decision.record(new JoinNoted(node.getName(), join));
    new Membership(decision).change(node, Standing.JOINING, null);
  }

  private boolean add(List<String> names) {
    if (!names.stream().allMatch(Names::isValid)) {
      decision.refuse(Objection.INVALID, "a node's name is not valid");
      return false;
    }
    if (book.fleet().getNodes().size() + names.size() > Limits.NODES) {
      decision.refuse(
          Objection.TOO_LARGE,
          "a fleet has at most " + Limits.NODES + " nodes, removed ones included");
      return false;
    }
    names.forEach(name -> decision.record(new NodeDeclared(name)));
    if (!names.isEmpty()) {
      new Membership(decision).rollCall(names);
    }
    return true;
  }

  private boolean arePatterns(List<String> ignore) {
    Optional<String> problem = Ignored.problem(ignore);
    problem.ifPresent(message -> decision.refuse(Objection.INVALID, message));
    return problem.isEmpty();
  }
}
