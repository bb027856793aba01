package dev.lockstep.worker;

import dev.lockstep.node.Shortcut;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Commit;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.Stage;
import dev.lockstep.schemas.Staged;
import dev.lockstep.schemas.VotedYes;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Between a fleet's topics and the nodes of this process: hands on the saga's commands and those
 * that the {@link Shortcut} foresees, in one order. Safe for use by many threads.
 */
final class Dispatch {
  private final Shortcut shortcut = new Shortcut();
  private final OutcomeBatcher batcher;
  private final Function<Command, List<String>> served;
  private final Consumer<Command> nodes;

  /**
   * {@code served} gives those of a command's nodes whose named epoch is here. {@code nodes} must
   * not block: the producer's thread calls it too.
   */
  Dispatch(
      OutcomeBatcher batcher, Function<Command, List<String>> served, Consumer<Command> nodes) {
    this.batcher = batcher;
    this.served = served;
    this.nodes = nodes;
  }

  synchronized void hear(Command command) {
    shortcut
        .hear(command, served.apply(command).size() == command.getNodes().size())
        .ifPresent(this::hand);
  }

  /** Appends what a node has to report. The result is its offset. */
  CompletableFuture<Long> report(Outcome outcome) {
    Object event = outcome.getEvent();
    CompletableFuture<Long> offset = new CompletableFuture<>();
    if (event instanceof VotedYes
        || event instanceof Committed
        || (event instanceof Staged staged && staged.getFailure() == null)) {
      mark(event);
      var unused = offset.thenAccept(at -> appended(outcome, at));
      batcher.appendSoon(outcome, offset);
    } else {
      offset = batcher.append(outcome);
    }
    batcher.done(outcome.getNode());
    return offset;
  }

  /** The node will report nothing more. */
  void leave(String node) {
    batcher.done(node);
  }

  private synchronized void mark(Object event) {
    if (event instanceof VotedYes yes) {
      shortcut.mark(yes);
    }
  }

  private synchronized void appended(Outcome outcome, long offset) {
    shortcut.appended(outcome, offset).ifPresent(this::hand);
  }

  private void hand(Command command) {
    Object order = command.getOrder();
    if (order instanceof Stage || order instanceof Prepare || order instanceof Commit) {
      batcher.expect(served.apply(command));
    }
    nodes.accept(command);
  }
}
