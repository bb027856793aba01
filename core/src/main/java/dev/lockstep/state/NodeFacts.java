package dev.lockstep.state;

import static java.util.Objects.requireNonNull;

import dev.lockstep.round.Epochs;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Debt;
import dev.lockstep.schemas.DebtPaid;
import dev.lockstep.schemas.DebtRecorded;
import dev.lockstep.schemas.Join;
import dev.lockstep.schemas.JoinNoted;
import dev.lockstep.schemas.LeaveRequested;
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
import dev.lockstep.schemas.Trace;
import dev.lockstep.schemas.TraceNoted;
import dev.lockstep.schemas.TranscriptSent;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Applies the facts about a fleet's nodes. */
abstract class NodeFacts extends FleetFacts {
  NodeFacts(FleetRecords records, long time) {
    super(records, time);
  }

  @Override
  public void on(NodeDeclared fact) {
    require(records.node(fact.getNode()) == null, fact);
    List<NodeState> nodes = fleet().getNodes();
    nodes.add(
        new NodeState(
            fact.getNode(),
            Standing.JOINING,
            false,
            "no worker has announced it",
            0L,
            Epochs.NONE,
            null,
            new ArrayList<>(),
            Joins.fresh(false, List.of()),
            null,
            false,
            null,
            false,
            null,
            List.of(),
            0L,
            List.of(),
            null));
    nodes.sort(Comparator.comparing(NodeState::getName));
  }

  @Override
  public void on(NodeArrived fact) {
    require(fact.getOffset() > node(fact.getNode()).getAnnouncedAt(), fact);
    NodeState node = node(fact.getNode());
    node.setUp(true);
    node.setReason(null);
    Join join = Joins.restarted(node.getJoin());
    // Up to version 4 the rules also took a node's first announcement for a change of its version.
    if (fact.getAnnounced().getVersion() != node.getVersion()
        && (node.getAnnounced() != null || fleet().getRules() < 5)) {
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
    node.getDebts().replaceAll(debt -> Debt.newBuilder(debt).setSent(false).setDueAt(0).build());
    node.setJoin(join);
    node.setTrace(Traces.after(fact.getAnnounced(), node.getTrace(), records));
  }

  @Override
  public void on(SuccessorNoted fact) {
    node(fact.getNode()).setSuccessor(fact.getClaim());
  }

  @Override
  public void on(NodeMoved fact) {}

  @Override
  public void on(RivalsNoted fact) {
    node(fact.getNode()).setRivals(fact.getRivals());
  }

  @Override
  public void on(NodeLost fact) {
    node(fact.getNode()).setUp(false);
    node(fact.getNode()).setReason(fact.getReason());
  }

  @Override
  public void on(NodeReturned fact) {
    require(!node(fact.getNode()).getUp(), fact);
    node(fact.getNode()).setUp(true);
    node(fact.getNode()).setReason(null);
  }

  @Override
  public void on(StandingChanged fact) {
    NodeState node = node(fact.getNode());
    node.setStanding(fact.getStanding());
    node.setLeaving(null);
    node.setWasMember(node.getWasMember() || fact.getStanding() == Standing.MEMBER);
    node.setDivergence(fact.getReason());
    node.setDivergenceReasons(fact.getReasons());
    node.setFounder(
        fact.getStanding() == Standing.MEMBER
            ? fleet().getVersion() == 0
            : node.getFounder() && fact.getStanding() != Standing.REMOVED);
    if (fact.getStanding() == Standing.MEMBER
        && node.getTrace() != null
        && node.getTrace().getForgotten()) {
      node.setTrace(null);
    }
    if (fact.getStanding() != Standing.JOINING) {
      node.setJoin(Joins.fresh(false, node.getJoin().getIgnore()));
    }
  }

  @Override
  public void on(LeaveRequested fact) {
    node(fact.getNode()).setLeaving(fact.getStanding());
  }

  @Override
  public void on(JoinNoted fact) {
    node(fact.getNode()).setJoin(fact.getJoin());
  }

  @Override
  public void on(NodeAdvanced fact) {
    require(fact.getVersion() > node(fact.getNode()).getVersion(), fact);
    advance(node(fact.getNode()), fact.getVersion());
  }

  @Override
  public void on(TraceNoted fact) {
    node(fact.getNode()).setTrace(fact.getTrace());
  }

  @Override
  public void on(TranscriptSent fact) {
    fact.getNodes().forEach(name -> node(name).setRevision(fleet().getRevision()));
  }

  @Override
  public void on(DebtRecorded fact) {
    for (String name : fact.getNodes()) {
      List<Debt> debts = node(name).getDebts();
      debts.removeIf(debt -> debt.getSaga() == fact.getDebt().getSaga());
      debts.add(fact.getDebt());
    }
  }

  @Override
  public void on(DebtPaid fact) {
    require(new NodeView(node(fact.getNode())).debt(fact.getSaga()).isPresent(), fact);
    node(fact.getNode()).getDebts().removeIf(debt -> debt.getSaga() == fact.getSaga());
  }

  /** The version that a trial was for makes the trial's change the node's own. */
  static void advance(NodeState node, long version) {
    setVersion(node, version);
    Trace trace = node.getTrace();
    if (trace != null && !trace.getForgotten() && version >= trace.getVersion()) {
      node.setTrace(null);
    }
  }

  private static void setVersion(NodeState node, long version) {
    node.setVersion(version);
    node.setFounder(node.getFounder() && version == 0);
  }

  private static String lineage(@Nullable Announced announced) {
    return announced == null || announced.getSite() == null ? "" : announced.getSite().getLineage();
  }

  NodeState node(String name) {
    return requireNonNull(records.node(name));
  }
}
