package dev.lockstep.state;

import static dev.lockstep.state.Facts.require;

import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Debt;
import dev.lockstep.schemas.DebtPaid;
import dev.lockstep.schemas.DebtRecorded;
import dev.lockstep.schemas.Join;
import dev.lockstep.schemas.JoinNoted;
import dev.lockstep.schemas.LagNoted;
import dev.lockstep.schemas.LeaveRequested;
import dev.lockstep.schemas.Listing;
import dev.lockstep.schemas.ListingNoted;
import dev.lockstep.schemas.NodeAdvanced;
import dev.lockstep.schemas.NodeArrived;
import dev.lockstep.schemas.NodeDeclared;
import dev.lockstep.schemas.NodeLost;
import dev.lockstep.schemas.NodeMoved;
import dev.lockstep.schemas.NodeReturned;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.RivalsNoted;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.StandingChanged;
import dev.lockstep.schemas.SuccessorNoted;
import dev.lockstep.schemas.TenantRetryNoted;
import dev.lockstep.schemas.Trace;
import dev.lockstep.schemas.TraceNoted;
import dev.lockstep.schemas.TranscriptSent;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Applies the facts about a fleet's nodes. */
record NodeFacts(FleetRecords records) {

  void on(NodeDeclared fact) {
    require(records.node(fact.getNode()) == null, fact);
    List<NodeState> nodes = records.fleet().getNodes();
    nodes.add(
        NodeState.newBuilder()
            .setName(fact.getNode())
            .setStanding(Standing.JOINING)
            .setReason(NoWorker.YET)
            .setDebts(new ArrayList<>())
            .setJoin(Joins.fresh(false, List.of()))
            .build());
    nodes.sort(Comparator.comparing(NodeState::getName));
  }

  void on(NodeArrived fact) {
    require(fact.getOffset() > records.knownNode(fact.getNode()).getAnnouncedAt(), fact);
    NodeState node = records.knownNode(fact.getNode());
    node.setUp(true);
    node.setReason(null);
    Join join = Joins.restarted(node.getJoin());
    // Format 1 also took a node's first announcement for a change of its version.
    if (fact.getAnnounced().getVersion() != node.getVersion()
        && (node.getAnnounced() != null || records.fleet().getRules() < 5)) {
      // It has been adopted, so whatever it lacks from here on is to be caught up.
      join.setAsIs(false);
    } else if (lineage(node.getAnnounced()).equals(lineage(fact.getAnnounced()))) {
      join.setNewestTable(node.getJoin().getNewestTable());
    }
    node.setSuccessor(null);
    node.setRevision(fact.getAnnounced().getRevision());
    node.setAnnouncedAt(fact.getOffset());
    node.setAnnounced(fact.getAnnounced());
    setVersion(node, fact.getAnnounced().getVersion());
    // Whatever was sent to its predecessor is void, and the new worker need not wait.
    node.getDebts().replaceAll(debt -> Outstanding.of(debt).withdrawn().in(debt));
    node.setJoin(join);
    node.setTrace(TrialMarkers.after(fact.getAnnounced(), node.getTrace(), records));
  }

  void on(SuccessorNoted fact) {
    records.knownNode(fact.getNode()).setSuccessor(fact.getClaim());
  }

  void on(NodeMoved fact) {}

  void on(RivalsNoted fact) {
    records.knownNode(fact.getNode()).setRivals(fact.getRivals());
  }

  void on(NodeLost fact) {
    records.knownNode(fact.getNode()).setUp(false);
    records.knownNode(fact.getNode()).setReason(fact.getReason());
  }

  void on(NodeReturned fact) {
    require(!records.knownNode(fact.getNode()).getUp(), fact);
    records.knownNode(fact.getNode()).setUp(true);
    records.knownNode(fact.getNode()).setReason(null);
  }

  void on(StandingChanged fact) {
    NodeState node = records.knownNode(fact.getNode());
    node.setStanding(fact.getStanding());
    node.setLeaving(null);
    node.setWasMember(node.getWasMember() || fact.getStanding() == Standing.MEMBER);
    node.setDivergence(fact.getReason());
    node.setDivergenceReasons(fact.getReasons());
    node.setFounder(
        fact.getStanding() == Standing.MEMBER
            ? records.fleet().getVersion() == 0
            : node.getFounder() && fact.getStanding() != Standing.REMOVED);
    if (fact.getStanding() == Standing.MEMBER
        && node.getTrace() != null
        && node.getTrace().getForgotten()) {
      node.setTrace(null);
    }
    if (fact.getStanding() != Standing.PAUSED && node.getListing() == Listing.GONE) {
      node.setListing(Listing.LISTED);
    }
    if (fact.getStanding() != Standing.JOINING) {
      node.setJoin(Joins.fresh(false, node.getJoin().getIgnore()));
    }
  }

  void on(LeaveRequested fact) {
    records.knownNode(fact.getNode()).setLeaving(fact.getStanding());
  }

  void on(JoinNoted fact) {
    records.knownNode(fact.getNode()).setJoin(fact.getJoin());
  }

  void on(NodeAdvanced fact) {
    require(fact.getVersion() > records.knownNode(fact.getNode()).getVersion(), fact);
    advance(records.knownNode(fact.getNode()), fact.getVersion());
  }

  void on(LagNoted fact) {
    records.knownNode(fact.getNode()).setLag(fact.getLag());
  }

  void on(TenantRetryNoted fact) {
    records.knownNode(fact.getNode()).setTenantsDueAt(fact.getDueAt());
    records.knownNode(fact.getNode()).setTenantAttempts(fact.getAttempts());
  }

  void on(ListingNoted fact) {
    fact.getNodes().forEach(node -> records.knownNode(node).setListing(fact.getListing()));
  }

  void on(TraceNoted fact) {
    records.knownNode(fact.getNode()).setTrace(fact.getTrace());
  }

  void on(TranscriptSent fact) {
    fact.getNodes()
        .forEach(name -> records.knownNode(name).setRevision(records.fleet().getRevision()));
  }

  void on(DebtRecorded fact) {
    for (String name : fact.getNodes()) {
      List<Debt> debts = records.knownNode(name).getDebts();
      debts.removeIf(debt -> debt.getSaga() == fact.getDebt().getSaga());
      debts.add(fact.getDebt());
    }
  }

  void on(DebtPaid fact) {
    require(new NodeView(records.knownNode(fact.getNode())).debt(fact.getSaga()).isPresent(), fact);
    records.knownNode(fact.getNode()).getDebts().removeIf(debt -> debt.getSaga() == fact.getSaga());
  }

  /** The version that a trial was for makes the trial's change the node's own. */
  static void advance(NodeState node, long version) {
    setVersion(node, version);
    Trace marker = node.getTrace();
    if (marker != null && !marker.getForgotten() && version >= marker.getVersion()) {
      node.setTrace(null);
    }
  }

  private static void setVersion(NodeState node, long version) {
    node.setVersion(version);
    node.setFounder(node.getFounder() && version == 0);
    if (node.getLag() != null && version >= node.getLag().getVersion()) {
      node.setLag(null);
    }
  }

  private static String lineage(@Nullable Announced announced) {
    return announced == null || announced.getSite() == null ? "" : announced.getSite().getLineage();
  }
}
