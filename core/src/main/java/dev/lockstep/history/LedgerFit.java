package dev.lockstep.history;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Ignored;
import dev.lockstep.input.Limits;
import dev.lockstep.reason.Code;
import dev.lockstep.reason.Why;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Standing;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.SagaView;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Holds what a node has announced against the fleet's history. */
public final class LedgerFit {
  private LedgerFit() {}

  /** Why a node that is at this version cannot be brought to the fleet's by catching up. */
  public static @Nullable Why objection(
      FleetView fleet, NodeView node, Announced announced, long version) {
    if (announced.getForeign() != null) {
      return Code.QUOTED.with(announced.getForeign());
    }
    Why lead = lead(fleet, announced, version);
    if (lead != null) {
      return lead;
    }
    if (!announced.getLastSaga().isEmpty()
        && !hasCommitted(
            fleet, announced.getVersion(), announced.getLastSaga(), announced.getLastUid())) {
      return Code.LEDGER_DIFFERS.with(announced.getVersion());
    }
    if (announced.getGap() > 0) {
      return Code.LEDGER_HAS_A_GAP.with(announced.getGap());
    }
    if (version == 0 && inherits(announced) && !node.isMember()) {
      return Code.COPY_OF_ANOTHER_NODE.with(announced.getInherited());
    }
    return version > 0 || fleet.version() == 0 || node.founder()
        ? null
        : contents(fleet, node, announced);
  }

  public static @Nullable Why objection(FleetView fleet, NodeView node) {
    Announced announced = node.announced();
    return announced == null ? null : objection(fleet, node, announced, node.version());
  }

  /**
   * Whether the node has seen more of this fleet than the log has. A saga that ran without it would
   * then give a second meaning to a version, and might repeat a script.
   */
  public static boolean isAhead(FleetView fleet, NodeView node) {
    Announced announced = node.announced();
    if (announced == null || node.isMember() || node.standing() == Standing.REMOVED) {
      return false;
    }
    return announced.getStranded().stream().anyMatch(vote -> isOwnFleet(fleet, vote.getFleetId()))
        || (isOwnFleet(fleet, announced.getLedgerFleet())
            && lead(fleet, announced, node.version()) != null);
  }

  /** Why nothing may be added to the history now, if some node is ahead. */
  public static Optional<Failure> logIsBehind(FleetView fleet) {
    return fleet.nodes().stream()
        .filter(node -> isAhead(fleet, node))
        .findFirst()
        .map(
            node ->
                Code.LOG_BEHIND
                    .with(node.name())
                    .because(
                        requireNonNull(
                            lead(fleet, requireNonNull(node.announced()), node.version())))
                    .failure(Cause.SCRIPT, node.name()));
  }

  /** Whether a fleet's id is this fleet's, or was before its log was lost. */
  public static boolean isOwnFleet(FleetView fleet, String fleetId) {
    return fleetId.equals(fleet.id()) || fleet.ancestors().contains(fleetId);
  }

  /** Whether its history is in the rows of the node that it was copied from. */
  public static boolean inherits(Announced announced) {
    return announced.getInherited() > 0;
  }

  /** The version that its ledger has reached, under whichever name. */
  public static long reached(Announced announced) {
    return Math.max(announced.getInherited(), announced.getVersion());
  }

  /**
   * An empty uid is one that is not known. A version that was recovered without its saga fits any.
   */
  public static boolean hasCommitted(FleetView fleet, long version, String id, String uid) {
    SagaView saga = fleet.saga(id);
    if (saga == null || !saga.isCommitted() || saga.version() != version) {
      return fleet.saga(UnknownVersions.idOf(version)) != null;
    }
    String own = saga.outline().getUid();
    return uid.isEmpty() || own.isEmpty() || uid.equals(own);
  }

  private static @Nullable Why lead(FleetView fleet, Announced announced, long version) {
    long reached = Math.max(version, reached(announced));
    if (!announced.getStranded().isEmpty()) {
      return Code.VOTE_STRANDED.with();
    }
    if (reached > fleet.version()) {
      return Code.LEDGER_AHEAD.with(reached, fleet.version());
    }
    return announced.getRevision() > fleet.revision()
        ? Code.LEDGER_HAS_MORE_MIGRATIONS.with()
        : null;
  }

  private static @Nullable Why contents(FleetView fleet, NodeView node, Announced announced) {
    Ignored ignored = new Ignored(Ignored.join(fleet.ignore(), node.join().getIgnore()));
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
        .map(object -> Code.SCHEMA_WITHOUT_LEDGER.with(object))
        .orElse(null);
  }
}
