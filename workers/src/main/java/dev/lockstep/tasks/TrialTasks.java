package dev.lockstep.tasks;

import static java.util.Objects.requireNonNull;

import dev.lockstep.catalog.Catalog;
import dev.lockstep.connection.Db;
import dev.lockstep.input.Texts;
import dev.lockstep.ledger.Ledger;
import dev.lockstep.node.Job;
import dev.lockstep.node.Result;
import dev.lockstep.node.Task;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.plan.Plans;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Inspect;
import dev.lockstep.schemas.Inspected;
import dev.lockstep.schemas.Item;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Rehearsed;
import dev.lockstep.schemas.TakeBack;
import dev.lockstep.schemas.TakenBack;
import dev.lockstep.schemas.Undo;
import dev.lockstep.schemas.Work;
import dev.lockstep.scope.Faults;
import dev.lockstep.script.DryRun;
import dev.lockstep.script.ScriptErrors;
import dev.lockstep.script.Transaction;
import dev.lockstep.session.Sessions;
import dev.lockstep.tenant.Census;
import dev.lockstep.tenant.TenantScope;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What only a canary does: it rehearses the way back, and takes it. */
public final class TrialTasks {
  /** The most tenants of a wave in which the undo script is rehearsed. */
  private static final int UNDO_SAMPLE = 100;

  private static final String NEW_ENUM_VALUE = "55P04";
  private static final String TIMED_OUT = "57014";

  /** A schema without the change, and how to read it again. */
  private record Before(List<Item> items, Db.Attempt<List<Item>> again) {}

  private final NodeTasks node;
  private final Ledger ledger;
  private final Sessions sessions;
  private final Runnable copied;

  TrialTasks(NodeTasks node, Ledger ledger, Sessions sessions, Runnable copied) {
    this.copied = copied;
    this.node = node;
    this.ledger = ledger;
    this.sessions = sessions;
  }

  /** The script and then the undo script, in one transaction that is rolled back. */
  Result<Rehearsed> rehearse(DryRun dryRun, Job job) throws SQLException {
    Inspect inspect = requireNonNull(job.work().getInspect());
    return node.attempt(
        db ->
            job.isByTenant()
                ? rehearseWave(db, dryRun, job, inspect)
                : rehearseNode(db, dryRun, job, inspect),
        dryRun::failed);
  }

  private Result<Rehearsed> rehearseNode(Db db, DryRun dryRun, Job job, Inspect inspect)
      throws SQLException {
    // It has the change from an earlier wave, or from before a restore of the log.
    boolean hasChange = ledger.trial.find(db, job).isPresent();
    if (hasChange && requireNonNull(job.work().getWave()).getNumber() > 1) {
      return new Result.Succeeded<>(dryRun.measure(db));
    }
    Inspected fingerprint = hasChange ? null : Inventories.fingerprint(db, ledger, inspect);
    Census census = Inventories.census(db, ledger, inspect);
    Before before = hasChange ? null : look(() -> Inventories.sample(db, census, inspect));
    db.execute(String.join("; ", sessions.resetInTransaction()));
    Rehearsed rehearsed = dryRun.measure(db);
    rehearsed.setBefore(fingerprint);
    Undo undo = job.work().getUndo();
    return undo == null || !rehearsed.getFaults().isEmpty()
        ? new Result.Succeeded<>(rehearsed)
        : rehearseUndo(db, job, undo, before, rehearsed, null);
  }

  /** The undo script gets a transaction of its own, with some of the wave's tenants. */
  private Result<Rehearsed> rehearseWave(Db db, DryRun dryRun, Job job, Inspect inspect)
      throws SQLException {
    Rehearsed rehearsed = dryRun.measure(db);
    Faults faults = new Faults(rehearsed.getFaults());
    Undo undo = job.work().getUndo();
    if (undo == null || faults.count() > job.options().getLeaveOutFailed()) {
      return new Result.Succeeded<>(rehearsed);
    }
    ScriptRun run = node.begin(job.without(faults));
    TenantScope scope = TenantScope.of(run, db);
    List<Census.Entry> wave = scope.inWave();
    if (wave.isEmpty()) {
      return new Result.Succeeded<>(rehearsed);
    }
    if (!job.options().getDryRun()) {
      ledger.tenants.noteSchemas(db, job.uid(), Inventories.digests(db, wave, inspect));
    }
    Before before = look(() -> Inventories.sample(db, wave.get(0), inspect));
    sessions.renew(db);
    run.watch.limitWaits(job.options().getLockTimeout());
    int size =
        Math.min(
            wave.size(),
            job.isBatched() ? Math.min(UNDO_SAMPLE, job.options().getTenantBatch()) : UNDO_SAMPLE);
    try {
      return rehearseUndo(
          db,
          job,
          undo,
          before,
          rehearsed,
          Transaction.applyTo(run, sessions, db, scope, wave.subList(0, size)));
    } catch (SQLException e) {
      throw db.isClosed() ? e : new ScriptErrors.Explained(ScriptErrors.of(e, run));
    }
  }

  /** It can be run again after any failure. */
  TakenBack on(Task.TakingBack task) throws SQLException, InterruptedException {
    TakeBack order = task.order();
    Job job = task.job();
    if (order.getByTenant()) {
      return new TenantTakeBack(node, ledger, sessions, order).run(job, copied);
    }
    Failure failure = order.getForget() ? forget(order) : undo(order, job);
    Inspect inspect = order.getInspect();
    return new TakenBack(
        order.getSaga(),
        failure == null && !order.getForget()
            ? node.inspect(inspect)
            : Inspected.newBuilder().setCall(inspect.getCall()).setFailure(failure).build(),
        node.cleanup().leftovers().contains(order.getSaga()),
        List.of());
  }

  private static Before look(Db.Attempt<List<Item>> reading) throws SQLException {
    return new Before(reading.make(), reading);
  }

  private Result<Rehearsed> rehearseUndo(
      Db db,
      Job job,
      Undo undo,
      @Nullable Before before,
      Rehearsed rehearsed,
      Transaction.@Nullable Applied batch)
      throws SQLException {
    Work work = Plans.undoing(job.work(), undo);
    work.setStagedOnline(false);
    long own = job.options().getStatementTimeout();
    boolean bounded = own == 0 || own > job.options().getLockBudget();
    // The script's locks are held meanwhile.
    work.setOptions(
        Options.newBuilder(job.options())
            .setStatementTimeout(bounded ? job.options().getLockBudget() : own)
            .build());
    ScriptRun run = node.begin(job.undoneBy(work));
    try {
      Transaction.rehearseUndo(run, sessions, db, batch);
    } catch (SQLException e) {
      if (db.isClosed()) {
        throw e;
      }
      return judge(ScriptErrors.of(e, run), bounded, rehearsed);
    }
    List<String> differences =
        before == null || !undo.getExact()
            ? List.of()
            : Catalog.differences(before.items(), before.again().make());
    if (!differences.isEmpty()) {
      Failure failure =
          node.failure(
              "the undo script does not give the schema as it was: it differs in "
                  + Texts.names(differences));
      failure.setHint(
          "A cancel would leave the canary "
              + (job.isByTenant() ? "left out" : "diverged")
              + ". Mend the undo script, or accept that with the comment \"-- lockstep: inexact\" in it.");
      rehearsed.setFailure(failure);
    }
    return new Result.Succeeded<>(rehearsed);
  }

  /** Some things cannot be done in the script's own transaction, and can after its commit. */
  private static Result<Rehearsed> judge(Failure failure, boolean bounded, Rehearsed rehearsed) {
    String place = failure.getLine() == null ? "it" : "its line " + failure.getLine();
    if (failure.getCause() == Cause.UNSTAGED) {
      rehearsed.setUndoUnproven(place + " stages on a big table, which a rehearsal cannot do");
    } else if (NEW_ENUM_VALUE.equals(failure.getSqlstate())) {
      rehearsed.setUndoUnproven(place + " uses an enum value that has not been committed");
    } else if (bounded
        && failure.getCause() == Cause.SCRIPT
        && TIMED_OUT.equals(failure.getSqlstate())) {
      rehearsed.setUndoUnproven(place + " runs for longer than --lock-budget");
    } else if (failure.getCause() == Cause.SCRIPT) {
      rehearsed.setFailure(aboutUndo(failure));
    } else {
      return new Result.Failed<>(aboutUndo(failure));
    }
    return new Result.Succeeded<>(rehearsed);
  }

  /** The field for a line is always about the saga's own script. */
  private static Failure aboutUndo(Failure failure) {
    return Failure.newBuilder(failure)
        .setLine(null)
        .setMessage(
            "the undo script"
                + (failure.getLine() == null ? "" : ", line " + failure.getLine())
                + ": "
                + failure.getMessage())
        .build();
  }

  private @Nullable Failure undo(TakeBack order, @Nullable Job job)
      throws SQLException, InterruptedException {
    // The undo script's temporary names are those of the script.
    Failure failure = passing(node.cleanup().dropLeftovers(order.getSaga()));
    if (failure != null || !node.hasTrial(order)) {
      return failure;
    }
    if (job == null) {
      return node.failure("there is no undo script");
    }
    failure = node.applyAlonePatiently(job);
    if (failure != null) {
      var unused = node.cleanup().dropLeftovers(job.saga());
      return failure;
    }
    return passing(node.cleanup().on(new Task.Sweeping(job)).getFailure());
  }

  /** Cleanup that fails says nothing against the undo script, and is tried again. */
  static @Nullable Failure passing(@Nullable Failure failure) {
    return failure == null ? null : Failure.newBuilder(failure).setCause(Cause.TRANSIENT).build();
  }

  private @Nullable Failure forget(TakeBack order) throws SQLException {
    return node.failureOf(
        db -> db.execute("SET synchronous_commit = on; " + ledger.trial.deleting(order.getUid())),
        node::diagnose);
  }
}
