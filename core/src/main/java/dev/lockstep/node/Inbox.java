package dev.lockstep.node;

import static java.util.Objects.requireNonNull;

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
import dev.lockstep.schemas.Promise;
import dev.lockstep.schemas.QueuedRound;
import dev.lockstep.schemas.Recite;
import dev.lockstep.schemas.Release;
import dev.lockstep.schemas.Released;
import dev.lockstep.schemas.Revoke;
import dev.lockstep.schemas.RollCall;
import dev.lockstep.schemas.Seated;
import dev.lockstep.schemas.Settle;
import dev.lockstep.schemas.Stage;
import dev.lockstep.schemas.StillOpen;
import dev.lockstep.schemas.Sweep;
import dev.lockstep.schemas.TakeBack;
import dev.lockstep.schemas.Transcribe;
import dev.lockstep.schemas.Work;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.Objects;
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
    OrderHandler.CASES.dispatch(command.getOrder(), new Arrival(command));
  }

  void proceed() {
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

  private final class Arrival implements OrderHandler {
    private final Command command;

    Arrival(Command command) {
      this.command = command;
    }

    @Override
    public void on(RollCall order) {
      inTurn(
          () -> {
            if (context.epoch < order.getFrom()) {
              lanes.vote.announce();
            }
          });
    }

    @Override
    public void on(Seated order) {
      inTurn(
          () -> {
            noteRefusal("");
            lanes.vote.slot.start(new Task.OpenLedger(order.getTenancy()), done -> {});
          });
    }

    @Override
    public void on(NotSeated order) {
      inTurn(
          () -> {
            noteRefusal(order.getWhy());
            lanes.cancelBackground(task -> true);
          });
    }

    @Override
    public void on(Stage order) {
      inTurn(
          order.getSaga(),
          order.getVersion(),
          job -> lanes.add(job.backgroundLane(), new Task.Staging(job)));
    }

    @Override
    public void on(Prepare order) {
      inTurn(
          order.getRound().getSaga(),
          order.getVersion(),
          job -> lanes.vote.vote(job, order.getRound(), command.getNodes().size()));
    }

    @Override
    public void on(StillOpen order) {
      lanes.vote.hearThatIsOpen(order.getRound());
    }

    /** Only a commit that is sent again has the work. */
    @Override
    public void on(Commit order) {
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

    @Override
    public void on(Release order) {
      lanes.vote.learn(order.getRound(), Verdict.RELEASE);
      inTurn(() -> context.emit(new Released(order.getRound())));
    }

    @Override
    public void on(Sweep order) {
      inTurn(
          order.getSaga(),
          order.getVersion(),
          job -> lanes.add(job.backgroundLane(), new Task.Sweeping(job)));
    }

    @Override
    public void on(Cleanup order) {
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

    @Override
    public void on(ChangeTenant order) {
      inTurn(() -> lanes.add(Lane.TENANT, new Task.ChangingTenant(order)));
    }

    @Override
    public void on(TakeBack order) {
      Work work = command.getWork();
      Job job =
          work == null
              ? null
              : new Job(order.getSaga(), order.getVersion(), work, false, Job.noOverlap());
      inTurn(
          () -> {
            withdrawn.add(order.getUid());
            lanes.add(Lane.BACKGROUND, new Task.TakingBack(order, job));
          });
    }

    @Override
    public void on(CatchUp order) {
      alone(new Task.CatchingUp(order), context::emit);
    }

    @Override
    public void on(Adopt order) {
      alone(new Task.Adopting(order), Inbox.this::announceUnlessFailed);
    }

    @Override
    public void on(Settle order) {
      inTurn(new Task.Settling(order), Inbox.this::announceUnlessFailed);
    }

    @Override
    public void on(Inspect order) {
      inTurn(new Task.Inspecting(order), context::emit);
    }

    @Override
    public void on(Recite order) {
      inTurn(new Task.Reciting(order), context::emit);
    }

    @Override
    public void on(Consult order) {
      inTurn(new Task.Consulting(order), context::emit);
    }

    @Override
    public void on(Transcribe order) {
      inTurn(new Task.Transcribing(order), done -> {});
    }

    /** The process answers it, beside the lanes. */
    @Override
    public void on(Probe order) {}

    /** The {@link LogFollower} turns it into a prepare. */
    @Override
    public void on(QueuedRound order) {}

    /** No orchestrator sends this or the next any more. The log may still hold them. */
    @Override
    public void on(Promise order) {}

    @Override
    public void on(Revoke order) {}

    private void inTurn(Runnable action) {
      turns.add(new Turn(command, false, action));
    }

    private <R> void inTurn(Task<R> task, Consumer<R> then) {
      inTurn(() -> lanes.vote.slot.start(task, then));
    }

    private void inTurn(long saga, long version, Consumer<Job> action) {
      Job job =
          new Job(
              saga,
              version,
              requireNonNull(command.getWork()),
              command.getBystanders().contains(context.node),
              Objects.requireNonNullElseGet(command.getOverlap(), Job::noOverlap));
      inTurn(() -> action.accept(job));
    }

    private <R> void alone(Task<R> task, Consumer<R> then) {
      turns.add(new Turn(command, true, () -> lanes.vote.slot.start(task, then)));
    }
  }
}
