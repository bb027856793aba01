package dev.lockstep.stream;

import static java.util.Objects.requireNonNull;

import dev.lockstep.fleet.Effects;
import dev.lockstep.fleet.Promises;
import dev.lockstep.round.Verdict;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.PartsMoved;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.PromisesLapsed;
import dev.lockstep.schemas.SagaPromised;
import dev.lockstep.schemas.Source;
import dev.lockstep.schemas.StagingNoted;
import dev.lockstep.schemas.VoteCounted;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.state.FleetView;

/** Whether anyone waits for what an input has caused, so that it is worth a Kafka transaction. */
final class AwaitedOutput {
  private AwaitedOutput() {}

  /** {@code promised} says whether promises were out before the input. */
  static boolean is(Entry entry, FleetView fleet, boolean promised) {
    if (entry.getSource() == Source.INTENTS || has(entry, PromisesLapsed.class)) {
      return true;
    }
    if (has(entry, SagaPromised.class)) {
      // The workers must hear of new promises before they have used up the old ones.
      return fleet.promised().size() < Promises.MOST || fleet.version() % (Promises.MOST / 2) == 0;
    }
    Object event = entry.getInput() instanceof Outcome outcome ? outcome.getEvent() : null;
    if (event instanceof VotedYes yes
        ? yes.getTogether() && Verdict.isUnopposed(yes, entry.getOffset())
        : promised) {
      // The workers have gone on by themselves.
      return false;
    }
    // A vote that is merely counted must not delay the vote after it.
    return entry.getFacts().stream()
        .anyMatch(
            fact ->
                !(fact instanceof VoteCounted
                    || fact instanceof PartsMoved
                    || fact instanceof StagingNoted));
  }

  /** The promise of a long script is never sent, so its workers do wait for the prepare. */
  static boolean is(Command command) {
    return command.getOrder() instanceof Prepare
        && !Effects.fitsPromise(requireNonNull(command.getWork()));
  }

  private static boolean has(Entry entry, Class<?> kind) {
    return entry.getFacts().stream().anyMatch(kind::isInstance);
  }
}
