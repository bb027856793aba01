package dev.lockstep.node;

import static java.util.Objects.requireNonNull;

import dev.lockstep.round.Epochs;
import dev.lockstep.round.Ruling;
import dev.lockstep.round.Verdict;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Doubt;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Lane;
import dev.lockstep.schemas.RerunFailed;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Tried;
import dev.lockstep.schemas.VotedNo;
import dev.lockstep.schemas.VotedYes;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A node's vote, from casting it to confirming it. The lane does nothing else while it holds one.
 */
final class VoteLane {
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

  final TaskSlot slot;
  private final NodeContext context;
  private final Consumer<Job> confirmed;
  private final Deque<Held> votes = new ArrayDeque<>();
  private final Set<Round> stranded = new HashSet<>();

  /** Released before this node had voted. */
  private final Set<Round> released = new HashSet<>();

  private @Nullable Round lastRound;

  /** {@code confirmed} hears of each version that the node has reported. */
  VoteLane(NodeContext context, Consumer<Job> confirmed) {
    this.slot = new TaskSlot(Lane.VOTE, context.driver);
    this.context = context;
    this.confirmed = confirmed;
  }

  boolean isIdle() {
    return slot.isFree() && votes.isEmpty();
  }

  /** Whether it goes through tenants batch by batch, which may take minutes. */
  boolean runsBatches() {
    return slot.runs(
        task ->
            (task instanceof Task.Rehearse rehearse && rehearse.job().isBatched())
                || (task instanceof Task.Ensure ensure && ensure.job().isBatched()));
  }

  boolean holdsVote() {
    return !votes.isEmpty();
  }

  void announce() {
    slot.start(
        new Task.Announce(Set.copyOf(stranded)),
        found -> {
          context.epoch = found.offset().orElse(Epochs.NONE);
          found.votes().forEach(round -> votes.add(new Held(round, null, true, context.now)));
        });
  }

  void vote(Job job, Round round, int memberCount) {
    if (isPast(round) || released.contains(round)) {
      return;
    }
    lastRound = round;
    Consumer<Failure> no = failure -> context.emit(new VotedNo(round, failure));
    if (job.isRehearsal()) {
      slot.start(new Task.Rehearse(job, round), result -> result.match(context::emit, no));
    } else {
      slot.start(
          new Task.Vote(job, round, memberCount),
          result -> result.match(yes -> hold(job, yes), no));
    }
  }

  /** Makes sure of a version that the fleet has decided. */
  void ensure(Job job) {
    slot.start(
        new Task.Ensure(job),
        result ->
            result.match(
                committed -> awaitStandbys(job, committed),
                failure -> context.emit(new RerunFailed(job.saga(), failure))));
  }

  /** A verdict on a predecessor's vote may come from a log that is behind, and is left alone. */
  void learn(Round round, Verdict verdict) {
    Optional<Held> held = ownVote(round);
    if (held.isPresent()) {
      held.get().verdict = verdict;
    } else if (verdict == Verdict.RELEASE
        && released.add(round)
        && Objects.equals(round, lastRound)
        && slot.runs(task -> task instanceof Task.Vote || task instanceof Task.Rehearse)) {
      slot.interrupt();
    }
  }

  /** Call it when no order waits for its turn, and the lane is idle. */
  void forgetReleases() {
    released.clear();
  }

  void hearThatIsOpen(Round round) {
    ownVote(round)
        .filter(held -> !held.blocking && !held.withdrawn)
        .ifPresent(
            held ->
                held.doubtAt =
                    context.now + NodeDecider.silence(requireNonNull(held.job).options()));
  }

  void proceed() {
    Held held = votes.peek();
    if (held == null || !slot.isFree()) {
      return;
    }
    if (held.verdict != Verdict.OPEN) {
      end(held);
    } else if (context.now >= held.doubtAt || (context.stopping && !held.withdrawn)) {
      held.withdrawn = true;
      Doubt doubt =
          held.job == null
              ? Doubt.SUCCESSION
              : context.stopping ? Doubt.SHUTDOWN : held.blocking ? Doubt.BUDGET : Doubt.SILENCE;
      slot.start(new Task.Withdraw(held.round, doubt), ruling -> follow(held, ruling));
    } else if (held.job != null && context.now >= held.tendAt) {
      held.tendAt = context.now + TENDING;
      // A lease that blocks someone, or is in doubt, must run out if the log stays out of reach.
      slot.start(new Task.Tend(held.job, !held.blocking && !held.withdrawn), done -> {});
    }
  }

  /** A prepare can come twice. A restored log uses offsets again, but not times. */
  private boolean isPast(Round round) {
    return lastRound != null
        && (round.equals(lastRound)
            || (round.getFrom() < lastRound.getFrom()
                && round.getOpenedAt() <= lastRound.getOpenedAt()));
  }

  private Optional<Held> ownVote(Round round) {
    return Optional.ofNullable(votes.peek())
        .filter(held -> held.job != null && held.round.equals(round));
  }

  private void hold(Job job, VotedYes yes) {
    Held held =
        new Held(
            yes.getRound(),
            job,
            yes.getBlocking(),
            context.now
                + (yes.getBlocking()
                    ? job.options().getLockBudget()
                    : NodeDecider.silence(job.options())));
    held.tendAt = context.now + TENDING;
    held.verdict = released.contains(held.round) ? Verdict.RELEASE : Verdict.OPEN;
    votes.add(held);
    context.emit(yes);
  }

  private void follow(Held held, Ruling ruling) {
    switch (ruling) {
      case COMMIT -> held.verdict = Verdict.COMMIT;
      case RELEASE -> held.verdict = Verdict.RELEASE;
      case WAIT -> held.doubtAt = context.now + WITHDRAWAL_PAUSE;
      case STRANDED -> {
        stranded.add(votes.remove().round);
        context.epoch = Epochs.NONE;
      }
    }
  }

  /**
   * A predecessor's commit is confirmed when the saga, having read the announcement, asks for it.
   */
  private void end(Held held) {
    boolean commit = held.verdict == Verdict.COMMIT;
    Job job = commit ? held.job : null;
    slot.start(
        new Task.End(held.round, commit),
        wasThere -> {
          votes.remove();
          if (job != null && wasThere && !job.isBatched()) {
            awaitStandbys(job, Committed.newBuilder().setSaga(job.saga()).build());
          } else if (job != null && !context.stopping) {
            ensure(job);
          }
        });
  }

  private void awaitStandbys(Job job, Committed committed) {
    if (job.options().getAwaitReplicas() == 0) {
      confirm(job, committed);
    } else if (!context.stopping) {
      slot.start(
          new Task.AwaitStandbys(job, committed),
          awaited -> {
            // A wait that was cut short proves nothing, so a successor waits again.
            if (!context.stopping) {
              confirm(job, awaited);
            }
          });
    }
  }

  private void confirm(Job job, Committed committed) {
    if (job.row() == Job.Row.TRIAL) {
      context.emit(
          new Tried(
              committed, job.work().getWave() == null ? 1 : job.work().getWave().getNumber()));
    } else {
      context.emit(committed);
      confirmed.accept(job);
    }
  }
}
