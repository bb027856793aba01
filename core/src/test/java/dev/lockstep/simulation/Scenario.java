package dev.lockstep.simulation;

import dev.lockstep.input.Durations;
import dev.lockstep.input.Texts;
import dev.lockstep.saga.Turns;
import dev.lockstep.schemas.AlterTenant;
import dev.lockstep.schemas.ApproveWave;
import dev.lockstep.schemas.Cancel;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Declare;
import dev.lockstep.schemas.Discovered;
import dev.lockstep.schemas.Mark;
import dev.lockstep.schemas.MigrationStatus;
import dev.lockstep.schemas.NodeAction;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Restored;
import dev.lockstep.schemas.SteerBackfill;
import dev.lockstep.schemas.Submit;
import dev.lockstep.schemas.TenantAction;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.SagaView;
import dev.lockstep.submission.Submissions;
import dev.lockstep.submission.SubmitOptions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.StringJoiner;

/**
 * Plays a text against the real deciders. A block is one or more commands, then {@code ----}, then
 * what happens until nobody can act, then an empty line. The clock moves only on {@code pass}.
 *
 * <ul>
 *   <li>{@code nodes a b/leased}, {@code database c}: Begin a fleet; make a database for {@code
 *       node add}
 *   <li>{@code submit ID [FLAG]…[: SQL]}, {@code approve ID}, {@code approve-if ID STATE}, {@code
 *       cancel ID}: The flags are {@code --urgent}, {@code --online}, {@code --hold}, {@code
 *       --canary=NODES}, {@code --canary-tenants=NAMES}, {@code --leave-out-failed=N}, {@code
 *       --tenant-batch=N}, {@code --dry-run}, {@code --undo}, {@code --require-all}, {@code
 *       --after=ID}, {@code --in=D}, {@code --retry-for=D} and {@code --lock-budget=D}
 *   <li>{@code approve-to ID TARGET…}, {@code discover NODE…}: The next wave; a result of the query
 *       for the nodes
 *   <li>{@code backfill pause ID}, {@code backfill resume ID}: As the commands. In a script, {@code
 *       ~} stands for a line break.
 *   <li>{@code migrate FILE… [--urgent]}, {@code baseline FILE…}, {@code undo FILE…}: A file whose
 *       name ends in {@code steps} has three
 *   <li>{@code node ACTION NAME [--adopt] [--as-is]}: As the command
 *   <li>{@code pass D}: Moves the clock, so that silent workers are noticed
 *   <li>{@code show}, {@code show-queue}: Print what each database has run; print whom each saga
 *       waits for
 *   <li>{@code orchestrator stalls}, {@code orchestrator goes-on}, {@code orchestrator-reads}: The
 *       last lets a stalled one read the log once
 *   <li>{@code another-fleet-reports}: Takes up an offset of {@code outcomes}
 *   <li>{@code back-up-log}, {@code restore-log}, {@code restore-backup}, {@code lose-log}: The
 *       last three also kill every process. {@code restore-backup} is as {@code lockstep restore},
 *       and {@code restore-log} as a copied folder.
 *   <li>{@code tenants PATTERN}, {@code DB has-tenants NAME…}, {@code DB breaks NAME…}, {@code
 *       show-tenants}: Give the fleet tenants; make scripts fail in some; print what each has run
 *   <li>{@code second-approver}, {@code as USER}: Turn that rule on; send what follows as that
 *       user, or as {@code nobody}
 *   <li>{@code DB stalls TASK}, {@code DB goes-on}, {@code DB fails TASK CAUSE}, {@code DB
 *       is-mended}: A task is a record of {@code Task}, such as {@code Vote} or {@code End}. {@code
 *       stalls Staging ID} is for one saga.
 *   <li>{@code DB undoes-badly}, {@code is-levelled-by-hand}, {@code is-restored-into-its-trial},
 *       {@code is-restored-before-its-trial}: What can happen to a canary
 *   <li>{@code DB has-one-table}: Background work stands in the way of urgent work
 *   <li>{@code DB restarts}, {@code runs-postgres MAJOR}, {@code restarts-worker}, {@code
 *       loses-worker}, {@code gets-worker}
 *   <li>{@code DB is-copied-to NAME}, {@code has-empty-twin NAME}, {@code loads-dump-of DB}, {@code
 *       runs-by-hand ID}: The first two start a second worker for the node
 * </ul>
 */
final class Scenario {
  private static final String RULE = "----";

  private final World world;
  private final List<String> told = new ArrayList<>();
  private World.Backup backup;

  Scenario(Mutation mutation) {
    world = new World(new SplittableRandom(0), true, mutation, new HashMap<>());
    world.listener = told::add;
  }

  /** Returns the text with what really happens in the place of what it expects. */
  String play(String text) {
    StringJoiner played = new StringJoiner("\n\n", "", "\n");
    for (String block : text.strip().split("\\R{2,}", -1)) {
      List<String> lines =
          new ArrayList<>(block.lines().takeWhile(line -> !line.equals(RULE)).toList());
      told.clear();
      lines.stream().filter(line -> !line.startsWith("#")).forEach(this::obey);
      if (block.lines().anyMatch(RULE::equals)) {
        lines.add(RULE);
        lines.addAll(told);
      }
      played.add(String.join("\n", lines));
    }
    return played.toString();
  }

  private void obey(String line) {
    String[] parts = line.split(": ", 2);
    List<String> words = List.of(parts[0].split(" ", -1));
    List<String> rest = words.subList(1, words.size());
    switch (words.get(0)) {
      case "nodes" -> {
        rest.forEach(this::addDatabase);
        world.declare();
      }
      case "submit" ->
          world.intents.add(
              Submissions.plan(
                  submit(rest, parts.length > 1 ? parts[1].replace('~', '\n') : "SELECT 1")));
      case "migrate" ->
          world.migrate(
              rest.stream().filter(word -> !word.startsWith("--")).toList(),
              file ->
                  Submissions.plan(
                      submit(
                          List.of(file),
                          file.endsWith("steps")
                              ? "SELECT 1; COMMIT; SELECT 2; COMMIT; SELECT 3"
                              : "SELECT 1")),
              SubmitOptions.defaults().setUrgent(rest.contains("--urgent")).build());
      case "baseline" ->
          world.intents.add(
              new Mark(rest.stream().map(World::migration).toList(), MigrationStatus.BASELINE));
      case "undo" ->
          world.undo(
              rest, parts.length > 1 ? parts[1] : "SELECT 1", SubmitOptions.defaults().build());
      case "approve" -> world.approve(rest.get(0));
      case "approve-to" ->
          world.intents.add(new ApproveWave(rest.get(0), rest.subList(1, rest.size())));
      case "discover" -> world.intents.add(new Discovered(rest, ""));
      case "approve-if" -> world.approveIf(rest.get(0), rest.get(1));
      case "backfill" ->
          world.intents.add(new SteerBackfill(rest.get(1), rest.get(0).equals("pause")));
      case "cancel" -> world.intents.add(new Cancel(rest.get(0)));
      case "node" ->
          world.alter(
              rest.get(1),
              NodeAction.valueOf(upper(rest.get(0))),
              rest.contains("--adopt"),
              rest.contains("--as-is"));
      case "database" -> addDatabase(rest.get(0));
      case "back-up-log" -> backup = world.backUp();
      case "restore-log" -> world.restore(backup);
      case "restore-backup" -> {
        world.restore(backup);
        world.intents.add(new Restored());
      }
      case "tenants" -> world.intents.add(new Declare(List.of(), null, rest.get(0), null));
      case "second-approver" -> world.intents.add(new Declare(List.of(), null, null, true));
      case "as" -> world.user = rest.get(0).equals("nobody") ? "" : rest.get(0);
      case "lose-log" -> world.loseLog();
      case "pass" -> pass(Durations.parse(rest.get(0)));
      case "show" -> show();
      case "show-tenants" ->
          world.databases.forEach(db -> told.add(db.name + " has " + db.tenants));
      case "show-queue" -> showQueue();
      case "orchestrator" ->
          world.orchestrator.pausedUntil = rest.get(0).equals("stalls") ? Long.MAX_VALUE : 0;
      case "orchestrator-reads" -> readOnce();
      case "another-fleet-reports" -> world.outcomes.add(World.OTHER_FLEETS);
      default -> onDatabase(world.database(words.get(0)), rest);
    }
    world.startWorkers();
    world.settle();
  }

  private void onDatabase(ModelDatabase db, List<String> words) {
    switch (words.get(0)) {
      case "is-copied-to" -> world.add(db.copy(words.get(1)));
      case "has-empty-twin" -> world.add(new ModelDatabase(db.node, words.get(1), true));
      case "loads-dump-of" -> db.load(world.database(words.get(1)));
      case "runs-by-hand" -> db.scripts.add(words.get(1));
      case "stalls" -> db.stalled = words.subList(1, words.size());
      case "goes-on" -> db.stalled = List.of();
      case "runs-postgres" -> {
        db.postgres = words.get(1);
        db.killWorker();
      }
      case "undoes-badly" -> db.trial.undoesBadly = true;
      case "is-levelled-by-hand" -> db.trial.script = null;
      case "is-restored-into-its-trial" -> db.restoreIntoTrial();
      case "is-restored-before-its-trial" -> {
        db.restore(0);
        db.trial.clear();
      }
      case "has-tenants" ->
          words.stream()
              .skip(1)
              .forEach(
                  name ->
                      db.tenants.change(
                          new AlterTenant(db.node, name, TenantAction.ADD, false, null, false)));
      case "breaks" -> db.tenants.broken.addAll(words.subList(1, words.size()));
      case "has-one-table" -> db.oneTable = true;
      case "fails" -> db.failing.put(words.get(1), Cause.valueOf(upper(words.get(2))));
      case "is-mended" -> {
        db.failing.clear();
        db.tenants.broken.clear();
      }
      case "restarts" -> db.restart();
      case "restarts-worker" -> db.killWorker();
      case "loses-worker" -> {
        db.killWorker();
        db.hasWorker = false;
      }
      case "gets-worker" -> db.hasWorker = true;
      default -> throw new IllegalArgumentException("unknown command: " + words);
    }
  }

  private void addDatabase(String word) {
    String name = word.replace("/leased", "");
    world.add(new ModelDatabase(name, name, name.equals(word)));
  }

  private Submit submit(List<String> words, String sql) {
    Submit submit =
        Submit.newBuilder()
            .setId(words.get(0))
            .setSql(sql)
            .setOptions(SubmitOptions.defaults().build())
            .setSteps(true)
            .build();
    Options options = submit.getOptions();
    for (String flag : words.subList(1, words.size())) {
      String[] pair = flag.split("=", 2);
      switch (pair[0]) {
        case "--hold" -> options.setHold(true);
        case "--canary" -> options.setCanary(List.of(pair[1].split(",", -1)));
        case "--canary-tenants" -> options.setCanaryTenants(List.of(pair[1].split(",", -1)));
        case "--leave-out-failed" -> options.setLeaveOutFailed(Integer.parseInt(pair[1]));
        case "--tenant-batch" -> options.setTenantBatch(Integer.parseInt(pair[1]));
        case "--dry-run" -> options.setDryRun(true);
        case "--undo" -> submit.setUndo("SELECT 2");
        case "--urgent" -> options.setUrgent(true);
        case "--online" -> options.setOnline(true);
        case "--after" -> submit.setAfter(pair[1]);
        case "--require-all" -> options.setRequireAll(true);
        case "--retry-for" -> options.setRetryFor(Durations.parse(pair[1]).toMillis());
        case "--lock-budget" -> options.setLockBudget(Durations.parse(pair[1]).toMillis());
        case "--in" -> submit.setAt(world.now + Durations.parse(pair[1]).toMillis());
        default -> throw new IllegalArgumentException("unknown flag: " + flag);
      }
    }
    return submit;
  }

  private void pass(Duration time) {
    for (long second = 0; second < time.toSeconds(); second++) {
      world.passTime(1000);
      world.settle();
    }
  }

  /**
   * A stalled orchestrator reads what is in the log, appends nothing of its own, and stalls again.
   */
  private void readOnce() {
    world.orchestrator.pausedUntil = 0;
    world.orchestrator.readAll();
    world.orchestrator.pausedUntil = Long.MAX_VALUE;
  }

  private void showQueue() {
    FleetView fleet = world.fleet();
    List<SagaView> sagas = new ArrayList<>(fleet.activeSagas());
    sagas.addAll(fleet.urgentQueue());
    for (var next = fleet.firstQueued(); next.isPresent(); next = fleet.queuedAfter(next.get())) {
      sagas.add(next.get());
    }
    for (SagaView saga : sagas) {
      told.add(
          saga.id()
              + " is "
              + Texts.word(saga.phase())
              + Turns.waitingFor(fleet, saga).map(other -> ", waiting for " + other.id()).orElse("")
              + (fleet.queuedRounds().contains(saga.number()) ? ", and its round is queued" : ""));
    }
  }

  private void show() {
    told.add("the fleet is at version " + world.fleet().version());
    for (ModelDatabase db : world.databases) {
      told.add(
          db.name
              + " has run "
              + db.scripts
              + (db.trial.script == null ? "" : ", and has " + db.trial.script + " beyond that")
              + (db.vote == null ? "" : ", and holds a vote")
              + (db.leftovers.isEmpty() ? "" : ", and has staged objects"));
    }
  }

  private static String upper(String word) {
    return word.toUpperCase(Locale.ROOT);
  }
}
