package dev.lockstep.worker;

import dev.lockstep.node.LogFollower;
import dev.lockstep.round.Verdict;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Commit;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Stage;
import dev.lockstep.schemas.Staged;
import dev.lockstep.schemas.VotedYes;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/**
 * Between a fleet's topics and the nodes of this process: hands on the saga's commands and what the
 * {@link LogFollower} reads, in one order. Safe for use by many threads.
 */
final class Dispatch {
  private final OutcomeBatcher batcher;
  private final LogFollower follower;

  /** {@code served} gives those of a command's nodes whose named epoch is here. */
  Dispatch(
      OutcomeBatcher batcher,
      long start,
      Function<Command, List<String>> served,
      LogFollower.Nodes nodes) {
    this.batcher = batcher;
    follower =
        new LogFollower(
            start,
            new LogFollower.Nodes() {
              @Override
              public void obey(Command command) {
                if (command.getOrder() instanceof Stage
                    || command.getOrder() instanceof Prepare
                    || command.getOrder() instanceof Commit) {
                  batcher.expect(served.apply(command));
                }
                nodes.obey(command);
              }

              @Override
              public void learn(Command prepare, Round round, Verdict verdict) {
                batcher.expect(verdict == Verdict.COMMIT ? served.apply(prepare) : List.of());
                nodes.learn(prepare, round, verdict);
              }
            });
  }

  synchronized void hear(Command command) {
    follower.hear(command);
  }

  synchronized void read(Outcome outcome, long offset, int bytes) {
    follower.read(outcome, offset, bytes);
  }

  /** Appends what a node has to report. The result is its offset. */
  CompletableFuture<Long> report(Outcome outcome) {
    boolean goodNews =
        outcome.getEvent() instanceof VotedYes
            || outcome.getEvent() instanceof Committed
            || (outcome.getEvent() instanceof Staged staged && staged.getFailure() == null);
    CompletableFuture<Long> offset =
        goodNews ? batcher.appendSoon(outcome) : batcher.append(outcome);
    batcher.done(outcome.getNode());
    return offset;
  }

  /** The node will report nothing more. */
  void leave(String node) {
    batcher.done(node);
  }
}
