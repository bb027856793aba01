package dev.lockstep.simulation;

import dev.lockstep.node.Job;
import dev.lockstep.node.Task;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Label;
import dev.lockstep.schemas.LedgerRow;
import dev.lockstep.schemas.RecordedMigration;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Site;
import dev.lockstep.schemas.Work;
import dev.lockstep.scope.Waves;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * A database: what has run in it, its ledger, the one vote that it can hold, and who has its fence.
 */
final class ModelDatabase {
  private static final String UNDO = "undo ";

  /** {@code tenants} are those that its transaction has run in. */
  record Vote(String fleetId, Round round, Job job, List<String> tenants) {}

  /** The node that its worker is started for. */
  final String node;

  /** Also its address. A second database of one node has another. */
  final String name;

  final boolean twoPhase;

  /** The scripts that have run, in order, whatever the ledger says. */
  final List<String> scripts = new ArrayList<>();

  final ModelTrial trial = new ModelTrial();
  final ModelTenants tenants = new ModelTenants();
  final List<LedgerRow> ledger = new ArrayList<>();
  final TreeMap<String, RecordedMigration> recorded = new TreeMap<>();
  final Set<Long> leftovers = new TreeSet<>();

  /** By the name of a task: how it fails here. */
  final Map<String, Cause> failing = new HashMap<>();

  /** By a saga's uid: the version whose schema its staged objects are right for. */
  final Map<String, Long> builtAt = new HashMap<>();

  /**
   * The name of a task that does not get done here, and the id of the one saga for which it does
   * not, if only one.
   */
  List<String> stalled = List.of();

  /** Every script is about the same table, so background work stands in the way of urgent work. */
  boolean oneTable;

  String ledgerFleet = "";

  /** As it was when its last trial began. */
  ModelDatabase trialBackup;

  /** What a run without a server keeps with each commit. */
  Job lastJob;

  Vote vote;
  ModelWorker holder;
  boolean hasWorker = true;
  long unreachableUntil;
  String postgres = "18";
  boolean everRestored;

  /** Nothing may be written to it. */
  boolean forbidden;

  /** Each loaded dump makes newer tables. */
  long newestTable;

  boolean awaitsAdoption;
  int workersStarted;
  private int restarts;

  ModelDatabase(String node, String name, boolean twoPhase) {
    this.node = node;
    this.name = name;
    this.twoPhase = twoPhase;
  }

  /** What tells one script from another, also across attempts at a migration. */
  static String scriptOf(Work work) {
    Label label = work.getLabel();
    return label.getMigration() == null
        ? work.getId()
        : label.getUndo()
            ? UNDO + label.getMigration().getKey()
            : label.getMigration().getKey() + (label.getSteps() == 1 ? "" : "~" + label.getStep());
  }

  /** The scripts that have run and have not been undone. */
  List<String> standing() {
    List<String> standing = new ArrayList<>();
    for (String script : scripts) {
      if (script.startsWith(UNDO)) {
        standing.removeIf(
            each -> each.replaceFirst("~.*", "").equals(script.substring(UNDO.length())));
      } else {
        standing.add(script);
      }
    }
    return standing;
  }

  String digest() {
    return scripts + (trial.script == null ? "" : " and " + trial.script);
  }

  long version() {
    return ledger.isEmpty() ? 0 : ledger.get(ledger.size() - 1).getVersion();
  }

  Site site() {
    return new Site(name, "app", name, 1L, name + "/" + restarts);
  }

  /** As pg_dump would make it, ledger included. */
  ModelDatabase copy(String address) {
    ModelDatabase copy = new ModelDatabase(node, address, twoPhase);
    copy.scripts.addAll(scripts);
    copy.ledger.addAll(ledger);
    copy.trial.copyFrom(trial);
    copy.tenants.copyFrom(tenants);
    copy.recorded.putAll(recorded);
    copy.ledgerFleet = ledgerFleet;
    return copy;
  }

  /** Without its ledger. */
  void load(ModelDatabase dumped) {
    scripts.clear();
    scripts.addAll(dumped.scripts);
    trial.script = null;
    newestTable++;
    awaitsAdoption = true;
  }

  /** The holder's connections end, and with them a leased vote. */
  void fenceOff() {
    holder = null;
    vote = twoPhase ? vote : null;
  }

  /** As kill -9 of the worker's process. */
  void killWorker() {
    if (holder != null) {
      holder.dead = true;
    }
    fenceOff();
  }

  void restart() {
    killWorker();
    restarts++;
  }

  /** From a backup that is some versions old. */
  void restore(int lost) {
    restart();
    vote = null;
    everRestored = true;
    if (lost > 0) {
      trial.clear();
    }
    for (int i = 0;
        i < lost && !ledger.isEmpty() && !ledger.get(ledger.size() - 1).getSaga().isEmpty();
        i++) {
      ledger.remove(ledger.size() - 1);
      scripts.remove(scripts.size() - 1);
    }
    if (lost > 0) {
      tenants.goBackTo(version());
    }
  }

  void restoreIntoTrial() {
    restore(0);
    scripts.clear();
    scripts.addAll(trialBackup.scripts);
    ledger.clear();
    ledger.addAll(trialBackup.ledger);
    trial.copyFrom(trialBackup.trial);
    tenants.copyFrom(trialBackup.tenants);
  }

  void apply(String fleetId, Job job, List<String> inTenants, Referee referee) {
    String script = scriptOf(job.work());
    boolean tried = trial.has(job.uid());
    Referee.require(
        !standing().contains(script) && (tried || !script.equals(trial.script)),
        "no script runs twice");
    Referee.require(
        !script.startsWith(UNDO)
            || standing().stream()
                .anyMatch(each -> script.equals(UNDO + each.replaceFirst("~.*", ""))),
        "what is not applied is never undone");
    Referee.require(tried || trial.row == null, "a node with a trial's change never gets another");
    Referee.require(version() == job.version() - 1, "each change is applied in turn");
    Referee.require(
        everRestored || builtAt.getOrDefault(job.uid(), version()) == version(),
        "what was staged for an older schema is never committed");
    if (job.row() == Job.Row.TRIAL) {
      Referee.require(
          Waves.reaches(job.work().getWave(), node),
          "a trial is never on a node that is no canary");
      tenants.commit(job, node, inTenants);
      if (!tried) {
        trial.begin(job);
        trialBackup = copy(name);
      }
      return;
    }
    if (tried) {
      trial.clear();
    }
    referee.applied(job.version(), job.uid());
    referee.works.put(job.uid(), job.work());
    lastJob = job;
    tenants.commit(job, node, inTenants);
    scripts.add(script);
    ledger.add(
        new LedgerRow(
            job.version(),
            job.work().getId(),
            1L,
            job.work().getLabel(),
            !script.matches("secret|s\\d*[37]"),
            null));
    ledgerFleet = fleetId;
  }

  /** What is there already is kept, and checked against the versions that the order names. */
  void stage(Job job) {
    if (trial.has(job.uid()) && !job.isByTenant()) {
      return;
    }
    long passedAt = job.overlap().getPassedAt();
    Long built = builtAt.get(job.uid());
    if (leftovers.add(job.saga()) || built == null || (passedAt > 0 && passedAt <= built + 1)) {
      builtAt.put(job.uid(), version());
    }
  }

  boolean stalls(Task<?> task) {
    return !stalled.isEmpty()
        && stalled.get(0).equals(task.getClass().getSimpleName())
        && (stalled.size() == 1
            || (task instanceof Task.Staging build
                && build.job().work().getId().equals(stalled.get(1))));
  }
}
