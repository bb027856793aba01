package dev.lockstep.simulation;

import dev.lockstep.events.Codec;
import dev.lockstep.fleet.Book;
import dev.lockstep.plan.Submissions;
import dev.lockstep.schemas.AlterNode;
import dev.lockstep.schemas.Cancel;
import dev.lockstep.schemas.Change;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Declare;
import dev.lockstep.schemas.FleetState;
import dev.lockstep.schemas.NodeAction;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.Submit;
import dev.lockstep.schemas.Timeout;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One seeded schedule: sagas under faults, and then, with the faults over, convergence. */
final class Simulation {
  private static final List<Planned> SCRIPTS =
      Stream.of(
              "CREATE TABLE t ()",
              "CREATE INDEX CONCURRENTLY ON t (a)",
              "CREATE DATABASE d",
              "SELECT 1; COMMIT; SELECT 2",
              "SELECT 1; COMMIT; ".repeat(5) + "DROP INDEX CONCURRENTLY i")
          .map(
              sql ->
                  Submissions.plan(
                      new Submit("id", sql, Codec.defaultOptions(), true, null, null, 0L, null)))
          .toList();

  /** It takes up an offset of the partition, and the fleet's deciders never see it. */
  static final Outcome OTHER_FLEETS = new Outcome("of another fleet", new Timeout(0L));

  final Mutation mutation;
  final SplittableRandom random;
  final Referee referee = new Referee();
  final List<Object> intents = new ArrayList<>();
  final List<Outcome> outcomes = new ArrayList<>();
  final List<Command> commands = new ArrayList<>();
  final List<Change> changes = new ArrayList<>();
  final List<ModelNode> nodes = new ArrayList<>();
  final Map<String, Integer> counts;

  /** Null where each worker is a process of its own. */
  final ModelProcess process;

  long now = 1;
  boolean faulty = true;

  private final Set<String> absent = new TreeSet<>();
  private final List<ModelWorker> workers = new ArrayList<>();
  private final ModelOrchestrator orchestrator = new ModelOrchestrator(this);

  Simulation(long seed, int size, Mutation mutation, Map<String, Integer> counts) {
    this.mutation = mutation;
    this.random = new SplittableRandom(seed);
    this.counts = counts;
    process = random.nextBoolean() ? new ModelProcess(this) : null;
    IntStream.range(0, size).forEach(i -> nodes.add(new ModelNode("n" + i, random.nextInt(4) > 0)));
    intents.add(new Declare(nodes.stream().map(node -> node.name).toList(), null));
    orchestrator.step(true);
  }

  void run() {
    int size = nodes.size();
    // Promises need some undisturbed sagas in a row before a fault can find them out.
    int calm = (4 + random.nextInt(process == null ? 40 : 120)) * size;
    int steps = (process == null ? 200 : 400) * size;
    startWorkers();
    for (int step = 0; step < steps; step++) {
      if (step % (50 * size) == 0) {
        submit();
      }
      if (process != null && step == 0 && random.nextBoolean()) {
        IntStream.range(0, 12).forEach(i -> submit(SCRIPTS.get(0)));
      }
      if (random.nextInt(calm) == 0) {
        fault(nodes.get(random.nextInt(size)));
      }
      if (random.nextInt(8 * size) == 0) {
        passTime(random.nextInt(900));
      }
      if (process != null && random.nextInt(4) == 0) {
        process.step(random.nextBoolean());
      } else if (workers.isEmpty() || random.nextInt(3) == 0) {
        orchestrator.step(random.nextBoolean());
      } else {
        workers.get(random.nextInt(workers.size())).step(random.nextInt(4));
      }
    }
    faulty = false;
    absent.forEach(node -> alter(node, NodeAction.ADD));
    converge();
    String last = submit();
    converge();
    Referee.require(
        orchestrator.book.saga(last).getPhase() == Phase.COMMITTED,
        "a saga commits once the faults are over");
    referee.requirePromisesKept();
  }

  long append(String node, Object event) {
    outcomes.add(new Outcome(node, event));
    return outcomes.size() - 1L;
  }

  /** The commands as they reach the workers. */
  List<Command> heard() {
    return process == null ? commands : process.handed;
  }

  ModelNode node(String name) {
    return nodes.get(Integer.parseInt(name.substring(1)));
  }

  private void alter(String node, NodeAction action) {
    intents.add(new AlterNode(node, action, false, List.of()));
  }

  private String submit() {
    return submit(SCRIPTS.get(random.nextInt(SCRIPTS.size())));
  }

  private String submit(Planned script) {
    String id = "s" + intents.size();
    Options options =
        new Options(
            CommitMode.AUTO,
            500L,
            random.nextBoolean() ? 500L : 5000L,
            random.nextInt(4) == 0 && faulty ? 2000L : 300_000L,
            0L,
            random.nextInt(8) == 0 ? 1000L : 0L,
            faulty && random.nextInt(8) == 0,
            false);
    intents.add(
        new Planned(
            new Submit(id, script.getSubmit().getSql(), options, true, null, null, 0L, null),
            script.getScriptDigest(),
            script.getPlans()));
    return id;
  }

  private void fault(ModelNode node) {
    ModelWorker worker = node.holder;
    counts.merge("faults", 1, Integer::sum);
    switch (random.nextInt(process == null ? 16 : 22)) {
      case 0, 1 -> { // A crash.
        if (worker != null) {
          worker.dead = true;
          node.fenceOff();
          node.unreachableUntil = now + random.nextInt(3) * random.nextLong(2000);
        }
      }
      case 2, 3 -> { // A freeze, perhaps so long that a standby takes over and makes a zombie.
        if (worker != null) {
          worker.frozenUntil = now + random.nextInt(4000);
          if (random.nextBoolean()) {
            node.fenceOff();
          }
        }
      }
      case 4 -> { // A failover loses the vote, and what was staged.
        node.vote = null;
        node.leftovers.removeIf(saga -> random.nextBoolean());
        if (random.nextBoolean()) {
          node.fenceOff();
        }
      }
      case 5 -> orchestrator.pausedUntil = now + random.nextInt(7000);
      case 6 -> orchestrator.restart();
      case 7 -> orchestrator.suspect(node);
      case 16 -> process.forget();
      case 17 -> outcomes.add(OTHER_FLEETS);
      case 18 ->
          IntStream.range(0, 2)
              .forEach(i -> intents.add(new Cancel("s" + random.nextInt(intents.size()))));
      case 8, 19, 20 -> intents.add(new Cancel("s" + random.nextInt(intents.size())));
      case 12, 21 -> {
        absent.add(node.name);
        alter(node.name, random.nextInt(3) == 0 ? NodeAction.REMOVE : NodeAction.PAUSE);
      }
      case 13, 14 ->
          absent.stream()
              .filter(name -> random.nextBoolean())
              .forEach(name -> alter(name, NodeAction.ADD));
      case 15 -> {
        if (worker != null) {
          worker.dead = true;
        }
        node.restore(random.nextInt(3));
      }
      case 9 -> outcomes.addAll(recent(outcomes));
      default -> {
        if (worker != null) {
          recent(heard()).forEach(worker::receive);
        }
      }
    }
  }

  private <T> List<T> recent(List<T> log) {
    return log.isEmpty()
        ? List.of()
        : List.of(log.get(log.size() - 1 - random.nextInt(Math.min(log.size(), 10))));
  }

  private void passTime(long millis) {
    now += millis;
    orchestrator.punctuate();
    startWorkers();
  }

  private void startWorkers() {
    workers.removeIf(ModelWorker::isGone);
    for (ModelNode node : nodes) {
      if (node.holder == null && now >= node.unreachableUntil) {
        workers.add(new ModelWorker(this, node));
      }
    }
  }

  /** Time passes only when nobody has anything to do. */
  private void converge() {
    for (int second = 0; second < 600; second++) {
      boolean busy = true;
      for (int turn = 0; busy; turn++) {
        Referee.require(turn < 10_000, "the fleet comes to rest");
        busy = false;
        while (orchestrator.step(true) || (process != null && process.step(true))) {
          busy = true;
        }
        for (ModelWorker worker : workers) {
          while (worker.step(0)) {
            busy = true;
          }
        }
      }
      if (isSettled()) {
        return;
      }
      passTime(1000);
    }
    Referee.require(false, "every saga ends, and nothing leaks");
  }

  private boolean isSettled() {
    FleetState fleet = orchestrator.book.fleet();
    return now >= orchestrator.pausedUntil
        && fleet.getRunning() == Book.NONE
        && fleet.getQueued() == 0
        && workers.stream().allMatch(worker -> now >= worker.frozenUntil)
        && fleet.getNodes().stream()
            .allMatch(
                node ->
                    node.getUp()
                        && node.getDebts().isEmpty()
                        && node.getStanding() == Standing.MEMBER)
        && nodes.stream()
            .allMatch(
                node ->
                    node.holder != null
                        && node.vote == null
                        && node.leftovers.isEmpty()
                        && node.ledger.size() == fleet.getVersion());
  }
}
