package dev.lockstep.membership;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.cleanup.PendingCleanups;
import dev.lockstep.history.LedgerFit;
import dev.lockstep.reason.Why;
import dev.lockstep.round.Epochs;
import dev.lockstep.saga.Members;
import dev.lockstep.saga.SagaDecider;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.CameBack;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Lag;
import dev.lockstep.schemas.LagNoted;
import dev.lockstep.schemas.NodeArrived;
import dev.lockstep.schemas.NodeLost;
import dev.lockstep.schemas.NodeReturned;
import dev.lockstep.schemas.RollCall;
import dev.lockstep.schemas.Seated;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.StandingChanged;
import dev.lockstep.schemas.Trace;
import dev.lockstep.schemas.WentDown;
import dev.lockstep.scope.Faults;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaView;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the workers' reports mean for the nodes: which are up, and which can stay members. */
public final class Membership {
  private final Decision decision;
  private final FleetView fleet;

  public Membership(Decision decision) {
    this.decision = decision;
    this.fleet = decision.fleet;
  }

  /** Takes an announcement that has the seat. The node is in no open round. */
  void arrive(NodeView node, Announced announced, long offset) {
    Why divergence = LedgerFit.objection(fleet, node, announced, announced.getVersion());
    boolean fits = divergence == null && announced.getVersion() >= leastVersion(node);
    new JoinWindow(decision).callOff(node);
    decision.record(new NodeArrived(node.name(), offset, announced));
    new Adoption(decision, node).noteDump();
    if (divergence == null) {
      decision.send(List.of(node.name()), new Seated(fleet.tenancy()));
    }
    announced
        .getLeftovers()
        .forEach(saga -> new PendingCleanups(decision).noteLeftovers(node, saga));
    if (node.isMember() && fits && TakeBacks.fitsMember(fleet, node)) {
      fleet.activeSagas().forEach(saga -> new SagaDecider(decision, saga).welcome(node));
    } else if (new UnaskedAdoption(decision).begin(node)) {
      change(node, Standing.JOINING, null);
    } else if (node.isMember()
        || (node.standing() == Standing.DIVERGED && !staysDiverged(node, divergence))) {
      change(node, divergence == null ? Standing.JOINING : Standing.DIVERGED, divergence);
    }
  }

  /**
   * For a saga that has just committed. The nodes on which it has failed catch up once they can.
   */
  public void setBehind(SagaView saga) {
    for (Participant part : saga.parts().stream().filter(Participant::hasFailed).toList()) {
      NodeView node = fleet.nodeOf(part);
      Failure failure = saga.faults().of(node.name()).orElseThrow();
      decision.record(
          new LagNoted(
              node.name(),
              new Lag(saga.version(), Faults.problem(saga.version(), saga.id(), failure))));
      change(node, Standing.JOINING, null);
      new Joining(decision).setBack(node, failure);
      decision.record(Members.leftOut(node).warning(saga.number()));
    }
  }

  public void regain(NodeView node, CameBack back) {
    if (!node.up() && node.announced() != null && back.getAnnouncedAt() == node.epoch()) {
      decision.record(new NodeReturned(node.name()));
    }
  }

  public void lose(NodeView node, WentDown down) {
    if (down.getAnnouncedAt() != node.epoch() && down.getAnnouncedAt() != Epochs.NONE) {
      new Seats(decision).loseRival(node, down.getAnnouncedAt());
      return;
    }
    if (node.up() && down.getAnnouncedAt() == Epochs.NONE) {
      return;
    }
    if (node.up()) {
      // If its worker was only slow, this brings it back.
      rollCall(List.of(node.name()));
    }
    new JoinWindow(decision).callOff(node);
    decision.record(new NodeLost(node.name(), down.getReason()));
  }

  /** Gives a node a standing other than member. The node is in no open round. */
  void change(NodeView node, Standing standing, @Nullable Why why) {
    // A pause that was waiting for the round to end outranks what the round's end has shown.
    Standing next = requireNonNullElse(node.leaving(), standing);
    new JoinWindow(decision).callOff(node);
    decision.record(
        why != null && next == standing
            ? new StandingChanged(node.name(), next, why.words(), why.reasons())
            : new StandingChanged(node.name(), next, null, List.of()));
    fleet.activeSagas().forEach(saga -> new SagaDecider(decision, saga).leaveOut(node));
  }

  /** Every worker that holds a fence for one of the nodes answers. */
  void rollCall(List<String> nodes) {
    decision.sendTo(nodes, List.of(), new RollCall(fleet.outcomesRead()));
  }

  /**
   * What a trial has left does not show in an announcement, so only a person ends that divergence.
   */
  private static boolean staysDiverged(NodeView node, @Nullable Why divergence) {
    Trace marker = node.trialMarker();
    return divergence == null && marker != null && marker.getShown();
  }

  /** A member may lack the version that is being committed, which it is then told to run again. */
  private long leastVersion(NodeView node) {
    boolean owesCommit =
        fleet
            .slotHolder()
            .filter(SagaView::isCommitted)
            .flatMap(saga -> saga.member(node.name()))
            .isPresent();
    return fleet.version() - (owesCommit ? 1 : 0);
  }
}
