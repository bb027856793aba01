package dev.lockstep.simulation;

import dev.lockstep.schemas.AlterTenant;
import dev.lockstep.schemas.Cancel;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Declare;
import dev.lockstep.schemas.Join;
import dev.lockstep.schemas.NodeAction;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.SteerBackfill;
import dev.lockstep.schemas.Submit;
import dev.lockstep.schemas.TenantAction;
import dev.lockstep.state.Facts;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.Outstanding;
import dev.lockstep.submission.Submissions;
import dev.lockstep.submission.SubmitOptions;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One seeded schedule: sagas under faults, and then, with the faults over, convergence. */
final class Simulation {
  /** The operator's mistake or mishap that a schedule has, beside crashes. */
  private enum Mishap {
    NONE,
    /** The first node has a second database, with a worker of its own. */
    SECOND_DATABASE,
    /** Half-way, the log is replaced by an older copy. */
    RESTORED_LOG,
    LOST_LOG,
    /** Dumps are loaded into nodes whose catch-up has failed. */
    DUMPS
  }

  private static final List<Planned> SCRIPTS =
      Stream.of(
              "CREATE TABLE t ()",
              "CREATE INDEX CONCURRENTLY ON t (a)",
              "CREATE DATABASE d",
              "SELECT 1; COMMIT; SELECT 2",
              "SELECT 1; COMMIT; ".repeat(5) + "DROP INDEX CONCURRENTLY i",
              "REINDEX TABLE CONCURRENTLY t",
              "-- lockstep: online\nALTER TABLE t ADD CHECK (a > 0)",
              "-- lockstep: batch\nUPDATE t SET a = a + 1")
          .map(
              sql ->
                  Submissions.plan(
                      Submit.newBuilder()
                          .setId("id")
                          .setSql(sql)
                          .setOptions(SubmitOptions.defaults().build())
                          .setSteps(true)
                          .build()))
          .toList();

  private final SplittableRandom random;
  private final World world;
  private final Mishap mishap;
  private final int size;
  private final Set<String> absent = new TreeSet<>();
  private final List<String> files = new ArrayList<>();
  private final Set<String> urgentFiles = new HashSet<>();

  /**
   * Long queues and few faults: queued rounds need some undisturbed sagas in a row before a fault
   * can find them out.
   */
  private final boolean streaks;

  /**
   * A schedule undoes migrations, or makes some urgent. Its requests lag too much for a client that
   * does both.
   */
  private final boolean undoes;

  private final boolean hasTenants;

  private int submitted;

  Simulation(long seed, int size, Mutation mutation, Map<String, Integer> counts) {
    this.size = size;
    random = new SplittableRandom(seed);
    streaks = random.nextBoolean();
    undoes = random.nextBoolean();
    world = new World(random, size <= 50, mutation, counts);
    mishap =
        size > 50 || random.nextBoolean()
            ? Mishap.NONE
            : Mishap.values()[1 + random.nextInt(Mishap.values().length - 1)];
    IntStream.range(0, size)
        .forEach(i -> world.add(new ModelDatabase("n" + i, "n" + i, random.nextInt(4) > 0)));
    world.declare();
    hasTenants = mishap == Mishap.NONE && random.nextInt(3) == 0;
    if (hasTenants) {
      world.intents.add(new Declare(List.of(), null, "t_*", null));
      world.orchestrator.readAll();
      world.databases.forEach(
          db ->
              IntStream.range(0, random.nextInt(5))
                  .forEach(
                      i ->
                          db.tenants.change(
                              new AlterTenant(
                                  db.node, "t_" + i, TenantAction.ADD, false, null, false))));
    }
  }

  /** Prints what happens, for a schedule that is run alone. */
  Simulation aloud() {
    world.listener = line -> System.out.println(world.now + " " + line);
    System.out.println(mishap + (streaks ? ", in streaks" : ""));
    return this;
  }

  void run() {
    world.startWorkers();
    if (mishap == Mishap.SECOND_DATABASE) {
      startSecondDatabase();
    }
    int steps = (streaks ? 500 : 250) * size;
    if (mishap == Mishap.RESTORED_LOG || mishap == Mishap.LOST_LOG) {
      suffer(random.nextInt(steps / 2));
      World.Backup backup = world.backUp();
      boolean duringRound = world.fleet().hasOpenRound() || !world.fleet().queuedRounds().isEmpty();
      suffer(random.nextInt(steps / 2));
      replaceLog(backup, duringRound);
    }
    if (mishap == Mishap.DUMPS && size > 1) {
      world.alter("n1", NodeAction.PAUSE, false, false);
      world.database("n1").failing.put("CatchingUp", Cause.SCRIPT);
      suffer(steps / 2);
      // To resume it after a dump would be to say that its new tables are no dump.
      world.alter("n1", NodeAction.ADD, world.database("n1").awaitsAdoption, false);
    }
    suffer(steps);
    world.faulty = false;
    world.databases.forEach(db -> db.failing.clear());
    world.databases.forEach(db -> db.tenants.broken.clear());
    absent.forEach(node -> world.alter(node, NodeAction.ADD, false, false));
    converge();
    migrate();
    String last = submit(SCRIPTS.get(random.nextInt(SCRIPTS.size())));
    converge();
    Referee.require(
        world.fleet().saga(last).phase() == Phase.COMMITTED,
        "a saga commits once the faults are over");
    requireOneHistory();
    if (hasTenants) {
      submit(SCRIPTS.get(0));
      converge();
      world.databases.forEach(db -> db.tenants.requireLevel());
    }
    world.referee.requireQueuedRoundsOpened();
  }

  private void requireOneHistory() {
    List<String> scripts = world.database("n0").scripts;
    List<String> migrated =
        world.database("n0").standing().stream()
            .filter(script -> script.startsWith("V"))
            .map(script -> script.replaceFirst("~.*", ""))
            .distinct()
            .toList();
    Referee.require(
        migrated.containsAll(files)
            && migrated.stream()
                .filter(file -> !urgentFiles.contains(file))
                .toList()
                .equals(files.stream().filter(file -> !urgentFiles.contains(file)).toList()),
        "every migration is applied, and in order unless it was urgent");
    Referee.require(
        world.databases.stream().allMatch(db -> db.forbidden || db.scripts.equals(scripts)),
        "every node has run the same scripts");
    Referee.require(
        world.databases.stream()
            .allMatch(db -> db.forbidden || (db.trial.script == null && db.trial.row == null)),
        "a trial never leaves a node with its change, unless every node has it once");
    Referee.require(
        world.logWasRestored
            || world.changes.stream()
                .map(change -> ModelDatabase.scriptOf(change.getWork()))
                .toList()
                .equals(scripts),
        "the fleet equals the committed scripts in the order of their versions");
  }

  /**
   * Until it has been seen beside the real one, it could rightly take over from a silent worker.
   */
  private void startSecondDatabase() {
    submit(SCRIPTS.get(0));
    converge();
    world.add(
                random.nextBoolean()
                    ? world.database("n0").copy("second")
                    : new ModelDatabase("n0", "second", true))
            .forbidden =
        true;
    for (int second = 0; second < 2; second++) {
      world.passTime(1000);
      world.settle();
    }
  }

  /**
   * A copy from within a round is told from a crash only by the other nodes' announcements, so
   * those come in time. After a total loss the operator adopts before anything is submitted.
   */
  private void replaceLog(World.Backup backup, boolean duringRound) {
    world.faulty = false;
    if (mishap == Mishap.LOST_LOG) {
      // Nothing finds the temporary objects of a fleet whose id is gone, apart from indexes.
      world.databases.forEach(db -> db.leftovers.clear());
      world.loseLog();
      converge();
      return;
    }
    world.restore(backup);
    if (duringRound) {
      world.databases.forEach(db -> db.unreachableUntil = 0);
      world.startWorkers();
      world.settle();
    }
  }

  private void suffer(int steps) {
    world.faulty = true;

    int calm = (4 + random.nextInt(streaks ? 150 : 50)) * size;
    for (int step = 0; step < steps; step++) {
      if (step % (50 * size) == 0) {
        request();
      }
      if (streaks && step == 0 && random.nextBoolean()) {
        IntStream.range(0, 12).forEach(i -> submit(SCRIPTS.get(0)));
      }
      if (hasTenants && random.nextInt(30 * size) == 0) {
        changeTenant();
      }
      if (random.nextInt(calm) == 0) {
        fault(world.databases.get(random.nextInt(world.databases.size())));
      }
      if (random.nextInt(8 * size) == 0) {
        world.passTime(random.nextInt(900));
        attendByChance();
      }
      if (world.workers.isEmpty() || random.nextInt(streaks ? 6 : 4) == 0) {
        world.orchestrator.step(random.nextBoolean());
      } else {
        world
            .workers
            .get(random.nextInt(world.workers.size()))
            .step(random.nextInt(ModelWorker.STEPS));
      }
    }
  }

  private void changeTenant() {
    ModelDatabase db = world.databases.get(random.nextInt(size));
    String name = "t_" + random.nextInt(6);
    int kind = random.nextInt(6);
    if (kind == 0) {
      db.tenants.appear(name);
    } else if (kind == 4) {
      db.tenants.broken.add(name);
    } else if (kind == 5) {
      db.tenants.broken.clear();
    } else {
      world.intents.add(
          new AlterTenant(
              db.node,
              name,
              kind == 1 ? TenantAction.REMOVE : TenantAction.ADD,
              false,
              null,
              false));
    }
  }

  private void request() {
    // A ledger does not say which files were urgent, so after a loss of the log those that were
    // passed are late.
    if (mishap == Mishap.NONE && !undoes && !files.isEmpty() && random.nextInt(8) == 0) {
      String file = files.get(random.nextInt(files.size()));
      urgentFiles.add(file);
      world.migrate(
          List.of(file),
          Simulation::scriptOf,
          Options.newBuilder(options(false)).setUrgent(true).build());
    } else if (undoes && !files.isEmpty() && random.nextInt(4) == 0) {
      world.undo(
          IntStream.range(0, Math.min(files.size(), 1 + random.nextInt(3)))
              .mapToObj(i -> files.get(files.size() - 1 - i))
              .toList(),
          "SELECT 1",
          options(false));
    } else if (size > 1 && random.nextInt(hasTenants ? 2 : streaks ? 8 : 4) == 0) {
      submitTrial();
    } else if (random.nextInt(3) == 0) {
      IntStream.rangeClosed(0, random.nextInt(3))
          .forEach(i -> files.add("V" + (100 + files.size())));
      migrate();
    } else {
      submit(SCRIPTS.get(random.nextInt(SCRIPTS.size())));
    }
  }

  /** As the command does, it leaves out an urgent file that is applied. */
  private void migrate() {
    world.migrate(
        files.stream()
            .filter(
                file ->
                    !urgentFiles.contains(file)
                        || world.fleet().migration(file) == null
                        || !Facts.isApplied(world.fleet().migration(file)))
            .toList(),
        Simulation::scriptOf,
        options(false));
  }

  static Planned scriptOf(String file) {
    return SCRIPTS.get(Integer.parseInt(file.substring(1)) % 4);
  }

  private String submit(Planned script) {
    String id = "s" + submitted++;
    long at = world.faulty && random.nextInt(10) == 0 ? world.now + random.nextInt(8000) : 0;
    world.intents.add(
        new Planned(
            Submit.newBuilder()
                .setId(id)
                .setSql(script.getSubmit().getSql())
                .setOptions(world.placed(options(world.faulty), script))
                .setSteps(true)
                .setAt(at)
                .build(),
            script.getScriptDigest(),
            script.getPlans(),
            null));
    return id;
  }

  private void submitTrial() {
    Options options = options(false);
    options.setCanary(
        IntStream.rangeClosed(0, random.nextInt(2))

            // Adopting the first node would open its seat to its second database.
            .mapToObj(i -> "n" + random.nextInt(mishap == Mishap.SECOND_DATABASE ? 1 : 0, size))
            .distinct()
            .toList());
    if (hasTenants && random.nextInt(3) > 0) {
      options.setCanary(List.of());
      options.setCanaryTenants(List.of(random.nextBoolean() ? "20%" : "t_0"));
    } else if (mishap == Mishap.NONE && random.nextInt(4) == 0) {
      options.setCanary(List.of("20%"));
    }
    Submit submit =
        SubmitOptions.submit(
            "s" + submitted++,
            SCRIPTS.get(List.of(0, 1, 5, 6).get(random.nextInt(4))).getSubmit().getSql(),
            options);
    submit.setUndo(random.nextInt(4) == 0 ? null : "DROP TABLE t");
    world.intents.add(Submissions.plan(submit));
  }

  private Options options(boolean mayWait) {
    int kind = mayWait ? random.nextInt(12) : -1;
    return Options.newBuilder()
        .setCommit(CommitMode.AUTO)
        .setLockBudget(random.nextBoolean() ? 500L : 5000L)
        .setRetryFor(random.nextInt(4) == 0 && world.faulty ? 2000L : 300_000L)
        .setAwaitReplicas(random.nextInt(8) == 0 ? 1000L : 0L)
        // A node that falls behind is like one that is paused.
        .setLeaveOutFailed(
            mishap == Mishap.NONE && kind != 2 && world.faulty && random.nextInt(3) == 0
                ? 1 + random.nextInt(2)
                : 0)
        .setTenantBatch(hasTenants && random.nextInt(3) == 0 ? 1 : 0)
        .setDryRun(kind == 0)
        .setHold(kind == 1)
        .setRequireAll(kind == 2)
        .setUrgent(mayWait && random.nextInt(streaks ? 12 : 3) == 0)
        .build();
  }

  /** What a person does while the faults last. */
  private void attendByChance() {
    world
        .fleet()
        .trial()
        .filter(saga -> saga.phase() == Phase.TRIAL && random.nextBoolean())
        .ifPresent(new Operator(world)::endTrial);
    world.fleet().activeSagas().stream()
        .filter(saga -> saga.isBackfill() && random.nextInt(3) == 0)
        .forEach(
            saga ->
                world.intents.add(
                    new SteerBackfill(saga.id(), !saga.isPaused() && random.nextBoolean())));
    world.fleet().activeSagas().stream()
        .filter(saga -> saga.options().getHold() && random.nextBoolean())
        .forEach(saga -> world.approve(saga.id().replaceFirst("~.*", "")));
    for (NodeView node : mishap == Mishap.NONE ? List.<NodeView>of() : world.fleet().nodes()) {
      Join join = node.join();
      ModelDatabase db = world.database(node.name());
      if (node.standing() == Standing.DIVERGED && random.nextInt(3) == 0) {
        new Operator(world).levelAfterTrial(node);
        world.alter(db.node, NodeAction.ADD, true, false);
      } else if (mishap == Mishap.DUMPS
          && join.getFailure() != null
          && join.getNewestTable() >= 0
          && !Outstanding.of(join).isOut()
          && !db.node.equals("n0")
          && !db.everRestored
          && world.orchestrator.hasReadEveryIntent()) {
        db.load(world.database("n0"));
        db.failing.clear();
        absent.remove(db.node);
        world.count("dumps loaded");
        world.tell(() -> db.name + " loads a dump");
      }
    }
  }

  private void fault(ModelDatabase db) {
    ModelWorker worker = db.holder;
    world.count("faults");
    switch (random.nextInt(streaks ? 22 : 16)) {
      case 0, 1 -> {
        db.killWorker();
        db.unreachableUntil = world.now + random.nextInt(3) * random.nextLong(2000);
      }
      case 2, 3 -> {
        // A freeze, perhaps so long that a standby takes over and makes a zombie.
        if (worker != null) {
          worker.frozenUntil = world.now + random.nextInt(4000);
          if (random.nextBoolean()) {
            db.fenceOff();
          }
        }
      }
      case 4 -> {
        // A failover loses the vote, and what was staged.
        db.vote = null;
        db.leftovers.removeIf(saga -> random.nextBoolean());
        if (random.nextBoolean()) {
          db.fenceOff();
        }
      }
      case 5 -> world.orchestrator.pausedUntil = world.now + random.nextInt(7000);
      case 6 -> world.orchestrator.restart();
      case 7 -> world.orchestrator.suspect(db.node);
      case 16, 17 -> world.outcomes.add(World.OTHER_FLEETS);
      case 18 -> IntStream.range(0, 2).forEach(i -> cancel());
      case 8, 19, 20 -> cancel();
      case 12, 21 -> {
        if (mayFallBehind(db)) {
          absent.add(db.node);
          world.alter(
              db.node, random.nextInt(3) == 0 ? NodeAction.REMOVE : NodeAction.PAUSE, false, false);
        }
      }
      case 13, 14 ->
          absent.stream()
              .filter(name -> random.nextBoolean())
              .forEach(name -> world.alter(name, NodeAction.ADD, false, false));
      case 15 -> {
        boolean mayLose = mayFallBehind(db) && mishap != Mishap.DUMPS;
        if (mayLose && db.trialBackup != null && random.nextBoolean()) {
          db.restoreIntoTrial();
          world.count("canaries restored into their trial");
        } else {
          db.restore(mayLose ? random.nextInt(3) : 0);
        }
      }
      case 9 -> world.outcomes.addAll(recent(world.outcomes));
      default -> {
        if (worker != null && mishap != Mishap.DUMPS) {
          recent(world.commands).forEach(worker::obey);
        }
      }
    }
  }

  /**
   * Not where the log is replaced: if every node that has seen the lost part is out of reach,
   * nothing can tell. Resuming the first node would open its seat to its second database.
   */
  private boolean mayFallBehind(ModelDatabase db) {
    return switch (mishap) {
      case NONE -> true;
      case SECOND_DATABASE, DUMPS -> !db.node.equals("n0") && db.newestTable == 0;
      case RESTORED_LOG, LOST_LOG -> false;
    };
  }

  private void cancel() {
    world.intents.add(new Cancel("s" + random.nextInt(submitted + 1)));
  }

  private <T> List<T> recent(List<T> log) {
    return log.isEmpty()
        ? List.of()
        : List.of(log.get(log.size() - 1 - random.nextInt(Math.min(log.size(), 10))));
  }

  /** Time passes only when nobody has anything to do. */
  private void converge() {
    for (int second = 0; second < 600; second++) {
      world.settle();
      if (isSettled()) {
        return;
      }
      new Operator(world).attend();
      world.passTime(1000);
    }
    world.tell(() -> world.fleet().snapshot().toString());
    world.fleet().activeSagas().forEach(saga -> world.tell(() -> saga.snapshot().toString()));
    Referee.require(false, "every saga ends, and nothing leaks");
  }

  private boolean isSettled() {
    FleetView fleet = world.fleet();
    return world.now >= world.orchestrator.pausedUntil
        && fleet.activeSagas().isEmpty()
        && fleet.queued() == 0
        && fleet.schedule().isEmpty()
        && fleet.tenantRequests().isEmpty()
        && world.workers.stream().allMatch(worker -> world.now >= worker.frozenUntil)
        && fleet.nodes().stream().allMatch(this::isSettled);
  }

  private boolean isSettled(NodeView node) {
    ModelDatabase db = world.database(node.name());
    return node.up()
        && node.debts().isEmpty()
        && node.standing() == Standing.MEMBER
        && db.holder != null
        && db.holder.beat() == node.epoch()
        && db.vote == null
        && db.leftovers.isEmpty()
        && db.version() == world.fleet().version();
  }
}
