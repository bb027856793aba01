package dev.lockstep.simulation;

import static java.util.Objects.requireNonNull;

import dev.lockstep.fleet.DueRecords;
import dev.lockstep.schemas.AlterNode;
import dev.lockstep.schemas.Approve;
import dev.lockstep.schemas.ApproveIf;
import dev.lockstep.schemas.Change;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Declare;
import dev.lockstep.schemas.Migrating;
import dev.lockstep.schemas.Migration;
import dev.lockstep.schemas.NodeAction;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Scope;
import dev.lockstep.schemas.Submit;
import dev.lockstep.schemas.Timeout;
import dev.lockstep.state.FleetView;
import dev.lockstep.submission.Submissions;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * The logs, the databases and the clock, around the real deciders. A {@link Simulation} drives it
 * at random, and a {@link Scenario} by a text.
 */
final class World {
  /** It takes up an offset of the partition, and the fleet's deciders never see it. */
  static final Outcome OTHER_FLEETS = DueRecords.own("of another fleet", new Timeout(0L));

  static final String LOST_SCRIPT = "no ledger has the next version's script";

  /** The lengths of the logs, and the saga's state. */
  record Backup(
      int intents, int outcomes, int commands, int changes, ModelOrchestrator.Copy state) {
    static final Backup EMPTY = new Backup(0, 0, 0, 0, ModelOrchestrator.Copy.EMPTY);
  }

  final Mutation mutation;
  final SplittableRandom random;
  final Referee referee = new Referee();
  final List<Object> intents = new ArrayList<>();
  final List<Outcome> outcomes = new ArrayList<>();
  final List<Command> commands = new ArrayList<>();
  final List<Change> changes = new ArrayList<>();
  final List<ModelDatabase> databases = new ArrayList<>();
  final List<ModelWorker> workers = new ArrayList<>();
  final Set<String> approved = new HashSet<>();
  final ModelOrchestrator orchestrator = new ModelOrchestrator(this);

  /** Whether workers read {@code outcomes}, which costs the square of the nodes. */
  final boolean workersFollow;

  String fleetId = "first";

  /** Who sends the intents. */
  String user = "";

  long now = 1;

  /** Whether tasks fail by chance. */
  boolean faulty;

  boolean logWasRestored;

  /** The nodes that the operator has paused, so that others could be adopted. */
  final Set<String> setAside = new HashSet<>();

  /** Gets a line for whatever happens, if it is not null. */
  Consumer<String> listener;

  private final Map<String, ModelDatabase> byName = new HashMap<>();
  private final Map<String, Integer> counts;

  World(
      SplittableRandom random,
      boolean workersFollow,
      Mutation mutation,
      Map<String, Integer> counts) {
    this.random = random;
    this.mutation = mutation;
    this.counts = counts;
    this.workersFollow = workersFollow;
  }

  ModelDatabase add(ModelDatabase db) {
    databases.add(db);
    byName.put(db.name, db);
    return db;
  }

  /** A node's own database has the node's name. */
  ModelDatabase database(String name) {
    return requireNonNull(byName.get(name), name);
  }

  FleetView fleet() {
    return orchestrator.fleet;
  }

  void declare() {
    intents.add(
        new Declare(databases.stream().map(db -> db.node).distinct().toList(), null, null, null));
    orchestrator.step(true);
  }

  void alter(String node, NodeAction action, boolean adopt, boolean asIs) {
    intents.add(new AlterNode(node, action, adopt, List.of(), asIs));
  }

  void approve(String id) {
    approved.add(id);
    intents.add(new Approve(id));
  }

  void approveIf(String id, String state) {
    approved.add(id);
    intents.add(new ApproveIf(id, state));
  }

  /** Submits the files as a chain, as {@code migrate} would if it knew of none that is applied. */
  void migrate(List<String> files, Function<String, Planned> scripts, Options options) {
    Migration before = null;
    for (String file : files) {
      Planned script = scripts.apply(file);
      Submit submit =
          Submit.newBuilder()
              .setId(file)
              .setSql(script.getSubmit().getSql())
              .setOptions(placed(options, script))
              .setSteps(true)
              .setMigrating(new Migrating(migration(file), before, false, false, List.of()))
              .build();
      intents.add(new Planned(submit, script.getScriptDigest(), script.getPlans(), null));
      before = migration(file);
    }
  }

  /** Newest first, as {@code undo} sends them. */
  void undo(List<String> files, String down, Options options) {
    for (String file : files) {
      intents.add(
          Submissions.plan(
              Submit.newBuilder()
                  .setId("undo " + file)
                  .setSql(down)
                  .setOptions(options)
                  .setSteps(true)
                  .setMigrating(new Migrating(migration(file), null, false, true, List.of()))
                  .build()));
    }
  }

  /** Beside tenants, what is about the instance has to be shared. */
  Options placed(Options options, Planned script) {
    return Options.newBuilder(options)
        .setShared(
            fleet().tenancy() != null && script.getPlans().get(0).getScope() != Scope.DATABASE)
        .build();
  }

  static Migration migration(String file) {
    return new Migration(file, file, file, "checksum");
  }

  long append(Outcome outcome) {
    outcomes.add(outcome);
    return outcomes.size() - 1L;
  }

  void count(String what) {
    counts.merge(what, 1, Integer::sum);
  }

  void tell(Supplier<String> line) {
    if (listener != null) {
      Optional.ofNullable(line.get()).ifPresent(listener);
    }
  }

  void passTime(long millis) {
    now += millis;
    orchestrator.punctuate();
    startWorkers();
  }

  void startWorkers() {
    workers.removeIf(ModelWorker::isGone);
    for (ModelDatabase db : databases) {
      if (db.holder == null && db.hasWorker && now >= db.unreachableUntil) {
        workers.add(new ModelWorker(this, db));
      }
    }
  }

  /** Lets everyone act until nobody can, while the clock stands still. */
  void settle() {
    Set<Outcome> appended = new HashSet<>();
    boolean busy = true;
    for (int turn = 0; busy; turn++) {
      Referee.require(turn < 10_000, "the fleet comes to rest");
      busy = false;
      while (orchestrator.step(true)) {
        busy = true;
      }
      for (ModelWorker worker : workers) {
        while (worker.step(0)) {
          busy = true;
        }
      }
      busy = busy || outcomes.addAll(orchestrator.due().stream().filter(appended::add).toList());
    }
  }

  Backup backUp() {
    return new Backup(
        intents.size(), outcomes.size(), commands.size(), changes.size(), orchestrator.copy());
  }

  /** Every process is killed, and starts again on an older log. */
  void restore(Backup backup) {
    databases.forEach(ModelDatabase::killWorker);
    workers.clear();
    intents.subList(backup.intents(), intents.size()).clear();
    outcomes.subList(backup.outcomes(), outcomes.size()).clear();
    commands.subList(backup.commands(), commands.size()).clear();
    changes.subList(backup.changes(), changes.size()).clear();
    orchestrator.startFrom(backup.state());

    referee.loseLog();
    logWasRestored = true;
    now++;
    count("logs restored");
  }

  /** The same on an empty log, which gives the fleet another id. */
  void loseLog() {
    restore(Backup.EMPTY);
    fleetId += "'";
    declare();
  }
}
