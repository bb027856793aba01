package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;

import dev.lockstep.events.Ignored;
import dev.lockstep.events.Rules;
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
import java.util.Objects;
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
    return new Join(
        adopt, ignore, Book.NONE, 0L, false, 0, 0L, null, false, Book.NONE, null, null, Book.NONE);
  }

  /** With what was asked for, and nothing of how far it had got. */
  static Join restarted(Join before) {
    Join join = fresh(before.getAdopt(), before.getIgnore());
    join.setAsIs(before.getAsIs());
    join.setAskedAt(before.getAskedAt());
    return join;
  }

  /** Whether a report answers the order that is out. */
  static boolean awaits(NodeState node, long call) {
    return isJoining(node) && call != Book.NONE && call == node.getJoin().getCall();
  }

  static boolean isJoining(NodeState node) {
    return node.getStanding() == Standing.JOINING;
  }

  void advance() {
    for (NodeState node : book.fleet().getNodes()) {
      if (isJoining(node) && (node.getJoin().getCall() == Book.NONE || !node.getUp())) {
        advance(node);
      } else if (isJoining(node) && node.getJoin().getAnswers() != null) {
        new StrandedVotes(decision).conclude(node);
      }
    }
  }

  void read(NodeState node, Advanced advanced) {
    advanced.getLeftovers().forEach(saga -> new Debts(decision).noteLeftovers(node, saga));
    Join join = node.getJoin();
    if (!awaits(node, advanced.getCall())) {
      return;
    }
    if (advanced.getVersion() > node.getVersion()) {
      decision.record(new NodeAdvanced(node.getName(), advanced.getVersion()));
      Join next = restarted(join);
      next.setNear(join.getNear() || advanced.getVersion() >= join.getUpTo());
      decision.record(new JoinNoted(node.getName(), next));
    }
    if (advanced.getFailure() != null) {
      note(node, Join.newBuilder(node.getJoin()).setNewestTable(advanced.getNewestTable()));
      setBack(node, advanced.getFailure());
    } else if (node.getJoin().getCall() != Book.NONE) {
      note(node, Join.newBuilder(join).setCall(Book.NONE));
    }
  }

  /** It stops only this node, which tries again after a pause. */
  void setBack(NodeState node, Failure failure) {
    Join join = node.getJoin();
    note(
        node,
        Join.newBuilder(restarted(join))
            .setNewestTable(join.getNewestTable())
            .setAttempts(join.getAttempts() + 1)
            .setDueAt(decision.now + Decision.pause(join.getAttempts(), LONGEST_PAUSE))
            .setFailure(failure));
  }

  void note(NodeState node, Join.Builder join) {
    decision.record(new JoinNoted(node.getName(), join.build()));
  }

  /** Sends an order that the node answers, and nothing else until it has. */
  void send(NodeState node, Object order) {
    send(node, Join.newBuilder(node.getJoin()), order);
  }

  void send(NodeState node, Join.Builder join, Object order) {
    note(node, join.setCall(decision.call()));
    decision.send(List.of(node.getName()), order);
  }

  private void advance(NodeState node) {
    FleetState fleet = book.fleet();
    String divergence = Divergence.of(book, node);
    Adoption adoption = new Adoption(decision, node);
    boolean mayNeedAdoption =
        node.getJoin().getAdopt() && (node.getAnnounced() == null || adoption.hasSteps());
    // A fleet whose migrations were imported did not begin empty, whatever its version.
    if (divergence == null
        && !mayNeedAdoption
        && fleet.getVersion() == 0
        && fleet.getMigrated() == null
        && fleet.getRunning() == Book.NONE) {
      decision.record(new StandingChanged(node.getName(), Standing.MEMBER, null));
    } else if (!node.getUp()) {
      return;
    } else if (divergence != null && !node.getJoin().getAdopt()) {
      new Membership(decision).change(node, Standing.DIVERGED, divergence);
    } else if (decision.isDue(node.getJoin().getDueAt())) {
      if (adoption.hasSteps()) {
        adoption.takeStep();
      } else if (!adoption.replacesLedger() && node.getVersion() < fleet.getVersion()) {
        catchUp(node, requireNonNull(node.getAnnounced()).getServer());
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
      if (neighbour && Divergence.of(book, other) == null) {
        shared =
            Math.max(
                shared,
                Membership.isMember(other) ? book.fleet().getVersion() : other.getVersion());
      }
    }
    long upTo = book.fleet().getVersion();
    send(
        node,
        Join.newBuilder(node.getJoin()).setUpTo(upTo),
        new CatchUp(
            decision.call(),
            node.getAnnouncedAt(),
            upTo,
            shared,
            node.getJoin().getNewestTable(),
            databases(),
            Ignored.join(book.fleet().getIgnore(), node.getJoin().getIgnore())));
  }

  /**
   * Those of every node that has ever been seen, or null if one was last seen under older rules.
   */
  private @Nullable List<String> databases() {
    List<Announced> seen =
        book.fleet().getNodes().stream()
            .map(NodeState::getAnnounced)
            .filter(Objects::nonNull)
            .toList();
    return seen.stream().anyMatch(Rules::predatesEpochs)
        ? null
        : seen.stream()
            .map(announced -> requireNonNull(announced.getSite()).getDatabase())
            .distinct()
            .toList();
  }
}
