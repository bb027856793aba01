package dev.lockstep.simulation;

import dev.lockstep.node.Assignment;
import dev.lockstep.node.Driver;
import dev.lockstep.node.LogFollower;
import dev.lockstep.node.NodeDecider;
import dev.lockstep.node.Task;
import dev.lockstep.round.Epochs;
import dev.lockstep.round.Verdict;
import dev.lockstep.schemas.Cancelled;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Lane;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.Release;
import dev.lockstep.schemas.Round;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Drives a real decider and a real follower against a modelled database. A task's effect, its
 * result and each append are separate steps, so a crash or a freeze can fall between any two.
 */
final class ModelWorker implements Driver, LogFollower.Nodes {
  /** The kinds of step: an append, the two topics, and for each lane its work and its result. */
  private static final List<Lane> LANES = List.of(Lane.values());

  static final int STEPS = 3 + 2 * LANES.size();

  private static final class Running {
    final Assignment<?> assignment;
    final ModelTasks tasks;
    Assignment.Completion completion;

    Running(Assignment<?> assignment, ModelTasks tasks) {
      this.assignment = assignment;
      this.tasks = tasks;
    }
  }

  final ModelDatabase db;
  final String id;
  long frozenUntil;

  /** A dead worker decides nothing more, but what it had sent may still arrive. */
  boolean dead;

  /** The end of {@code outcomes} when it last began to vote. */
  long votedFrom;

  private final World world;
  private final NodeDecider decider;
  private final LogFollower follower;
  private final Deque<Outcome> outbox = new ArrayDeque<>();
  private final Map<Lane, Running> lanes = new EnumMap<>(Lane.class);
  private int commandsRead;
  private int outcomesRead;
  private long epoch = Epochs.NONE;
  private long effects;

  ModelWorker(World world, ModelDatabase db) {
    this.world = world;
    this.db = db;
    id = db.name + "#" + db.workersStarted++;
    decider = new NodeDecider(db.node, this);
    commandsRead = world.commands.size();
    outcomesRead = world.outcomes.size();
    follower = new LogFollower(outcomesRead, this);
    db.holder = this;
    decider.tick(world.now);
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
    for (int i = 0; i < STEPS; i++) {
      int kind = (choice + i) % STEPS;
      boolean done =
          kind == 0
              ? append()
              : !dead
                  && (kind == STEPS - 2
                      ? readCommand()
                      : kind == STEPS - 1
                          ? readOutcome()
                          : kind % 2 == 1
                              ? work(LANES.get(kind / 2))
                              : finish(LANES.get(kind / 2 - 1)));
      if (done) {
        return true;
      }
    }
    return !dead && tick();
  }

  boolean append() {
    if (outbox.isEmpty()) {
      return false;
    }
    world.append(outbox.remove());
    return true;
  }

  @Override
  public void obey(Command command) {
    if (dead || !command.getNodes().contains(db.node)) {
      return;
    }
    if (command.getOrder() instanceof Prepare prepare && !world.referee.isOpened(prepare)) {

      world.count("queued rounds begun ahead of the saga");
      world.referee.foreseen(prepare, command.getNodes());
    }
    boolean anyRound =
        world.mutation == Mutation.RELEASE_TOUCHES_ANY_ROUND
            && command.getOrder() instanceof Release
            && db.vote != null;
    boolean anyEpoch = world.mutation == Mutation.EVERY_WORKER_OBEYS;
    decider.obey(
        Command.newBuilder()
            .setNodes(command.getNodes())
            .setBystanders(command.getBystanders())
            .setOrder(anyRound ? new Release(db.vote.round()) : command.getOrder())
            .setWork(command.getWork())
            .setEpochs(anyEpoch ? List.of() : command.getEpochs())
            .setOverlap(
                world.mutation == Mutation.WHAT_WAS_PASSED_IS_NOT_CHECKED
                    ? null
                    : command.getOverlap())
            .build(),
        world.now);
  }

  @Override
  public void learn(Command prepare, Round round, Verdict verdict) {
    world.count("verdicts followed");
    world.referee.verdict(round, verdict == Verdict.COMMIT);
    decider.learn(round, verdict, world.now);
  }

  @Override
  public void emit(Outcome outcome) {
    effects++;
    outbox.add(outcome);
  }

  @Override
  public void say(String news) {
    world.tell(() -> db.name + " logs: " + news);
  }

  @Override
  public void start(Assignment<?> assignment) {
    effects++;
    Referee.require(
        lanes.put(assignment.lane(), new Running(assignment, new ModelTasks(world, this))) == null,
        "a lane runs one task at a time");
  }

  @Override
  public void interrupt(Lane lane) {
    effects++;
    lanes.get(lane).tasks.interrupted = true;
  }

  private boolean tick() {
    long before = effects;
    decider.tick(world.now);
    return effects > before;
  }

  private boolean readCommand() {
    if (commandsRead == world.commands.size()) {
      return false;
    }
    follower.hear(world.commands.get(commandsRead++));
    return true;
  }

  /** A fetch gives several. */
  private boolean readOutcome() {
    if (!world.workersFollow || outcomesRead == world.outcomes.size()) {
      return false;
    }
    for (int more = world.faulty ? 1 + world.random.nextInt(2 * world.databases.size()) : 1;
        more > 0 && outcomesRead < world.outcomes.size();
        more--) {
      Outcome outcome = world.outcomes.get(outcomesRead++);
      boolean overlooked =
          world.mutation == Mutation.QUEUED_ROUND_WHATEVER_CAME_BETWEEN
              && outcome.getEvent() instanceof Cancelled;
      if (!outcome.equals(World.OTHER_FLEETS) && !overlooked) {
        // Now and then one is so large that it pushes the others out.
        follower.read(
            outcome,
            outcomesRead - 1L,
            world.faulty && world.random.nextInt(200) == 0 ? 1 << 30 : 100);
      }
    }
    return true;
  }

  private boolean finish(Lane lane) {
    Running running = lanes.get(lane);
    if (running == null || running.completion == null) {
      return false;
    }
    lanes.remove(lane);
    decider.finished(running.completion, world.now);
    epoch = Math.max(epoch, decider.epoch());
    return true;
  }

  /** A zombie can still reach the log, but dies as soon as it touches its node. */
  private boolean work(Lane lane) {
    Running running = lanes.get(lane);
    if (running == null || running.completion != null) {
      return false;
    }
    Task<?> task = running.assignment.task();
    Optional<NodeDecider.Conflict> blocked =
        decider.possibleConflicts().stream()
            .filter(
                conflict ->
                    conflict.urgent().equals(running.assignment)
                        && holdsItsTable(conflict.background()))
            .findFirst();
    if (blocked.isPresent()) {
      world.count("builds evicted");
      long before = effects;
      decider.resolve(blocked.get(), world.now);
      return effects > before;
    }
    if (!running.tasks.interrupted && db.stalls(task)) {
      return false;
    }
    if (!equals(db.holder) && !running.tasks.needsOnlyTheLog(task)) {
      dead = true;
      return true;
    }
    try {
      running.completion = running.tasks.perform(running.assignment);
      return true;
    } catch (ModelTasks.Unfinished unfinished) {
      return unfinished.hasMoved;
    }
  }

  private boolean holdsItsTable(Assignment<?> background) {
    Running other = lanes.get(background.lane());
    return other.completion == null && (world.faulty ? world.random.nextInt(4) == 0 : db.oneTable);
  }
}
