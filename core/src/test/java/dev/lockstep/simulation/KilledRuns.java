package dev.lockstep.simulation;

import dev.lockstep.input.Problem;
import dev.lockstep.membership.LedgerReading;
import dev.lockstep.node.Job;
import dev.lockstep.node.Result;
import dev.lockstep.node.Settlement;
import dev.lockstep.node.Task;
import dev.lockstep.round.Epochs;
import dev.lockstep.schemas.Advanced;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.Cleanup;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Consult;
import dev.lockstep.schemas.Consulted;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Settle;
import dev.lockstep.submission.SubmitOptions;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/**
 * One seeded schedule without a server: each run begins from the ledgers alone, and most are
 * killed.
 */
final class KilledRuns {
  private static final int RUNS = 6;

  /** Thrown where a run is killed while it settles. */
  private static final class Killed extends RuntimeException {}

  private final SplittableRandom random;
  private final World world;
  private final List<String> files = new ArrayList<>();

  KilledRuns(long seed, int size, Mutation mutation, Map<String, Integer> counts) {
    random = new SplittableRandom(seed);
    world = new World(random, true, mutation, counts);
    boolean twoPhase = random.nextBoolean();
    IntStream.range(0, size)
        .forEach(
            i -> world.add(new ModelDatabase("n" + i, "n" + i, twoPhase && random.nextInt(4) > 0)));
  }

  KilledRuns aloud() {
    world.listener = line -> System.out.println(world.now + " " + line);
    return this;
  }

  void run() {
    for (int run = 0; run < RUNS; run++) {
      IntStream.rangeClosed(0, random.nextInt(3))
          .forEach(i -> files.add("V" + (100 + files.size())));
      world.faulty = true;
      try {
        start();
        work(random.nextInt(150 * world.databases.size()));
      } catch (Killed killed) {
        world.count("settlements killed");
      } catch (Problem stopped) {
        Referee.require(
            stopped.getMessage().contains("planted"),
            "a run that has every node is never in doubt");
      }
    }
    world.faulty = false;
    start();
    for (int second = 0; second < 60; second++) {
      world.settle();
      world.passTime(1000);
    }
    for (ModelDatabase db : world.databases) {
      Referee.require(
          db.scripts.stream()
              .map(script -> script.replaceFirst("~.*", ""))
              .distinct()
              .toList()
              .equals(files),
          "a file is never left out");
      Referee.require(
          db.scripts.equals(world.databases.get(0).scripts), "nodes never differ after a run");
      Referee.require(db.vote == null && db.leftovers.isEmpty(), "a run that ends never leaks");
    }
  }

  /** Kills the run before, and does what the command does before its first saga. */
  private void start() {
    world.tell(() -> "the run is killed, and the next begins");
    world.restore(World.Backup.EMPTY);
    Settlement.of(
        world.databases.stream().map(Fenced::new).toList(), news -> world.tell(() -> news));
    ModelDatabase first = world.databases.get(0);
    for (ModelDatabase db : world.databases) {
      Referee.require(
          db.ledger.equals(first.ledger) && db.vote == null && db.leftovers.isEmpty(),
          "a settlement never leaves nodes apart");
      world.append(new Outcome(db.node, new ModelLedger(world, db).survey(""), Epochs.NONE, -1L));
      db.lastJob = null;
    }
    world.orchestrator.startFrom(
        new LedgerReading("fleet", world.fleetId, world.now, "", List.of())
            .read(first.ledger, List.of(), world.outcomes, Set.of(), Map.of())
            .fleet());
    world.changes.addAll(Collections.nCopies(first.ledger.size(), null));
    world.startWorkers();
    world.settle();
    world.migrate(files, Simulation::scriptOf, SubmitOptions.defaults().build());
  }

  private void work(int steps) {
    for (int step = 0; step < steps; step++) {
      if (random.nextInt(100) == 0) {
        world.databases.get(random.nextInt(world.databases.size())).killWorker();
      }
      if (random.nextInt(30) == 0) {
        world.passTime(random.nextInt(900));
      }
      if (world.workers.isEmpty() || random.nextInt(4) == 0) {
        world.orchestrator.step(random.nextBoolean());
      } else {
        world
            .workers
            .get(random.nextInt(world.workers.size()))
            .step(random.nextInt(ModelWorker.STEPS));
      }
    }
  }

  private final class Fenced implements Settlement.Node {
    private final ModelDatabase db;
    private final Announced found;

    Fenced(ModelDatabase db) {
      this.db = db;
      found = new ModelLedger(world, db).survey("");
    }

    @Override
    public String name() {
      return db.node;
    }

    @Override
    public Announced found() {
      return found;
    }

    @Override
    public boolean wasInRun() {
      return true;
    }

    @Override
    public Optional<Job> lastJob() {
      return Optional.ofNullable(
          world.mutation == Mutation.A_COMMIT_KEEPS_NO_JOB ? null : db.lastJob);
    }

    @Override
    public Consulted consult(long version) {
      return world.mutation == Mutation.A_LEDGER_DENIES_ITS_COMMIT
          ? new Consulted(0L, version, version - 1, "")
          : new ModelLedger(world, db).consult(new Consult(0L, version));
    }

    @Override
    public Advanced settle(Settle order) {
      world.count(
          order.getCommit() ? "killed runs' votes committed" : "killed runs' votes rolled back");
      return tasks().on(new Task.Settling(order));
    }

    @Override
    public Result<Committed> runAgain(Job job) {
      world.count("killed runs' jobs run again");
      return tasks().on(new Task.Ensure(job));
    }

    @Override
    public Cleaned sweep(Job job) {
      return tasks().on(new Task.Sweeping(job));
    }

    @Override
    public List<Long> leftovers() {
      return List.copyOf(db.leftovers);
    }

    @Override
    public Cleaned clean(Cleanup order) {
      return tasks().on(new Task.Cleaning(order));
    }

    private ModelTasks tasks() {
      if (world.faulty && random.nextInt(10) == 0) {
        throw new Killed();
      }
      return new ModelTasks(world, db);
    }
  }
}
