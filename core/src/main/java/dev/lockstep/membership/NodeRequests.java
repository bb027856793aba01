package dev.lockstep.membership;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.input.Ignored;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Names;
import dev.lockstep.reason.Code;
import dev.lockstep.schemas.AlterNode;
import dev.lockstep.schemas.DebtPaid;
import dev.lockstep.schemas.Declare;
import dev.lockstep.schemas.IgnoreSet;
import dev.lockstep.schemas.Join;
import dev.lockstep.schemas.JoinNoted;
import dev.lockstep.schemas.LeaveRequested;
import dev.lockstep.schemas.Listing;
import dev.lockstep.schemas.ListingNoted;
import dev.lockstep.schemas.NodeAction;
import dev.lockstep.schemas.NodeDeclared;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.SecondApproverSet;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.StandingChanged;
import dev.lockstep.schemas.TraceNoted;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.Joins;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.Outstanding;
import java.util.List;
import java.util.Optional;

/** Users' requests about nodes: declare, add, pause, resume and remove. */
public final class NodeRequests {
  private final Decision decision;
  private final FleetView fleet;

  public NodeRequests(Decision decision) {
    this.decision = decision;
    this.fleet = decision.fleet;
  }

  public void declare(Declare declare) {
    List<String> ignore = requireNonNullElse(declare.getIgnore(), fleet.ignore());
    if (arePatterns(ignore)
        && add(
            declare.getNodes().stream()
                .distinct()
                .filter(name -> fleet.node(name) == null)
                .toList())
        && !ignore.equals(fleet.ignore())) {
      decision.record(new IgnoreSet(ignore));
    }
    Boolean secondApprover = declare.getSecondApprover();
    if (secondApprover != null && secondApprover != fleet.needsSecondApprover()) {
      decision.record(new SecondApproverSet(secondApprover));
    }
  }

  public void alter(AlterNode request) {
    NodeAction action = request.getAction();
    if (!arePatterns(request.getIgnore())
        || (action == NodeAction.ADD
            && fleet.node(request.getNode()) == null
            && !add(List.of(request.getNode())))) {
      return;
    }
    NodeView node = fleet.node(request.getNode());
    boolean removed =
        node != null && (node.standing() == Standing.REMOVED || node.leaving() == Standing.REMOVED);
    if (node == null || (removed && (action == NodeAction.PAUSE || action == NodeAction.RESUME))) {
      decision.refuse(
          Objection.UNKNOWN,
          Names.isValid(request.getNode())
              ? Code.UNKNOWN_NODE.with(fleet.name(), request.getNode())
              : Code.UNKNOWN_NODE_NAME.with(fleet.name()));
    } else if (action == NodeAction.ADD || action == NodeAction.RESUME) {
      bringIn(node, request);
    } else if (action == NodeAction.FORGET && node.standing() == Standing.REMOVED) {
      List.copyOf(node.debts())
          .forEach(debt -> decision.record(new DebtPaid(node.name(), debt.getSaga())));
      if (node.trialMarker() != null) {
        decision.record(new TraceNoted(node.name(), null));
      }
    } else if (action == NodeAction.FORGET) {
      decision.refuse(Objection.CONFLICT, Code.FORGET_BEFORE_REMOVE.with());
    } else {
      decision.record(
          new LeaveRequested(
              node.name(), action == NodeAction.PAUSE ? Standing.PAUSED : Standing.REMOVED));
      if (node.listing() == Listing.GONE) {
        // From now on it is a person's pause.
        decision.record(new ListingNoted(List.of(node.name()), Listing.LISTED));
      }
    }
  }

  /**
   * A member of an open or queued round stays until that has ended through the log, where the
   * workers see it too.
   */
  public void letLeave() {
    for (NodeView node : fleet.nodes()) {
      Standing standing = node.leaving();
      if (standing != null && !(node.isMember() && fleet.awaitsVotes())) {
        new Membership(decision).change(node, standing, null);
      }
    }
  }

  /** For a node that is on its way in already, this makes it look again and try at once. */
  private void bringIn(NodeView node, AlterNode request) {
    boolean barred = !node.up() && !node.rivals().isEmpty();
    new Seats(decision).reopen(node);
    if (node.isMember() && !(request.getAdopt() && node.announced() == null)) {
      if (barred) {
        new Membership(decision).rollCall(List.of(node.name()));
      }
      if (node.leaving() != null) {
        decision.record(new StandingChanged(node.name(), Standing.MEMBER, null, List.of()));
      }
      return;
    }
    Join before = node.join();
    Join join =
        Joins.fresh(
            request.getAdopt() || (before.getAdopt() && !before.getUnasked()),
            request.getIgnore().isEmpty() ? before.getIgnore() : request.getIgnore());
    join.setAskedAt(fleet.version());
    join.setAsIs(request.getAsIs() || before.getAsIs());
    join.setNewestTable(request.getAdopt() ? before.getNewestTable() : Outstanding.UNSET);
    if (node.announced() != null) {
      // It may have changed since it was last seen, so nothing is sent until it has looked again.
      join.setCall(decision.callId());
      new Membership(decision).rollCall(List.of(node.name()));
    }
    decision.record(new JoinNoted(node.name(), join));
    new Membership(decision).change(node, Standing.JOINING, null);
  }

  boolean add(List<String> names) {
    if (!names.stream().allMatch(Names::isValid)) {
      decision.refuse(Objection.INVALID, Code.NODE_NAME_INVALID.with());
      return false;
    }
    if (fleet.nodes().size() + names.size() > Limits.NODES) {
      decision.refuse(Objection.TOO_LARGE, Code.TOO_MANY_NODES.with(Limits.NODES));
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
    problem.ifPresent(
        message -> decision.refuse(Objection.INVALID, Code.PATTERN_INVALID.with(message)));
    return problem.isEmpty();
  }
}
