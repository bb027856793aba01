package dev.lockstep.membership;

import static java.util.Objects.requireNonNull;

import dev.lockstep.cleanup.PendingCleanups;
import dev.lockstep.history.LedgerFit;
import dev.lockstep.input.Ignored;
import dev.lockstep.reason.Why;
import dev.lockstep.round.FormatOne;
import dev.lockstep.schemas.Advanced;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.CatchUp;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Join;
import dev.lockstep.schemas.JoinNoted;
import dev.lockstep.schemas.NodeAdvanced;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.StandingChanged;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.Joins;
import dev.lockstep.state.NodeView;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;

/**
 * Brings joining nodes up to the fleet's version, a slice at a time, while the members go on with
 * their sagas.
 */
public final class Joining {
  private static final Duration LONGEST_PAUSE = Duration.ofSeconds(30);

  private final Decision decision;
  private final FleetView fleet;

  public Joining(Decision decision) {
    this.decision = decision;
    this.fleet = decision.fleet;
  }

  /** Whether a report answers the order that is out. */
  static boolean awaits(NodeView node, long call) {
    return node.isJoining() && node.joinOrder().isAnsweredBy(call);
  }

  public void advance() {
    for (NodeView node : fleet.nodes()) {
      if (node.isJoining() && (!node.joinOrder().isOut() || !node.up())) {
        advance(node);
      } else if (node.isJoining() && node.join().getAnswers() != null) {
        new StrandedVotes(decision).conclude(node);
      }
    }
  }

  public void read(NodeView node, Advanced advanced) {
    advanced
        .getLeftovers()
        .forEach(saga -> new PendingCleanups(decision).noteLeftovers(node, saga));
    Join join = node.join();
    if (!awaits(node, advanced.getCall())) {
      return;
    }
    if (advanced.getVersion() > node.version()) {
      decision.record(new NodeAdvanced(node.name(), advanced.getVersion()));
      Join next = Joins.restarted(join);
      next.setNear(join.getNear() || advanced.getVersion() >= join.getUpTo());
      decision.record(new JoinNoted(node.name(), next));
    }
    if (advanced.getFailure() != null) {
      note(node, Join.newBuilder(node.join()).setNewestTable(advanced.getNewestTable()));
      setBack(node, advanced.getFailure());
    } else if (node.joinOrder().isOut()) {
      note(node, node.joinOrder().withdrawn().in(join));
    }
  }

  void setBack(NodeView node, Why why) {
    setBack(node, why.failure(Cause.SCRIPT, node.name()));
  }

  /** It stops only this node, which tries again after a pause. */
  void setBack(NodeView node, Failure failure) {
    Join join = node.join();
    note(
        node,
        node.joinOrder()
            .failed(failure, decision.now, LONGEST_PAUSE)
            .in(Joins.restarted(join))
            .setNewestTable(join.getNewestTable()));
  }

  void note(NodeView node, Join.Builder join) {
    decision.record(new JoinNoted(node.name(), join.build()));
  }

  /** Sends an order that the node answers, and nothing else until it has. */
  void send(NodeView node, SpecificRecord order) {
    send(node, Join.newBuilder(node.join()), order);
  }

  void send(NodeView node, Join.Builder join, SpecificRecord order) {
    note(node, join.setCall(decision.callId()));
    decision.send(List.of(node.name()), order);
  }

  private void advance(NodeView node) {
    Why divergence = LedgerFit.objection(fleet, node);
    Adoption adoption = new Adoption(decision, node);
    boolean mayNeedAdoption =
        node.join().getAdopt() && (node.announced() == null || adoption.hasSteps());
    // A fleet whose migrations were imported did not begin empty, whatever its version.
    if (divergence == null
        && !mayNeedAdoption
        && node.trialMarker() == null
        && fleet.version() == 0
        && !fleet.hasMigrated()
        && (fleet.tenancy() == null || !fleet.tenancy().getPartial())
        && fleet.activeSagas().isEmpty()) {
      decision.record(new StandingChanged(node.name(), Standing.MEMBER, null, List.of()));
    } else if (!node.up()) {
      return;
    } else if (divergence != null && !node.join().getAdopt()) {
      new Membership(decision).change(node, Standing.DIVERGED, divergence);
    } else if (decision.isDue(node.joinOrder().dueAt())) {
      if (adoption.hasSteps()) {
        adoption.takeStep();
      } else if (!adoption.replacesLedger()
          && node.version() < fleet.version()
          && !TakeBacks.holdsUp(fleet, node)) {
        catchUp(node, requireNonNull(node.announced()).getServer());
      }
    }
  }

  /**
   * One node of a server at a time, so that each sees which server-wide versions the others have
   * run.
   */
  private void catchUp(NodeView node, int server) {
    long shared = 0;

    for (NodeView other : fleet.nodes()) {
      boolean neighbour = other.up() && requireNonNull(other.announced()).getServer() == server;
      if (neighbour && other.isJoining() && other.joinOrder().isOut()) {
        return;
      }
      if (neighbour && LedgerFit.objection(fleet, other) == null) {
        shared = Math.max(shared, other.isMember() ? fleet.version() : other.version());
      }
    }
    long upTo = fleet.version();
    send(
        node,
        Join.newBuilder(node.join()).setUpTo(upTo),
        CatchUp.newBuilder()
            .setCall(decision.callId())
            .setUpTo(upTo)
            .setShared(shared)
            .setNewestTable(node.join().getNewestTable())
            .setDatabases(databases())
            .setIgnore(Ignored.join(fleet.ignore(), node.join().getIgnore()))
            .build());
  }

  /** Those of every node that has ever been seen, or null if one was last seen by format 1. */
  private @Nullable List<String> databases() {
    List<Announced> seen =
        fleet.nodes().stream().map(NodeView::announced).filter(Objects::nonNull).toList();
    return seen.stream().anyMatch(FormatOne::wrote)
        ? null
        : seen.stream()
            .map(announced -> requireNonNull(announced.getSite()).getDatabase())
            .distinct()
            .toList();
  }
}
