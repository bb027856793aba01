package dev.lockstep.simulation;

import dev.lockstep.events.Failures;
import dev.lockstep.events.Plans;
import dev.lockstep.events.Verdict;
import dev.lockstep.node.Effect;
import dev.lockstep.node.NodeDecider;
import dev.lockstep.schemas.Advanced;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.CatchUp;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Change;
import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Doubt;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Inspected;
import dev.lockstep.schemas.Rehearsed;
import dev.lockstep.schemas.Release;
import dev.lockstep.schemas.RerunFailed;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Staged;
import dev.lockstep.schemas.VotedNo;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.schemas.Withdrew;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/**
 * Drives a real decider against a modelled node. A task's effect, its result and each append are
 * separate steps, so a crash or a freeze can fall between any two.
 */
final class ModelWorker {
  final ModelNode node;
  long frozenUntil;

  /** A dead worker decides nothing more, but what it had sent may still arrive. */
  boolean dead;

  private final Simulation world;
  private final NodeDecider decider;
  private final Deque<Object> outbox = new ArrayDeque<>();
  private int cursor;
  private Effect.Task task;
  private Object result;
  private Announced looked;

  private boolean interrupted;
  private long votedFrom;

  ModelWorker(Simulation world, ModelNode node) {
    this.world = world;
    this.node = node;
    decider = new NodeDecider(node.name);
    cursor = world.heard().size();
    node.holder = this;
    tick();
  }

  long announcedAt() {
    return decider.announcedAt();
  }

  boolean isGone() {
    return dead && outbox.isEmpty();
  }

  boolean isServing() {
    return !dead && world.now >= frozenUntil && decider.announcedAt() >= 0;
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
    if (dead || !command.getNodes().contains(node.name)) {
      return;
    }
    boolean anyRound =
        world.mutation == Mutation.RELEASE_TOUCHES_ANY_ROUND
            && command.getOrder() instanceof Release
            && node.vote != null;
    take(
        decider.obey(
            anyRound
                ? new Command(command.getNodes(), List.of(), new Release(node.vote.round()), null)
                : command,
            world.now));
  }

  private boolean append() {
    if (outbox.isEmpty()) {
      return false;
    }
    if (world.process == null) {
      world.append(node.name, outbox.remove());
    } else {
      world.process.append(node.name, outbox.remove());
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
    return true;
  }

  private boolean take(List<Effect> effects) {
    for (Effect effect : effects) {
      if (effect instanceof Effect.Emit emit) {
        outbox.add(emit.event());
      } else if (effect instanceof Effect.Task next) {
        Referee.require(task == null, "one task runs at a time");
        task = next;
        interrupted = false;
      } else {
        interrupted = true;
      }
    }
    return !effects.isEmpty();
  }

  /** A zombie can still reach the log, but dies as soon as it touches its node. */
  private boolean work() {
    if (task == null || result != null) {
      return false;
    }
    if (task instanceof Effect.Withdraw || looked != null) {
      if (!append()) {
        result = task instanceof Effect.Withdraw withdraw ? withdraw(withdraw) : announce();
      }
    } else if (!equals(node.holder)) {
      dead = true;
    } else if (task instanceof Effect.Announce && node.vote != null) {
      result = new Effect.Found(-1, List.of(node.vote.round()));
    } else if (task instanceof Effect.Announce) {
      looked =
          new Announced(
              (long) world.outcomes.size(),
              (long) node.ledger.size(),
              null,
              node.name.hashCode(),
              "18",
              node.twoPhase,
              List.copyOf(node.leftovers),
              "",
              List.of(),
              0L,
              "");
    } else if ((task instanceof Effect.Ensure ensure && isBehind(ensure.job()))
        || (task instanceof Effect.Vote vote && isBehind(vote.job()))) {
      // The ledger has changed under its worker, which starts over.
      dead = true;
      node.fenceOff();
    } else {
      result = touchNode();
    }
    return true;
  }

  private boolean isBehind(Effect.Job job) {
    return node.ledger.size() < job.version() - 1;
  }

  private Effect.Found announce() {
    Effect.Found announced = new Effect.Found(world.append(node.name, looked), List.of());
    looked = null;
    return announced;
  }

  private Verdict withdraw(Effect.Withdraw withdraw) {
    Round round = withdraw.round();
    boolean successor = withdraw.doubt() == Doubt.SUCCESSION;
    if (successor && world.mutation == Mutation.SUCCESSOR_ROLLS_BACK) {
      return Verdict.RELEASE;
    }
    long last = world.append(node.name, new Withdrew(round, withdraw.doubt()));
    long from =
        world.mutation == Mutation.VERDICT_FROM_OWN_OFFSET && !successor
            ? votedFrom
            : round.getFrom();
    world.counts.merge("verdicts read by workers", 1, Integer::sum);
    return Verdict.upToWithdrawal(round, world.outcomes.subList((int) from, (int) last + 1));
  }

  private Object touchNode() {
    if (task instanceof Effect.Build build) {
      if (node.ledger.size() < build.job().version()) {
        node.leftovers.add(build.job().saga());
      }
      return new Staged(build.job().saga(), mishap(true));
    }
    if (task instanceof Effect.Vote vote) {
      return vote(vote);
    }
    if (task instanceof Effect.End end) {
      return end(end);
    }
    if (task instanceof Effect.Ensure ensure) {
      return ensure(ensure.job());
    }
    if (task instanceof Effect.Replicate replicate) {
      return new Committed(replicate.job().saga(), replicate.rerun(), List.of());
    }
    if (task instanceof Effect.Replay replay) {
      return replay(replay.order());
    }
    if (task instanceof Effect.Fingerprint fingerprint) {
      return new Inspected(
          fingerprint.order().getCall(), node.ledger.toString(), "", mishap(false));
    }
    if (task instanceof Effect.Sweep sweep) {
      long saga = sweep.cleanup().getSaga();
      Referee.require(node.vote == null, "no cleanup runs between a vote and its verdict");
      Failure failure = mishap(false);
      if (failure == null) {
        node.leftovers.remove(saga);
      }
      return new Cleaned(saga, failure, List.of());
    }
    return task;
  }

  private Advanced replay(CatchUp order) {
    Referee.require(node.vote == null, "no catch-up while a vote is held");
    Failure failure = mishap(true);
    List<Long> leftovers = new ArrayList<>();
    for (int more = 1 + world.random.nextInt(3);
        more > 0 && node.ledger.size() < order.getUpTo() && leftovers.isEmpty();
        more--) {
      Change change = world.changes.get(node.ledger.size());
      if (failure == null) {
        node.apply(change.getVersion(), change.getSaga(), world.referee);
      } else {
        leftovers.add(change.getSaga());
        node.leftovers.add(change.getSaga());
      }
    }
    return new Advanced(order.getCall(), (long) node.ledger.size(), failure, leftovers);
  }

  private Object vote(Effect.Vote vote) {
    Effect.Job job = vote.job();
    votedFrom = world.outcomes.size();
    Referee.require(node.vote == null, "a node holds one vote at a time");
    Failure failure = mishap(true);
    if (node.ledger.size() != job.version() - 1) {
      failure = Failures.of(Cause.TRANSIENT, node.name, "applied already");
    } else if (Plans.stages(job.work().getPlan()) && !node.leftovers.contains(job.saga())) {
      failure = Failures.of(Cause.UNSTAGED, node.name, "gone");
    }
    if (failure != null) {
      return new VotedNo(vote.round(), failure);
    }
    if (job.work().getOptions().getDryRun()) {
      return new Rehearsed(vote.round(), 1L, List.of(), List.of(), List.of(), false, null);
    }
    node.vote = new ModelNode.Vote(vote.round(), job.version());
    world.referee.voted(vote.round(), node.name);
    return new VotedYes(
        vote.round(),
        vote.members(),
        node.twoPhase ? CommitMode.TWO_PHASE : CommitMode.LEASED,
        null,
        world.random.nextBoolean(),
        List.of(),
        false,
        false,
        false);
  }

  private boolean end(Effect.End end) {
    world.referee.verdict(end.round(), end.commit());
    if (node.vote == null) {
      return false;
    }
    Referee.require(node.vote.round().equals(end.round()), "a verdict touches only its own round");
    if (end.commit()) {
      node.apply(node.vote.version(), end.round().getSaga(), world.referee);
    }
    node.vote = null;
    return true;
  }

  private Object ensure(Effect.Job job) {
    if (node.ledger.size() >= job.version()) {
      return new Committed(job.saga(), false, List.of());
    }
    Referee.require(node.vote == null, "no re-run while a vote is held");
    if (Plans.stages(job.work().getPlan())) {
      node.leftovers.add(job.saga());
    }
    Failure failure = mishap(true);
    if (failure != null) {
      return new RerunFailed(job.saga(), failure);
    }
    node.apply(job.version(), job.saga(), world.referee);
    world.counts.merge("re-runs", 1, Integer::sum);
    return new Committed(job.saga(), true, List.of());
  }

  private Failure mishap(boolean maybeScript) {
    if (interrupted && world.random.nextBoolean()) {
      return Failures.of(Cause.TRANSIENT, node.name, "interrupted");
    }
    if (!world.faulty || world.random.nextInt(6 * world.nodes.size()) > 0) {
      return null;
    }
    return Failures.of(
        maybeScript && world.random.nextInt(3) == 0 ? Cause.SCRIPT : Cause.BLOCKED,
        node.name,
        "planted");
  }
}
