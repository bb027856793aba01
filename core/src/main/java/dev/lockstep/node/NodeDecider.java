package dev.lockstep.node;

import dev.lockstep.round.Epochs;
import dev.lockstep.round.Verdict;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Round;
import java.util.List;

/**
 * One holder of a node's fence, from taking it to losing it. It takes up the commands that name its
 * epoch in order, whenever the vote lane is idle. Those about staging and cleanup then go on in a
 * background lane. A lost connection ends its life: the next one starts from what the node and the
 * log say, exactly as after a crash.
 */
public final class NodeDecider {
  /** The saga says every second that a round is still open, so a shorter silence means nothing. */
  private static final long LEAST_SILENCE = 3000;

  /** Urgent work, and background work whose locks could stand in its way. */
  public record Conflict(Assignment<?> urgent, Assignment<?> background) {}

  private final NodeContext context;
  private final Lanes lanes;
  private final Inbox inbox;

  public NodeDecider(String node, Driver driver) {
    context = new NodeContext(node, driver);
    lanes = new Lanes(context);
    inbox = new Inbox(context, lanes);
  }

  /** How long a vote that blocks nobody waits without a word from the saga. */
  public static long silence(Options options) {
    return Math.max(options.getLockBudget(), LEAST_SILENCE);
  }

  /** The offset of its last announcement, or {@link Epochs#NONE}. */
  public long epoch() {
    return context.epoch;
  }

  public boolean isIdle() {
    return lanes.vote.isIdle() && lanes.isBackgroundIdle();
  }

  public boolean holdsVote() {
    return lanes.vote.holdsVote();
  }

  public List<Conflict> possibleConflicts() {
    return lanes.possibleConflicts();
  }

  /** Time has passed. The first tick makes it announce itself. */
  public void tick(long now) {
    decide(now, () -> {});
  }

  public void obey(Command command, long now) {
    decide(now, () -> inbox.receive(command));
  }

  /** The worker's process has read a verdict from the log. */
  public void learn(Round round, Verdict verdict, long now) {
    decide(now, () -> lanes.vote.learn(round, verdict));
  }

  public void finished(Assignment.Completion completion, long now) {
    decide(now, completion.conclusion);
  }

  /** The urgent work has been seen to wait for the other. */
  public void resolve(Conflict conflict, long now) {
    decide(now, () -> lanes.resolve(conflict));
  }

  /**
   * The process is ending: settle any vote, and begin nothing new. A successor is asked for the
   * rest.
   */
  public void stop(long now) {
    decide(
        now,
        () -> {
          context.stopping = true;
          lanes.cancelBackground(task -> true);
          if (lanes.vote.slot.runs(Task::mayTakeLong)) {
            lanes.vote.slot.interrupt();
          }
        });
  }

  private void decide(long now, Runnable input) {
    context.now = now;
    input.run();
    if (lanes.vote.isIdle() && context.epoch == Epochs.NONE && !context.stopping) {
      lanes.vote.announce();
    }
    lanes.vote.proceed();
    if (!context.stopping) {
      inbox.proceed();
      lanes.proceedInBackground();
    }
  }
}
