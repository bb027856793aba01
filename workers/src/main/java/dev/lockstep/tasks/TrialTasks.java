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
import dev.lockstep.script.DryRun;
import dev.lockstep.script.ScriptErrors;
import dev.lockstep.script.Transaction;
import dev.lockstep.session.Sessions;
import dev.lockstep.tenant.Census;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What only a canary does: it rehearses the way back, and takes it. */
public final class TrialTasks {
  private static final String NEW_ENUM_VALUE = "55P04";
  private static final String TIMED_OUT = "57014";

  /** The node's schema without the change. */
  private record Before(Inspected fingerprint, @Nullable Census census, List<Item> sample) {}

  private final NodeTasks node;
  private final Ledger ledger;
  private final Sessions sessions;

  TrialTasks(NodeTasks node, Ledger ledger, Sessions sessions) {
    this.node = node;
    this.ledger = ledger;
    this.sessions = sessions;
  }

  /** The script and then the undo script, in one transaction that is rolled back. */
  Result<Rehearsed> rehearse(DryRun dryRun, Job job) throws SQLException {
    Inspect inspect = requireNonNull(job.work().getInspect());
    return node.attempt(
        db -> {
          // After a restore of the log the node may have the change already.
          Before before = ledger.trial.find(db, job).isPresent() ? null : look(db, inspect);
          db.execute(String.join("; ", sessions.resetInTransaction()));
          Rehearsed rehearsed = dryRun.measure(db);
          rehearsed.setBefore(before == null ? null : before.fingerprint());
          Undo undo = job.work().getUndo();
          return undo == null
              ? new Result.Succeeded<>(rehearsed)
              : rehearseUndo(db, job, undo, before, rehearsed);
        },
        dryRun::failed);
  }

  /** It can be run again after any failure. */
  TakenBack on(Task.TakingBack task) throws SQLException, InterruptedException {
    TakeBack order = task.order();
    Job job = task.job();
    Failure failure = order.getForget() ? forget(order) : undo(order, job);
    Inspect inspect = order.getInspect();
    return new TakenBack(
        order.getSaga(),
        failure == null && !order.getForget()
            ? node.inspect(inspect)
            : Inspected.newBuilder().setCall(inspect.getCall()).setFailure(failure).build(),
        node.cleanup().leftovers().contains(order.getSaga()));
  }

  private Before look(Db db, Inspect inspect) throws SQLException {
    Census census = Inventories.census(db, ledger, inspect);
    return new Before(
        Inventories.fingerprint(db, ledger, inspect),
        census,
        Inventories.sample(db, census, inspect));
  }

  private Result<Rehearsed> rehearseUndo(
      Db db, Job job, Undo undo, @Nullable Before before, Rehearsed rehearsed) throws SQLException {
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
      Transaction.rehearseUndo(run, sessions, db);
    } catch (SQLException e) {
      if (db.isClosed()) {
        throw e;
      }
      return judge(ScriptErrors.of(e, run), bounded, rehearsed);
    }
    List<String> differences =
        before == null || !undo.getExact()
            ? List.of()
            : Catalog.differences(
                before.sample(),
                Inventories.sample(db, before.census(), requireNonNull(job.work().getInspect())));
    if (!differences.isEmpty()) {
      Failure failure =
          node.failure(
              "the undo script does not give the schema as it was: it differs in "
                  + Texts.names(differences));
      failure.setHint(
          "A cancel would leave the canary diverged. Mend the undo script, or accept that with the comment \"-- lockstep: inexact\" in it.");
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
  private static @Nullable Failure passing(@Nullable Failure failure) {
    return failure == null ? null : Failure.newBuilder(failure).setCause(Cause.TRANSIENT).build();
  }

  private @Nullable Failure forget(TakeBack order) throws SQLException {
    return node.<Optional<Failure>>attempt(
            db -> {
              db.execute("SET synchronous_commit = on; " + ledger.trial.deleting(order.getUid()));
              return Optional.empty();
            },
            error -> Optional.of(node.diagnose(error)))
        .orElse(null);
  }
}
