package dev.lockstep.node;

import dev.lockstep.log.Cases;
import dev.lockstep.round.Epochs;
import dev.lockstep.round.Verdict;
import dev.lockstep.schemas.Adopt;
import dev.lockstep.schemas.Advanced;
import dev.lockstep.schemas.CatchUp;
import dev.lockstep.schemas.ChangeTenant;
import dev.lockstep.schemas.Cleanup;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Commit;
import dev.lockstep.schemas.Consult;
import dev.lockstep.schemas.Inspect;
import dev.lockstep.schemas.Lane;
import dev.lockstep.schemas.NotSeated;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.Probe;
import dev.lockstep.schemas.QueuedRound;
import dev.lockstep.schemas.Recite;
import dev.lockstep.schemas.Release;
import dev.lockstep.schemas.Released;
import dev.lockstep.schemas.RollCall;
import dev.lockstep.schemas.Seated;
import dev.lockstep.schemas.Settle;
import dev.lockstep.schemas.Stage;
import dev.lockstep.schemas.StillOpen;
import dev.lockstep.schemas.Sweep;
import dev.lockstep.schemas.TakeBack;
import dev.lockstep.schemas.Transcribe;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.Iterator;
import java.util.Set;
import java.util.function.Consumer;

/**
 * What each order means. Some of it holds as the order arrives, and the rest waits for its turn.
 */
final class Inbox {
  /** With {@code alone}, it also waits until the background lanes are idle. */
  private record Turn(Command command, boolean alone, Runnable action) {}

  private final NodeContext context;
  private final Lanes lanes;
  private final Deque<Turn> turns = new ArrayDeque<>();
  private String refusal = "";

  /**
   * The uids of the trials that it was told to take back. An order that comes again must not bring
   * one back.
   */
  private final Set<String> withdrawn = new HashSet<>();

  Inbox(NodeContext context, Lanes lanes) {
    this.context = context;
    this.lanes = lanes;
  }

  void receive(Command command) {
    Cases.dispatch(command.getOrder(), new Arrival(command));
  }

  void proceed() {
    for (Iterator<Turn> waiting = turns.iterator();
        lanes.vote.runsBatches() && waiting.hasNext(); ) {
      Turn turn = waiting.next();
      // A sign-up need not wait for thousands of tenants.
      if (turn.command().getOrder() instanceof ChangeTenant && isNamed(turn.command())) {
        waiting.remove();
        turn.action().run();
      }
    }
    while (lanes.vote.isIdle() && !turns.isEmpty()) {
      Turn turn = turns.element();
      if (turn.alone() && isNamed(turn.command()) && !lanes.isBackgroundIdle()) {
        return;
      }
      turns.remove();
      if (isNamed(turn.command())) {
        turn.action().run();
      }
    }
    if (lanes.vote.isIdle()) {
      lanes.vote.forgetReleases();
    }
  }

  /**
   * Asked when the command's turn comes, since one can arrive before this worker has learnt the
   * offset of its own announcement.
   */
  private boolean isNamed(Command command) {
    return Epochs.names(command, context.node, context.epoch);
  }

  private void noteRefusal(String why) {
    if (!why.equals(refusal)) {
      context.driver.say(
          why.isEmpty()
              ? "this worker now serves the node"
              : "this worker does not serve the node, and leaves its database alone: " + why);
    }
    refusal = why;
  }

  /** A change to the ledger or to a stranded vote is shown by a new announcement. */
  private void announceUnlessFailed(Advanced advanced) {
    if (advanced.getFailure() == null) {
      context.epoch = Epochs.NONE;
    } else {
      context.emit(advanced);
    }
  }

  final class Arrival {
    private final Command command;

    Arrival(Command command) {
      this.command = command;
    }

    void on(RollCall order) {
      inTurn(
          () -> {
            if (context.epoch < order.getFrom()) {
              lanes.vote.announce();
            }
          });
    }

    void on(Seated order) {
      inTurn(
          () -> {
            noteRefusal("");
            lanes.vote.slot.start(new Task.OpenLedger(order.getTenancy()), done -> {});
          });
    }

    void on(NotSeated order) {
      inTurn(
          () -> {
            noteRefusal(order.getWhy());
            lanes.cancelBackground(task -> true);
          });
    }

    void on(Stage order) {
      inTurn(
          order.getSaga(),
          order.getVersion(),
          job -> lanes.add(job.backgroundLane(), new Task.Staging(job)));
    }

    void on(Prepare order) {
      inTurn(
          order.getRound().getSaga(),
          order.getVersion(),
          job -> lanes.vote.vote(job, order.getRound(), command.getNodes().size()));
    }

    void on(StillOpen order) {
      lanes.vote.hearThatIsOpen(order.getRound());
    }

    /** Only a commit that is sent again has the work. */
    void on(Commit order) {
      lanes.vote.learn(order.getRound(), Verdict.COMMIT);
      if (command.getWork() != null) {
        inTurn(
            order.getRound().getSaga(),
            order.getVersion(),
            job -> {
              if (!withdrawn.contains(job.uid())) {
                lanes.vote.ensure(job);
              }
            });
      }
    }

    void on(Release order) {
      lanes.vote.learn(order.getRound(), Verdict.RELEASE);
      inTurn(() -> context.emit(new Released(order.getRound())));
    }

    void on(Sweep order) {
      inTurn(
          order.getSaga(),
          order.getVersion(),
          job -> lanes.add(job.backgroundLane(), new Task.Sweeping(job)));
    }

    void on(Cleanup order) {
      Runnable supersede =
          () ->
              lanes.cancelBackground(
                  task ->
                      task.saga() == order.getSaga()
                          && (task instanceof Task.Staging
                              || (task instanceof Task.Sweeping && order.getStopsUpkeep())));
      if (isNamed(command)) {
        supersede.run();
      }
      inTurn(
          () -> {
            supersede.run();
            if (order.getLane() == Lane.VOTE) {
              lanes.vote.slot.start(new Task.Cleaning(order), context::emit);
            } else {
              lanes.add(order.getLane(), new Task.Cleaning(order));
            }
          });
    }

    void on(ChangeTenant order) {
      inTurn(() -> lanes.add(Lane.TENANT, new Task.ChangingTenant(order)));
    }

    void on(TakeBack order) {
      Job job =
          command.getWork() == null
              ? null
              : Job.ordered(context.node, command, order.getSaga(), order.getVersion());
      inTurn(
          () -> {
            withdrawn.add(order.getUid());
            lanes.add(Lane.BACKGROUND, new Task.TakingBack(order, job));
          });
    }

    void on(CatchUp order) {
      alone(new Task.CatchingUp(order), context::emit);
    }

    void on(Adopt order) {
      alone(new Task.Adopting(order), Inbox.this::announceUnlessFailed);
    }

    void on(Settle order) {
      inTurn(new Task.Settling(order), Inbox.this::announceUnlessFailed);
    }

    void on(Inspect order) {
      inTurn(new Task.Inspecting(order), context::emit);
    }

    void on(Recite order) {
      inTurn(new Task.ReadingLedger(order), context::emit);
    }

    void on(Consult order) {
      inTurn(new Task.Consulting(order), context::emit);
    }

    void on(Transcribe order) {
      inTurn(new Task.RecordingMarks(order), done -> {});
    }

    /** The process answers it, beside the lanes. */
    void on(Probe order) {}

    /** The {@link LogFollower} turns it into a prepare. */
    void on(QueuedRound order) {}

    private void inTurn(Runnable action) {
      turns.add(new Turn(command, false, action));
    }

    private <R> void inTurn(Task<R> task, Consumer<R> then) {
      inTurn(() -> lanes.vote.slot.start(task, then));
    }

    private void inTurn(long saga, long version, Consumer<Job> action) {
      Job job = Job.ordered(context.node, command, saga, version);
      inTurn(() -> action.accept(job));
    }

    private <R> void alone(Task<R> task, Consumer<R> then) {
      turns.add(new Turn(command, true, () -> lanes.vote.slot.start(task, then)));
    }
  }
}
