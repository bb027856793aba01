package dev.lockstep.node;

import dev.lockstep.round.Rounds;
import dev.lockstep.round.Tally;
import dev.lockstep.round.Verdict;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Commit;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.QueuedRound;
import dev.lockstep.schemas.Round;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Reads a fleet's {@code commands} and {@code outcomes} for one worker process, and counts each
 * round with the saga's own {@link Tally}. So the nodes learn a verdict, and begin a queued round,
 * as soon as the log shows it. The saga's commands say the same a little later, and are all that
 * the nodes get if this falls behind.
 *
 * <p>Not safe for use by several threads.
 */
public final class LogFollower {
  /** A prepare can arrive after the outcomes of its round, so this much of them is kept. */
  private static final long KEPT_BYTES = 8 << 20;

  /** The nodes of the process. */
  public interface Nodes {
    void obey(Command command);

    /** For those that the prepare names. */
    void learn(Command prepare, Round round, Verdict verdict);
  }

  private record Read(Outcome outcome, long offset, int bytes) {}

  private record Queued(QueuedRound order, Command command) {}

  private record Followed(Command prepare, Tally tally) {}

  private final Nodes nodes;
  private final Deque<Read> recent = new ArrayDeque<>();
  private final List<Queued> queued = new ArrayList<>();
  private long recentBytes;

  /** From this offset on, no outcome that was read is missing from {@link #recent}. */
  private long keptFrom;

  private @Nullable Followed followed;

  /** The followed round has counted the outcomes before this offset. */
  private long counted;

  /** The nodes have had the prepare, and the commit, of every round that begins before these. */
  private long preparedBefore;

  private long committedBefore;

  /** {@code start} is the offset from which it is given {@code outcomes}. */
  public LogFollower(long start, Nodes nodes) {
    this.keptFrom = start;
    this.nodes = nodes;
  }

  public void hear(Command command) {
    if (command.getOrder() instanceof QueuedRound order) {
      queued.add(new Queued(order, command));
    } else if (command.getOrder() instanceof Prepare prepare) {
      if (prepare.getRound().getFrom() >= preparedBefore) {
        follow(command, prepare);
      }
    } else if (!(command.getOrder() instanceof Commit commit
        && command.getWork() == null
        && commit.getRound().getFrom() < committedBefore)) {
      nodes.obey(command);
    }
    openQueuedRounds();
  }

  /** Takes the fleet's outcomes in the order of their offsets. */
  public void read(Outcome outcome, long offset, int bytes) {
    Read read = new Read(outcome, offset, bytes);
    recent.add(read);
    recentBytes += bytes;
    while (recentBytes > KEPT_BYTES) {
      forgetBefore(recent.element().offset() + 1);
    }
    count(read);
    openQueuedRounds();
  }

  private void follow(Command command, Prepare prepare) {
    Round round = prepare.getRound();
    queued.removeIf(
        each ->
            each.order().getBefore().getOpenedAt() != round.getOpenedAt()
                || each.order().getPrepare().getVersion() <= prepare.getVersion());
    nodes.obey(command);
    followed =
        round.getFrom() < keptFrom
            ? null
            : new Followed(command, new Tally(round, command.getNodes(), command.getEpochs()));
    counted = round.getFrom();
    forgetBefore(counted);
    recent.forEach(this::count);
  }

  private void count(Read read) {
    if (followed == null || read.offset() < counted || followed.tally().isComplete()) {
      return;
    }
    Tally tally = followed.tally();
    Verdict before = tally.verdict();
    tally.take(read.outcome());
    counted = read.offset() + 1;
    if (tally.verdict() != before) {
      committedBefore =
          tally.verdict() == Verdict.COMMIT ? tally.round().getFrom() + 1 : committedBefore;
      nodes.learn(followed.prepare(), tally.round(), tally.verdict());
    }
  }

  private void openQueuedRounds() {
    for (Optional<Queued> next = nextRound(); next.isPresent(); next = nextRound()) {
      Command command = next.get().command();
      Prepare planned = next.get().order().getPrepare();
      Prepare prepare = new Prepare(Rounds.at(counted, planned.getRound()), planned.getVersion());
      preparedBefore = counted + 1;
      follow(
          Command.newBuilder()
              .setNodes(command.getNodes())
              .setBystanders(command.getBystanders())
              .setOrder(prepare)
              .setWork(command.getWork())
              .setEpochs(command.getEpochs())
              .setOverlap(command.getOverlap())
              .build(),
          prepare);
    }
  }

  private Optional<Queued> nextRound() {
    if (followed == null || !followed.tally().isComplete()) {
      return Optional.empty();
    }
    Round last = followed.tally().round();
    return queued.stream()
        .filter(
            each ->
                each.order().getBefore().getSaga() == last.getSaga()
                    && each.order().getBefore().getOpenedAt() == last.getOpenedAt())
        .findFirst();
  }

  private void forgetBefore(long offset) {
    while (!recent.isEmpty() && recent.element().offset() < offset) {
      recentBytes -= recent.remove().bytes();
    }
    keptFrom = Math.max(keptFrom, offset);
  }
}
