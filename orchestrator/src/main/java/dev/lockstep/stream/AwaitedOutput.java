package dev.lockstep.stream;

import static java.util.Objects.requireNonNull;

import dev.lockstep.fleet.Outputs;
import dev.lockstep.fleet.QueuedRounds;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.RoundDisturbed;
import dev.lockstep.schemas.RoundQueued;
import dev.lockstep.schemas.Source;
import dev.lockstep.schemas.VoteCounted;
import dev.lockstep.state.Facts;
import dev.lockstep.state.FleetView;

/** Whether anyone waits for what an input has caused, so that it is worth a Kafka transaction. */
final class AwaitedOutput {
  private AwaitedOutput() {}

  /** {@code hadQueuedRounds} is about the time before the input. */
  static boolean is(Entry entry, FleetView fleet, boolean hadQueuedRounds) {
    if (entry.getSource() == Source.INTENTS || !Facts.of(entry, RoundDisturbed.class).isEmpty()) {
      return true;
    }
    if (!Facts.of(entry, RoundQueued.class).isEmpty()) {
      // The workers must hear of new rounds before they have used up the old ones.
      return fleet.queuedRounds().size() < QueuedRounds.MOST
          || fleet.version() % (QueuedRounds.MOST / 2) == 0;
    }
    if (hadQueuedRounds || !Facts.of(entry, VoteCounted.class).isEmpty()) {
      // The workers go on by themselves.
      return false;
    }
    // A report that is merely noted must not delay the one after it.
    return Outputs.isNews(entry);
  }

  /** The queued round of a long script is never sent, so its workers do wait for the prepare. */
  static boolean is(Command command) {
    return command.getOrder() instanceof Prepare
        && !Outputs.fitsQueuedRound(requireNonNull(command.getWork()));
  }
}
