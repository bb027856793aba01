package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;

import dev.lockstep.round.Epochs;
import dev.lockstep.schemas.Cancelled;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Dismissed;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Overtaken;
import dev.lockstep.schemas.StillOpen;
import dev.lockstep.schemas.Timeout;
import dev.lockstep.schemas.Unseated;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaView;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.avro.specific.SpecificRecord;

/**
 * What the orchestrator appends for a fleet without an input: as time passes, and to put its own
 * requests into the log.
 */
public final class DueRecords {
  private DueRecords() {}

  /** The outcomes that the saga must append itself, again and again until it has read them back. */
  public static List<Outcome> due(FleetView fleet, long now) {
    SagaView holder = fleet.slotHolder().orElse(null);
    long alarm = fleet.alarm();
    List<Outcome> due = new ArrayList<>();
    if (holder != null && holder.roundOpen() && holder.cancelWanted()) {
      due.add(own("", new Cancelled(holder.outline().getNumber())));
    }
    for (long queued : fleet.queuedRounds()) {
      if (fleet.saga(queued).cancelWanted()) {
        due.add(own("", new Cancelled(queued)));
      }
    }
    if (!fleet.queuedRounds().isEmpty() && fleet.awaitsUrgency()) {
      due.add(own("", new Overtaken()));
    }
    if (fleet.awaitsVotes()) {
      for (NodeView node : fleet.nodes()) {
        if (holder != null && !holder.isVoter(node.name())) {
          continue;
        }
        if (node.leaving() != null) {
          due.add(own(node.name(), new Dismissed()));
        }
        if (node.successor() != null) {
          due.add(own(node.name(), new Unseated(node.epoch())));
        }
      }
    }
    if (alarm != 0 && now >= alarm) {
      due.add(own("", new Timeout(alarm)));
    }
    return due;
  }

  /** An outcome of the saga's own, which no epoch has reported. */
  public static Outcome own(String node, SpecificRecord event) {
    return new Outcome(node, event, Epochs.NONE, -1L);
  }

  /** The sign of life for the members of an open round, if there is one. */
  public static Optional<Command> stillOpen(FleetView fleet) {
    return fleet
        .slotHolder()
        .filter(SagaView::roundOpen)
        .map(
            saga ->
                Command.newBuilder()
                    .setNodes(saga.voters().stream().map(Participant::node).toList())
                    .setOrder(new StillOpen(requireNonNull(saga.round())))
                    .build());
  }
}
