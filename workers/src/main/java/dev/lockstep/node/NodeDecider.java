package dev.lockstep.node;

import static java.util.Objects.requireNonNull;

import dev.lockstep.events.Plans;
import dev.lockstep.node.Effect.Announce;
import dev.lockstep.node.Effect.Build;
import dev.lockstep.node.Effect.Emit;
import dev.lockstep.node.Effect.End;
import dev.lockstep.node.Effect.Ensure;
import dev.lockstep.node.Effect.Found;
import dev.lockstep.node.Effect.Interrupt;
import dev.lockstep.node.Effect.Job;
import dev.lockstep.node.Effect.Sweep;
import dev.lockstep.node.Effect.Task;
import dev.lockstep.node.Effect.Tend;
import dev.lockstep.node.Effect.Vote;
import dev.lockstep.node.Effect.Withdraw;
import dev.lockstep.round.Epochs;
import dev.lockstep.round.Ruling;
import dev.lockstep.round.Verdict;
import dev.lockstep.schemas.Adopt;
import dev.lockstep.schemas.Advanced;
import dev.lockstep.schemas.CatchUp;
import dev.lockstep.schemas.Cleanup;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Commit;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Consult;
import dev.lockstep.schemas.Doubt;
import dev.lockstep.schemas.Inspect;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.NotSeated;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.Recite;
import dev.lockstep.schemas.Release;
import dev.lockstep.schemas.Released;
import dev.lockstep.schemas.RollCall;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Seated;
import dev.lockstep.schemas.Settle;
import dev.lockstep.schemas.Stage;
import dev.lockstep.schemas.StillOpen;
import dev.lockstep.schemas.Transcribe;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.schemas.Work;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One holder of a node's fence, from taking it to losing it. It obeys the commands that name its
 * epoch, in order and one at a time, and does nothing else while it holds a vote. A lost connection
 * ends its life: the next one starts from what the node and the log say, exactly as after a crash.
 */
public final class NodeDecider {
  /** The saga says every second that a round is still open, so a shorter silence means nothing. */
  private static final long LEAST_SILENCE = 3000;

  private static final long TENDING = 250;
  private static final long WITHDRAWAL_PAUSE = 1000;

  /** A transaction that only a verdict may end. A predecessor's has no job. */
  private static final class Held {
    final Round round;
    final @Nullable Job job;
    final boolean blocking;
    long doubtAt;
    long tendAt;
    Verdict verdict = Verdict.OPEN;
    boolean withdrawn;

    Held(Round round, @Nullable Job job, boolean blocking, long doubtAt) {
      this.round = round;
      this.job = job;
      this.blocking = blocking;
      this.doubtAt = doubtAt;
    }
  }

  private final String node;
  private final Deque<Command> inbox = new ArrayDeque<>();
  private final Deque<Held> votes = new ArrayDeque<>();
  private final Set<Round> stranded = new HashSet<>();
  private List<Effect> effects = new ArrayList<>();
  private @Nullable Task running;
  private @Nullable Round lastVoted;
  private long announcedAt = -1;
  private boolean stopping;
  private String refusal = "";

  public NodeDecider(String node) {
    this.node = node;
  }

  /** How long a vote that blocks nobody waits without a word from the saga. */
  public static long silence(Options options) {
    return Math.max(options.getLockBudget(), LEAST_SILENCE);
  }

  /** The offset of its last announcement, or -1. */
  public long announcedAt() {
    return announcedAt;
  }

  public boolean isIdle() {
    return running == null && votes.isEmpty();
  }

  public boolean holdsVote() {
    return !votes.isEmpty();
  }

  /** Time has passed. The first tick makes it announce itself. */
  public List<Effect> tick(long now) {
    return proceed(now);
  }

  public List<Effect> obey(Command command, long now) {
    Object order = command.getOrder();
    Held held = votes.peek();
    if (order instanceof StillOpen open) {
      if (held != null
          && held.round.equals(open.getRound())
          && held.job != null
          && !held.blocking
          && !held.withdrawn) {
        held.doubtAt = now + silence(held.job.work().getOptions());
      }
    } else {
      inbox.add(command);
      if (running != null && makesPointless(order, running) && isNamed(command)) {
        effects.add(new Interrupt());
      }
    }
    return proceed(now);
  }

  /** The process is ending: settle any vote, and begin nothing new. */
  public List<Effect> stop(long now) {
    stopping = true;
    if (running instanceof Build
        || running instanceof Vote
        || running instanceof Ensure
        || running instanceof Sweep
        || running instanceof Effect.Replicate
        || running instanceof Effect.Replay) {
      effects.add(new Interrupt());
    }
    return proceed(now);
  }

  public List<Effect> finished(Object result, long now) {
    Task task = requireNonNull(running);
    running = null;
    if (result instanceof Found found) {
      announcedAt = found.offset();
      found.votes().forEach(round -> votes.add(new Held(round, null, true, now)));
    } else if (task instanceof Withdraw) {
      follow((Ruling) result, now);
    } else if (task instanceof End end) {
      Job job = votes.remove().job;
      // A predecessor's commit is confirmed when the saga, having read the announcement, asks for
      // it.
      if (end.commit() && job != null) {
        confirm(job, (Boolean) result);
      }
    } else if (task instanceof Ensure ensure && result instanceof Committed committed) {
      replicate(ensure.job(), committed);
    } else if (task instanceof Effect.Replicate replicate) {
      // A wait that was cut short proves nothing, so a successor waits again.
      if (!stopping) {
        report(replicate.job(), (Committed) result);
      }
    } else if ((task instanceof Effect.Enrol || task instanceof Effect.EndStranded)
        && ((Advanced) result).getFailure() == null) {
      announcedAt = -1;
    } else if (!(result instanceof Task)) {
      if (task instanceof Vote vote && result instanceof VotedYes yes) {
        hold(vote, yes, now);
      }
      emit(result);
    }
    return proceed(now);
  }

  private void follow(Ruling ruling, long now) {
    Held held = votes.element();
    switch (ruling) {
      case COMMIT -> held.verdict = Verdict.COMMIT;
      case RELEASE -> held.verdict = Verdict.RELEASE;
      case WAIT -> held.doubtAt = now + WITHDRAWAL_PAUSE;
      case STRANDED -> {
        stranded.add(votes.remove().round);
        announcedAt = -1;
      }
    }
  }

  private void hold(Vote vote, VotedYes yes, long now) {
    Options options = vote.job().work().getOptions();
    Held held =
        new Held(
            vote.round(),
            vote.job(),
            yes.getBlocking(),
            now + (yes.getBlocking() ? options.getLockBudget() : silence(options)));
    held.tendAt = now + TENDING;
    votes.add(held);
  }

  private void confirm(Job job, boolean voteWasThere) {
    if (voteWasThere) {
      replicate(job, new Committed(job.saga(), false, List.of()));
    } else if (!stopping) {
      start(new Ensure(job));
    }
  }

  private void replicate(Job job, Committed committed) {
    if (job.work().getOptions().getAwaitReplicas() == 0) {
      report(job, committed);
    } else if (!stopping) {
      start(new Effect.Replicate(job, committed.getRerun()));
    }
  }

  private void report(Job job, Committed committed) {
    emit(committed);
    Plan plan = job.work().getPlan();
    if (Plans.sweeps(plan) && !stopping) {
      start(
          new Sweep(
              new Cleanup(
                  job.saga(), Plans.has(plan, Kind.REINDEX_CONCURRENTLY) ? job.version() : 0),
              job));
    }
  }

  private List<Effect> proceed(long now) {
    if (isIdle() && announcedAt < 0 && !stopping) {
      start(new Announce(Set.copyOf(stranded)));
    }
    if (running == null && !votes.isEmpty()) {
      settle(votes.element(), now);
    }
    while (isIdle() && !inbox.isEmpty() && !stopping) {
      begin(inbox.remove());
    }
    List<Effect> decided = effects;
    effects = new ArrayList<>();
    return decided;
  }

  private void settle(Held held, long now) {
    // A verdict for a predecessor's epoch may come from a log that is behind, and is left alone.
    for (Command command : held.job == null ? List.<Command>of() : inbox) {
      if (command.getOrder() instanceof Commit commit && commit.getRound().equals(held.round)) {
        held.verdict = Verdict.COMMIT;
      } else if (command.getOrder() instanceof Release release
          && release.getRound().equals(held.round)) {
        held.verdict = Verdict.RELEASE;
      }
    }
    if (held.verdict != Verdict.OPEN) {
      start(new End(held.round, held.verdict == Verdict.COMMIT));
    } else if (now >= held.doubtAt || (stopping && !held.withdrawn)) {
      held.withdrawn = true;
      Doubt doubt =
          held.job == null
              ? Doubt.SUCCESSION
              : stopping ? Doubt.SHUTDOWN : held.blocking ? Doubt.BUDGET : Doubt.SILENCE;
      start(new Withdraw(held.round, doubt));
    } else if (held.job != null && now >= held.tendAt) {
      held.tendAt = now + TENDING;
      // A lease that blocks someone, or is in doubt, must run out if the log stays out of reach.
      start(new Tend(held.job, !held.blocking && !held.withdrawn));
    }
  }

  private void begin(Command command) {
    Object order = command.getOrder();
    if (!isNamed(command)) {
      return;
    }
    if (order instanceof RollCall call && announcedAt < call.getFrom()) {
      start(new Announce(Set.copyOf(stranded)));
    } else if (order instanceof Seated) {
      noteRefusal("");
      start(new Effect.OpenLedger());
    } else if (order instanceof NotSeated refused) {
      noteRefusal(refused.getWhy());
    } else if (order instanceof Transcribe transcribe) {
      start(new Effect.WriteMigrations(transcribe));
    } else if (order instanceof Recite recite) {
      start(new Effect.ReadLedger(recite));
    } else if (order instanceof Consult consult) {
      start(new Effect.ReadVersion(consult));
    } else if (order instanceof Settle settle) {
      start(new Effect.EndStranded(settle));
    } else if (order instanceof Release release) {
      emit(new Released(release.getRound()));
    } else if (order instanceof Cleanup cleanup) {
      start(new Sweep(cleanup, null));
    } else if (order instanceof CatchUp catchUp) {
      start(new Effect.Replay(catchUp));
    } else if (order instanceof Adopt adopt) {
      start(new Effect.Enrol(adopt));
    } else if (order instanceof Inspect inspect) {
      start(new Effect.Fingerprint(inspect));
    } else if (command.getWork() != null) {
      Task task = taskFor(command, requireNonNull(command.getWork()));
      if (task != null
          && inbox.stream().noneMatch(later -> makesPointless(later.getOrder(), task))) {
        start(task);
      }
    }
  }

  private @Nullable Task taskFor(Command command, Work work) {
    boolean bystander = command.getBystanders().contains(node);
    if (command.getOrder() instanceof Stage stage) {
      return new Build(new Job(stage.getSaga(), stage.getVersion(), work, bystander));
    }
    if (command.getOrder() instanceof Commit commit) {
      return new Ensure(new Job(commit.getRound().getSaga(), commit.getVersion(), work, bystander));
    }
    if (command.getOrder() instanceof Prepare prepare
        && !Objects.equals(prepare.getRound(), lastVoted)) {
      lastVoted = prepare.getRound();
      return new Vote(
          new Job(lastVoted.getSaga(), prepare.getVersion(), work, bystander),
          lastVoted,
          command.getNodes().size());
    }
    return null;
  }

  private static boolean makesPointless(Object order, Task task) {
    return (order instanceof Release release
            && task instanceof Vote vote
            && release.getRound().equals(vote.round()))
        || (order instanceof Cleanup cleanup
            && task instanceof Build build
            && cleanup.getSaga() == build.job().saga());
  }

  /**
   * Asked when the command's turn comes, since one can arrive before this worker has learnt the
   * offset of its own announcement.
   */
  private boolean isNamed(Command command) {
    return Epochs.names(command, node, announcedAt);
  }

  private void noteRefusal(String why) {
    if (!why.equals(refusal)) {
      effects.add(
          new Effect.Say(
              why.isEmpty()
                  ? "this worker now serves the node"
                  : "this worker does not serve the node, and leaves its database alone: " + why));
    }
    refusal = why;
  }

  private void emit(Object event) {
    effects.add(new Emit(event, announcedAt));
  }

  private void start(Task task) {
    running = task;
    effects.add(task);
  }
}
