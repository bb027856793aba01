package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;

import dev.lockstep.schemas.Adopt;
import dev.lockstep.schemas.Advanced;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.CatchUp;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.FleetState;
import dev.lockstep.schemas.Join;
import dev.lockstep.schemas.JoinNoted;
import dev.lockstep.schemas.NodeAdvanced;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.StandingChanged;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Brings joining nodes up to the fleet's version, a slice at a time, while the members go on with
 * their sagas.
 */
final class Joining {
  private static final Duration LONGEST_PAUSE = Duration.ofSeconds(30);

  private final Decision decision;
  private final Book book;

  Joining(Decision decision) {
    this.decision = decision;
    this.book = decision.book;
  }

  static Join fresh(boolean adopt, List<String> ignore) {
    return new Join(adopt, ignore, Book.NONE, 0L, false, 0, 0L, null);
  }

  static boolean isJoining(NodeState node) {
    return node.getStanding() == Standing.JOINING;
  }

  /** Why its ledger must be replaced before it can join; null if it need not be. */
  @Nullable String divergence(NodeState node) {
    Announced announced = node.getAnnounced();
    return announced == null
        ? null
        : new Membership(decision).divergence(node, announced, node.getVersion());
  }

  void advance() {
    for (NodeState node : book.fleet().getNodes()) {
      if (isJoining(node) && (node.getJoin().getCall() == Book.NONE || !node.getUp())) {
        advance(node);
      }
    }
  }

  void read(NodeState node, Advanced advanced) {
    advanced.getLeftovers().forEach(saga -> new Debts(decision).noteLeftovers(node, saga));
    Join join = node.getJoin();
    if (!isJoining(node) || join.getCall() == Book.NONE || advanced.getCall() != join.getCall()) {
      return;
    }
    if (advanced.getVersion() > node.getVersion()) {
      decision.record(new NodeAdvanced(node.getName(), advanced.getVersion()));
      Join next = fresh(join.getAdopt(), join.getIgnore());
      next.setNear(join.getNear() || advanced.getVersion() >= join.getUpTo());
      decision.record(new JoinNoted(node.getName(), next));
    }
    if (advanced.getFailure() != null) {
      setBack(node, advanced.getFailure());
    } else if (node.getJoin().getCall() != Book.NONE) {
      decision.record(
          new JoinNoted(node.getName(), Join.newBuilder(join).setCall(Book.NONE).build()));
    }
  }

  /** It stops only this node, which tries again after a pause. */
  void setBack(NodeState node, Failure failure) {
    Join join = node.getJoin();
    decision.record(
        new JoinNoted(
            node.getName(),
            new Join(
                join.getAdopt(),
                join.getIgnore(),
                Book.NONE,
                0L,
                false,
                join.getAttempts() + 1,
                decision.now + Decision.pause(join.getAttempts(), LONGEST_PAUSE),
                failure)));
  }

  void adopt(NodeState node, long version) {
    send(node, new Adopt(decision.call(), node.getAnnouncedAt(), version), version);
  }

  private void advance(NodeState node) {
    FleetState fleet = book.fleet();
    String divergence = divergence(node);
    boolean mayNeedAdoption = node.getJoin().getAdopt() && node.getAnnounced() == null;
    if (divergence == null
        && !mayNeedAdoption
        && fleet.getVersion() == 0
        && fleet.getRunning() == Book.NONE) {
      decision.record(new StandingChanged(node.getName(), Standing.MEMBER, null));
    } else if (!node.getUp()) {
      return;
    } else if (divergence != null && !node.getJoin().getAdopt()) {
      new Membership(decision).change(node, Standing.DIVERGED, divergence);
    } else if (decision.isDue(node.getJoin().getDueAt())) {
      Announced announced = requireNonNull(node.getAnnounced());
      if (divergence == null && node.getVersion() < fleet.getVersion()) {
        catchUp(node, announced.getServer());
      } else if (divergence != null
          && announced.getForeign() == null
          && announced.getInherited() > 0
          && announced.getInherited() <= fleet.getVersion()) {
        // A copy of another node. It is compared with the members once it has caught up from there.
        adopt(node, announced.getInherited());
      }
    }
  }

  /**
   * One node of a server at a time, so that each sees which server-wide versions the others have
   * run.
   */
  private void catchUp(NodeState node, int server) {
    long shared = 0;

    for (NodeState other : book.fleet().getNodes()) {
      boolean neighbour =
          other.getUp() && requireNonNull(other.getAnnounced()).getServer() == server;
      if (neighbour && isJoining(other) && other.getJoin().getCall() != Book.NONE) {
        return;
      }
      if (neighbour && divergence(other) == null) {
        shared =
            Math.max(
                shared,
                Membership.isMember(other) ? book.fleet().getVersion() : other.getVersion());
      }
    }
    long upTo = book.fleet().getVersion();
    send(node, new CatchUp(decision.call(), node.getAnnouncedAt(), upTo, shared), upTo);
  }

  private void send(NodeState node, Object order, long upTo) {
    decision.record(
        new JoinNoted(
            node.getName(),
            Join.newBuilder(node.getJoin()).setCall(decision.call()).setUpTo(upTo).build()));
    decision.send(List.of(node.getName()), order);
  }
}
