package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;

import dev.lockstep.events.Failures;
import dev.lockstep.events.Ignored;
import dev.lockstep.events.Limits;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.FleetState;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.SagaState;
import dev.lockstep.schemas.Standing;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Holds what a node has announced against the fleet's history. */
final class Divergence {
  private Divergence() {}

  /** Why a node that is at this version cannot be brought to the fleet's by catching up. */
  static @Nullable String of(Book book, NodeState node, Announced announced, long version) {
    FleetState fleet = book.fleet();
    if (announced.getForeign() != null) {
      return announced.getForeign();
    }
    String lead = lead(book, announced, version);
    if (lead != null) {
      return lead;
    }
    if (!announced.getLastSaga().isEmpty()
        && !hasCommitted(
            book, announced.getVersion(), announced.getLastSaga(), announced.getLastUid())) {
      return "version "
          + announced.getVersion()
          + " in its ledger is not the one that the fleet committed";
    }
    if (announced.getGap() > 0) {
      return "its ledger lacks version " + announced.getGap() + ", and has later ones";
    }
    if (version == 0 && inherits(announced) && !Membership.isMember(node)) {
      return "it is a copy of another node at version "
          + announced.getInherited()
          + ", and has no ledger of its own";
    }
    return version > 0 || fleet.getVersion() == 0 || node.getFounder()
        ? null
        : contents(book, node, announced);
  }

  static @Nullable String of(Book book, NodeState node) {
    Announced announced = node.getAnnounced();
    return announced == null ? null : of(book, node, announced, node.getVersion());
  }

  /**
   * Whether the node has seen more of this fleet than the log has. A saga that ran without it would
   * then give a second meaning to a version, and might repeat a script.
   */
  static boolean isAhead(Book book, NodeState node) {
    Announced announced = node.getAnnounced();
    if (announced == null || Membership.isMember(node) || node.getStanding() == Standing.REMOVED) {
      return false;
    }
    return announced.getStranded().stream().anyMatch(vote -> isKin(book, vote.getFleetId()))
        || (isKin(book, announced.getLedgerFleet())
            && lead(book, announced, node.getVersion()) != null);
  }

  /** Why nothing may be added to the history now, if some node is ahead. */
  static Optional<Failure> logIsBehind(Book book) {
    return book.fleet().getNodes().stream()
        .filter(node -> isAhead(book, node))
        .findFirst()
        .map(
            node -> {
              Failure failure =
                  Failures.of(
                      Cause.SCRIPT,
                      node.getName(),
                      "the log is behind this node, as after a restore of the log: "
                          + lead(book, requireNonNull(node.getAnnounced()), node.getVersion()));
              failure.setHint(
                  "Check the server's --data or --kafka. If this log is the newest that you have, run: lockstep node add "
                      + node.getName()
                      + " --adopt");
              return failure;
            });
  }

  /** Whether a fleet's id is this fleet's, or was before its log was lost. */
  static boolean isKin(Book book, String fleetId) {
    return fleetId.equals(book.fleet().getId()) || book.fleet().getAncestors().contains(fleetId);
  }

  /** Whether its history is in the rows of the node that it was copied from. */
  static boolean inherits(Announced announced) {
    return announced.getInherited() > 0;
  }

  /** The version that its ledger has reached, under whichever name. */
  static long reached(Announced announced) {
    return Math.max(announced.getInherited(), announced.getVersion());
  }

  /**
   * An empty uid is one that is not known. A version that was recovered without its saga fits any.
   */
  static boolean hasCommitted(Book book, long version, String id, String uid) {
    SagaState saga = book.saga(id);
    if (saga == null || !Book.isCommitted(saga) || saga.getVersion() != version) {
      return book.saga(Recovery.idOfUnknown(version)) != null;
    }
    String own = saga.getOutline().getUid();
    return uid.isEmpty() || own.isEmpty() || uid.equals(own);
  }

  private static @Nullable String lead(Book book, Announced announced, long version) {
    FleetState fleet = book.fleet();
    long reached = Math.max(version, reached(announced));
    if (!announced.getStranded().isEmpty()) {
      return "it holds a prepared vote on which this log has no verdict, and keeps that vote's locks";
    }
    if (reached > fleet.getVersion()) {
      return "its ledger is at version " + reached + ", ahead of the fleet's " + fleet.getVersion();
    }
    return announced.getRevision() > fleet.getRevision()
        ? "its ledger records migrations that the log lacks"
        : null;
  }

  private static @Nullable String contents(Book book, NodeState node, Announced announced) {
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
}
