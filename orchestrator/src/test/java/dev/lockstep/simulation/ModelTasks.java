package dev.lockstep.simulation;

import dev.lockstep.events.Failures;
import dev.lockstep.events.Plans;
import dev.lockstep.node.Effect;
import dev.lockstep.schemas.Advanced;
import dev.lockstep.schemas.CatchUp;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Change;
import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Inspected;
import dev.lockstep.schemas.Rehearsed;
import dev.lockstep.schemas.RerunFailed;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Settle;
import dev.lockstep.schemas.Staged;
import dev.lockstep.schemas.VotedNo;
import dev.lockstep.schemas.VotedYes;
import java.util.ArrayList;
import java.util.List;

/** What a decider's tasks do to a modelled database. */
final class ModelTasks {
  private final World world;
  private final ModelDatabase db;
  private final ModelLedger ledger;
  private Effect.Task task;
  private boolean interrupted;

  ModelTasks(World world, ModelDatabase db) {
    this.world = world;
    this.db = db;
    this.ledger = new ModelLedger(world, db);
  }

  Object run(Effect.Task next, boolean wasInterrupted) {
    task = next;
    interrupted = wasInterrupted;
    Referee.require(!db.forbidden, "a second database is never written to");
    if (task instanceof Effect.Build build) {
      if (db.version() < build.job().version()) {
        db.leftovers.add(build.job().saga());
      }
      return new Staged(build.job().saga(), mishap(true));
    }
    if (task instanceof Effect.Vote vote) {
      return vote(vote);
    }
    if (task instanceof Effect.End end) {
      world.referee.verdict(end.round(), end.commit());
      return end(end.round(), end.commit());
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
      return new Inspected(fingerprint.order().getCall(), db.scripts.toString(), "", mishap(false));
    }
    if (task instanceof Effect.Sweep sweep) {
      return sweep(sweep.cleanup().getSaga());
    }
    return onLedger();
  }

  private Object onLedger() {
    if (task instanceof Effect.Enrol enrol) {
      return ledger.adopt(enrol.order());
    }
    if (task instanceof Effect.ReadLedger read) {
      return ledger.recite(read.order());
    }
    if (task instanceof Effect.ReadVersion read) {
      return ledger.consult(read.order());
    }
    if (task instanceof Effect.EndStranded stranded) {
      Settle order = stranded.order();
      world.count("stranded votes ended");
      end(order.getVote().getRound(), order.getCommit());
      return new Advanced(order.getCall(), 0L, null, List.of(), -1L);
    }
    if (task instanceof Effect.WriteMigrations write) {
      ledger.transcribe(write.order());
    }
    return task;
  }

  private Cleaned sweep(long saga) {
    Referee.require(db.vote == null, "no cleanup runs between a vote and its verdict");
    Failure failure = mishap(false);
    if (failure == null && db.leftovers.remove(saga)) {
      world.tell(() -> db.name + " drops what was staged");
    }
    return new Cleaned(saga, failure, List.of());
  }

  private Advanced replay(CatchUp order) {
    Referee.require(db.vote == null, "no catch-up while a vote is held");
    if (order.getNewestTable() >= 0
        && db.newestTable > order.getNewestTable()
        && world.mutation != Mutation.CATCH_UP_OVER_A_DUMP) {
      return new Advanced(
          order.getCall(),
          db.version(),
          failure(Cause.SCRIPT, "it has got new tables"),
          List.of(),
          order.getNewestTable());
    }
    Failure failure = mishap(true);
    List<Long> leftovers = new ArrayList<>();
    for (int more = world.faulty ? 1 + world.random.nextInt(3) : 3;
        more > 0 && db.version() < order.getUpTo() && leftovers.isEmpty();
        more--) {
      Change change = world.changes.get((int) db.version());
      if (change.getRecovered()) {
        failure = failure(Cause.SCRIPT, World.LOST_SCRIPT);
        break;
      } else if (failure == null) {
        apply(
            new Effect.Job(change.getSaga(), change.getVersion(), change.getWork(), false),
            "catches up on");
      } else {
        leftovers.add(change.getSaga());
        db.leftovers.add(change.getSaga());
      }
    }
    return new Advanced(
        order.getCall(), db.version(), failure, leftovers, failure == null ? -1 : db.newestTable);
  }

  private Object vote(Effect.Vote vote) {
    Effect.Job job = vote.job();
    Referee.require(db.vote == null, "a node holds one vote at a time");
    Failure failure = mishap(true);
    if (db.version() != job.version() - 1) {
      failure = failure(Cause.TRANSIENT, "applied already");
    } else if (Plans.stages(job.work().getPlan()) && !db.leftovers.contains(job.saga())) {
      failure = failure(Cause.UNSTAGED, "gone");
    }
    if (failure != null) {
      world.tell(() -> db.name + " votes no");
      return new VotedNo(vote.round(), failure);
    }
    if (job.work().getOptions().getDryRun()) {
      return new Rehearsed(vote.round(), 1L, List.of(), List.of(), List.of(), false, null);
    }
    db.vote = new ModelDatabase.Vote(world.fleetId, vote.round(), job);
    world.referee.voted(vote.round(), db.node);
    world.tell(() -> db.name + " votes yes");
    return new VotedYes(
        vote.round(),
        vote.members(),
        db.twoPhase ? CommitMode.TWO_PHASE : CommitMode.LEASED,
        null,
        !world.faulty || world.random.nextBoolean(),
        List.of(),
        false,
        false,
        false);
  }

  private boolean end(Round round, boolean commit) {
    ModelDatabase.Vote held = db.vote;
    if (held == null) {
      return false;
    }
    Referee.require(held.round().equals(round), "a verdict touches only its own round");
    db.vote = null;
    if (commit) {
      world.referee.committedOnANode(round);
      db.apply(held.fleetId(), held.job(), world.referee);
    } else {
      world.referee.rolledBackOnANode(round);
    }
    world.tell(() -> db.name + (commit ? " commits " : " rolls back ") + held.job().work().getId());
    return true;
  }

  private Object ensure(Effect.Job job) {
    if (db.version() >= job.version()) {
      return new Committed(job.saga(), false, List.of());
    }
    Referee.require(db.vote == null, "no re-run while a vote is held");
    if (Plans.stages(job.work().getPlan())) {
      db.leftovers.add(job.saga());
    }
    Failure failure = mishap(true);
    if (failure != null) {
      return new RerunFailed(job.saga(), failure);
    }
    apply(job, "re-runs");
    world.count("re-runs");
    return new Committed(job.saga(), true, List.of());
  }

  private void apply(Effect.Job job, String verb) {
    db.apply(world.fleetId, job, world.referee);
    world.tell(() -> db.name + " " + verb + " " + job.work().getId());
  }

  private Failure mishap(boolean maybeScript) {
    Cause planted = db.failing.isEmpty() ? null : db.failing.get(task.getClass().getSimpleName());
    if (planted != null) {
      return failure(planted, "planted");
    }
    if (interrupted && (!world.faulty || world.random.nextBoolean())) {
      return failure(Cause.TRANSIENT, "interrupted");
    }
    if (!world.faulty || world.random.nextInt(6 * world.databases.size()) > 0) {
      return null;
    }
    return failure(
        maybeScript && world.random.nextInt(3) == 0 ? Cause.SCRIPT : Cause.BLOCKED, "planted");
  }

  private Failure failure(Cause cause, String message) {
    return Failures.of(cause, db.node, message);
  }
}
