package dev.lockstep.simulation;

import dev.lockstep.node.Effect;
import dev.lockstep.node.NodeDecider;
import dev.lockstep.round.Epochs;
import dev.lockstep.round.Rounds;
import dev.lockstep.round.Ruling;
import dev.lockstep.round.Verdict;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Doubt;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Release;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Withdrew;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;

/**
 * Drives a real decider against a modelled database. A task's effect, its result and each append
 * are separate steps, so a crash or a freeze can fall between any two.
 */
final class ModelWorker {
  final ModelDatabase db;
  long frozenUntil;

  /** A dead worker decides nothing more, but what it had sent may still arrive. */
  boolean dead;

  private final World world;
  private final String id;
  private final NodeDecider decider;
  private final ModelTasks tasks;
  private final Deque<Outcome> outbox = new ArrayDeque<>();
  private int cursor;
  private long epoch = Epochs.NONE;
  private Effect.Task task;
  private Object result;
  private Announced looked;
  private boolean interrupted;
  private long votedFrom;

  /** When the running withdrawal was appended, or -1. */
  private long withdrewAt = -1;

  ModelWorker(World world, ModelDatabase db) {
    this.world = world;
    this.db = db;
    id = db.name + "#" + db.workersStarted++;
    decider = new NodeDecider(db.node);
    tasks = new ModelTasks(world, db);
    cursor = world.heard().size();
    db.holder = this;
    tick();
  }

  /** What its heartbeat says, or {@link Epochs#NONE} if none is heard. */
  long beat() {
    return dead || world.now < frozenUntil ? Epochs.NONE : epoch;
  }

  boolean isGone() {
    return dead && outbox.isEmpty();
  }

  /**
   * Takes the first possible step, starting from the chosen kind. Returns false if there is none.
   */
  boolean step(int choice) {
    if (world.now < frozenUntil) {
      return false;
    }
    for (int i = 0; i < 4; i++) {
      boolean done =
          switch ((choice + i) % 4) {
            case 0 -> append();
            case 1 -> !dead && work();
            case 2 -> !dead && finish();
            default -> !dead && read();
          };
      if (done) {
        return true;
      }
    }
    return !dead && tick();
  }

  boolean tick() {
    return take(decider.tick(world.now));
  }

  void receive(Command command) {
    if (dead || !command.getNodes().contains(db.node)) {
      return;
    }
    boolean anyRound =
        world.mutation == Mutation.RELEASE_TOUCHES_ANY_ROUND
            && command.getOrder() instanceof Release
            && db.vote != null;
    boolean anyEpoch = world.mutation == Mutation.EVERY_WORKER_OBEYS;
    take(
        decider.obey(
            anyRound || anyEpoch
                ? new Command(
                    command.getNodes(),
                    command.getBystanders(),
                    anyRound ? new Release(db.vote.round()) : command.getOrder(),
                    command.getWork(),
                    anyEpoch ? List.of() : command.getEpochs())
                : command,
            world.now));
  }

  private boolean append() {
    if (outbox.isEmpty()) {
      return false;
    }
    if (world.process == null || db.forbidden) {
      world.append(outbox.remove());
    } else {
      world.process.append(outbox.remove());
    }
    return true;
  }

  private boolean read() {
    if (cursor == world.heard().size()) {
      return false;
    }
    receive(world.heard().get(cursor++));
    return true;
  }

  private boolean finish() {
    if (result == null) {
      return false;
    }
    Object value = result;
    result = null;
    task = null;
    take(decider.finished(value, world.now));
    epoch = Math.max(epoch, decider.announcedAt());
    return true;
  }

  private boolean take(List<Effect> effects) {
    for (Effect effect : effects) {
      if (effect instanceof Effect.Emit emit) {
        outbox.add(new Outcome(db.node, emit.event(), emit.epoch()));
      } else if (effect instanceof Effect.Task next) {
        Referee.require(task == null, "one task runs at a time");
        task = next;
        interrupted = false;
        withdrewAt = -1;
      } else if (effect instanceof Effect.Say say) {
        world.tell(() -> db.name + " logs: " + say.news());
      } else {
        interrupted = true;
      }
    }
    return !effects.isEmpty();
  }

  /** A zombie can still reach the log, but dies as soon as it touches its node. */
  private boolean work() {
    if (task == null
        || result != null
        || (!db.stalled.isEmpty()
            && !interrupted
            && db.stalled.equals(task.getClass().getSimpleName()))) {
      return false;
    }
    if (task instanceof Effect.Withdraw withdraw) {
      return append() || withdraw(withdraw);
    }
    if (looked != null) {
      if (!append()) {
        result =
            new Effect.Found(world.append(new Outcome(db.node, looked, Epochs.NONE)), List.of());
        looked = null;
      }
    } else if (!equals(db.holder)) {
      dead = true;
    } else if (task instanceof Effect.Announce announce) {
      look(announce);
    } else if ((task instanceof Effect.Ensure ensure && isBehind(ensure.job()))
        || (task instanceof Effect.Vote vote && isBehind(vote.job()))) {
      // The ledger has changed under its worker, which starts over.
      db.killWorker();
    } else {
      votedFrom = task instanceof Effect.Vote ? world.outcomes.size() : votedFrom;
      result = tasks.run(task, interrupted);
    }
    return true;
  }

  private void look(Effect.Announce announce) {
    if (db.vote != null
        && db.vote.fleetId().equals(world.fleetId)
        && !announce.stranded().contains(db.vote.round())) {
      result = new Effect.Found(-1, List.of(db.vote.round()));
    } else {
      looked = new ModelLedger(world, db).survey(id);
    }
  }

  private boolean isBehind(Effect.Job job) {
    return db.version() < job.version() - 1;
  }

  /** Returns false while it only waits to hear from the other members. */
  private boolean withdraw(Effect.Withdraw withdraw) {
    boolean appends = withdrewAt < 0;
    if (appends) {
      withdrewAt = world.now;
      world.append(
          new Outcome(db.node, new Withdrew(withdraw.round(), withdraw.doubt()), Epochs.NONE));
      world.count("verdicts read by workers");
    }
    Ruling ruling = rule(withdraw.round(), withdraw.doubt() == Doubt.SUCCESSION);
    if (ruling == Ruling.STRANDED) {
      Referee.require(world.logWasRestored, "only a log that is behind strands a vote");
      world.count("votes stranded");
      world.tell(() -> db.name + " keeps its vote, on which the log has no verdict");
    }
    result = ruling == Ruling.WAIT ? null : ruling;
    return appends || result != null;
  }

  private Ruling rule(Round round, boolean successor) {
    if (successor && world.mutation == Mutation.SUCCESSOR_ROLLS_BACK) {
      return Ruling.RELEASE;
    }
    long from =
        world.mutation == Mutation.VERDICT_FROM_OWN_OFFSET && !successor
            ? votedFrom
            : round.getFrom();
    List<Outcome> outcomes =
        world.outcomes.subList((int) Math.min(from, world.outcomes.size()), world.outcomes.size());
    if (world.mutation == Mutation.AN_ANNOUNCEMENT_ENDS_A_ROUND
        && outcomes.stream().anyMatch(outcome -> outcome.getEvent() instanceof Announced)) {
      return Ruling.RELEASE;
    }
    if (world.mutation == Mutation.ANY_LOG_GIVES_A_VERDICT) {
      return !outcomes.isEmpty() && Verdict.upToWithdrawal(round, outcomes) == Verdict.COMMIT
          ? Ruling.COMMIT
          : Ruling.RELEASE;
    }
    if (outcomes.stream()
        .noneMatch(
            outcome ->
                outcome.getEvent() instanceof Withdrew withdrew
                    && withdrew.getRound().equals(round))) {
      // Its withdrawal lies before the round's beginning.
      return Ruling.STRANDED;
    }
    return successor
        ? Ruling.forSuccessor(
            round,
            outcomes,
            () ->
                world.commands.stream()
                    .anyMatch(
                        command ->
                            Rounds.begins(
                                command,
                                round,
                                () -> Optional.of(world.outcomes.get((int) round.getFrom() - 1)))),
            world.now < withdrewAt + Ruling.PATIENCE.toMillis())
        : Ruling.forVoter(round, db.node, outcomes);
  }
}
