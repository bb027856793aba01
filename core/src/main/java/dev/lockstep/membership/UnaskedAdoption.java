package dev.lockstep.membership;

import static java.util.Objects.requireNonNull;

import dev.lockstep.history.LedgerFit;
import dev.lockstep.reason.Code;
import dev.lockstep.schemas.AncestorFound;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Join;
import dev.lockstep.schemas.JoinNoted;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.StandingChanged;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.Joins;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.Outstanding;
import java.util.List;

/**
 * Adopts nodes without being asked, where the log is known to be behind them: it was made from a
 * backup, or the history so far has been run without a server. Such a node was a member all along,
 * so its schema is not compared. If its ledger turns out to tell another history, it waits for a
 * person.
 */
final class UnaskedAdoption {
  private final Decision decision;
  private final FleetView fleet;

  UnaskedAdoption(Decision decision) {
    this.decision = decision;
    this.fleet = decision.fleet;
  }

  /**
   * For a node that has announced itself, and cannot simply stay a member. Returns whether it is to
   * be joining now.
   */
  boolean begin(NodeView node) {
    if (!isDue(node)) {
      return false;
    }
    String ledgerFleet = requireNonNull(node.announced()).getLedgerFleet();
    if (!ledgerFleet.isEmpty() && !LedgerFit.isOwnFleet(fleet, ledgerFleet)) {
      decision.record(new AncestorFound(ledgerFleet));
    }
    Join join = Joins.fresh(true, node.join().getIgnore());
    join.setUnasked(true);
    decision.record(new JoinNoted(node.name(), join));
    return true;
  }

  /** Between two sagas, for a node that has nothing left to do but join. */
  void conclude(NodeView node) {
    if (new Adoption(decision, node).replacesLedger()) {
      new Joining(decision).setBack(node, Code.LEDGER_DOES_NOT_CONTINUE.with(node.name()));
    } else {
      decision.record(new StandingChanged(node.name(), Standing.MEMBER, null, List.of()));
    }
  }

  private boolean isDue(NodeView node) {
    Announced announced = requireNonNull(node.announced());
    if (node.standing() == Standing.PAUSED
        || node.standing() == Standing.REMOVED
        || node.join().getAdopt()
        || node.trialMarker() != null
        || LedgerFit.inherits(announced)) {
      return false;
    }
    boolean isOwn = LedgerFit.isOwnFleet(fleet, announced.getLedgerFleet());
    boolean expected =
        announced.getServerless()
            ? isOwn || (fleet.version() == 0 && fleet.ancestors().isEmpty())
            : isOwn && fleet.isRestored();
    // One that is behind, or that a person has sent back in, joins as any other.
    return expected
        && (LedgerFit.objection(fleet, node) != null
            || (node.version() == fleet.version()
                && node.join().getAskedAt() == Outstanding.UNSET));
  }
}
