package dev.lockstep.simulation;

import dev.lockstep.node.Shortcut;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.VotedYes;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/**
 * One process around all the workers, with the real {@link Shortcut}. It hears of commands and of
 * its own appends' offsets at any later time.
 */
final class ModelProcess {
  final List<Command> handed = new ArrayList<>();

  private final World world;
  private final Deque<Long> acknowledgements = new ArrayDeque<>();
  private Shortcut shortcut = new Shortcut();
  private int cursor;
  private long acknowledged;

  ModelProcess(World world) {
    this.world = world;
  }

  void append(Outcome outcome) {
    if (outcome.getEvent() instanceof VotedYes yes) {
      shortcut.mark(yes);
    }
    acknowledgements.add(world.append(outcome));
  }

  void forget() {
    shortcut = new Shortcut();
    acknowledgements.clear();
  }

  /** The process starts anew on a log that has been cut back. */
  void rewind() {
    forget();
    cursor = world.commands.size();
    handed.clear();
  }

  /** Returns false if there is nothing to hear of. */
  boolean step(boolean preferCommands) {
    if (cursor < world.commands.size() && (preferCommands || acknowledgements.isEmpty())) {
      Command command = world.commands.get(cursor++);
      shortcut
          .hear(command, !world.faulty || world.random.nextInt(50) > 0)
          .ifPresent(next -> hand(next, !next.equals(command)));
    } else if (!acknowledgements.isEmpty()) {
      long offset = acknowledgements.remove();
      Outcome outcome = world.outcomes.get((int) offset);
      boolean blind =
          world.mutation == Mutation.PROMISE_WHATEVER_CAME_BETWEEN
              && outcome.getEvent() instanceof Committed;
      acknowledged = blind ? acknowledged + 1 : offset;
      shortcut.appended(outcome, acknowledged).ifPresent(next -> hand(next, true));
    } else {
      return false;
    }
    return true;
  }

  private void hand(Command command, boolean foreseen) {
    handed.add(command);
    if (foreseen && command.getOrder() instanceof Prepare prepare) {
      world.count("promises acted on");
      world.referee.foreseen(prepare, command.getNodes());
    } else if (foreseen) {
      world.count("unopposed commits");
    }
  }
}
