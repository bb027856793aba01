package dev.lockstep.visit;

import dev.lockstep.connection.NodeUrl;
import dev.lockstep.input.Problem;
import dev.lockstep.session.NodeNames;

/**
 * Checks a node's new URL before its worker is moved there. A wrong one could otherwise take the
 * node's seat.
 */
public final class NewUrl {
  private NewUrl() {}

  /**
   * Throws unless it can log in, and the database is not known to be another's. With {@code
   * hasHistory} it must hold this node's ledger.
   */
  public static void check(NodeNames names, NodeUrl url, boolean hasHistory, String otherwise) {
    try (NodeVisit visit = new NodeVisit(names.node(), url, lost -> {})) {
      NodeVisit.Found found = visit.survey();
      String other =
          !found.fleetId().isEmpty() && !found.fleetId().equals(names.fleetId())
              ? "has the ledger of another fleet"
              : found.announced().getInherited() > 0
                  ? "has the ledger of another node"
                  : hasHistory && found.version() == 0 ? "has no ledger" : null;
      if (other != null) {
        throw new Problem(
            "the database at "
                + url
                + " "
                + other
                + ", so it is not node "
                + names.node()
                + "; to put another database in that node's place, "
                + otherwise);
      }
    }
  }

  /** True also if it cannot be asked, as after a failover. */
  public static boolean mayHaveHistory(String node, NodeUrl url) {
    try (NodeVisit visit = new NodeVisit(node, url, lost -> {})) {
      return visit.survey().version() > 0;
    } catch (Problem away) {
      return true;
    }
  }
}
