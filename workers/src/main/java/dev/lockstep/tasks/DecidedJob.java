package dev.lockstep.tasks;

import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.Db;
import dev.lockstep.ledger.Ledger;
import dev.lockstep.ledger.TenantLedger;
import dev.lockstep.node.Job;
import dev.lockstep.node.Result;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.plan.Plans;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Exclusion;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Fault;
import dev.lockstep.schemas.Staged;
import dev.lockstep.scope.Faults;
import dev.lockstep.script.BatchCommits;
import dev.lockstep.script.ScriptErrors;
import dev.lockstep.script.Transaction;
import dev.lockstep.script.Voting;
import dev.lockstep.session.Attempts;
import dev.lockstep.session.Sessions;
import dev.lockstep.tenant.Census;
import dev.lockstep.tenant.TenantScope;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Gives a node what the fleet has decided, with no vote: the job's own transaction, and then its
 * batches.
 */
final class DecidedJob {
  private final NodeTasks node;
  private final Job job;
  private final Ledger ledger;
  private final Sessions sessions;
  private final Voting voting;
  private final Runnable copied;

  /** The tenants that it has gone past. */
  private final Faults faults = new Faults();

  DecidedJob(
      NodeTasks node, Job job, Ledger ledger, Sessions sessions, Voting voting, Runnable copied) {
    this.node = node;
    this.job = job;
    this.ledger = ledger;
    this.sessions = sessions;
    this.voting = voting;
    this.copied = copied;
  }

  /** For a node that is known to lack it. */
  @Nullable Failure apply() throws SQLException {
    Failure failure = commit(false);
    return failure != null || !job.isBatched() ? failure : commitBatches(true);
  }

  /** For a node that may have all of it, or a part. */
  Result<Committed> ensure() throws SQLException {
    Committed.Builder committed = Committed.newBuilder().setSaga(job.saga());
    ScriptRun run = node.begin(job, true);
    AtomicBoolean lacking = new AtomicBoolean();
    Failure failure =
        failureOf(
            run,
            db -> {
              Optional<Boolean> tried = ledger.trial.find(db, job);
              Optional<Boolean> own =
                  job.row() == Job.Row.TRIAL ? tried : ledger.find(db, job.version());
              // The row of a trial is that of its first wave.
              lacking.set(
                  own.isEmpty()
                      || (job.row() == Job.Row.TRIAL
                          && job.isByTenant()
                          && !job.isBatched()
                          && !TenantScope.of(run, db).due().isEmpty()));
              committed.setRerun(
                  lacking.get() ? tried.isEmpty() || job.isByTenant() : own.orElseThrow());
            });
    failure = failure == null && lacking.get() ? commit(true) : failure;
    failure = failure == null && job.isBatched() ? commitBatches(false) : failure;
    if (failure == null && (job.isBatched() || job.isByTenant() || faults.count() > 0)) {
      failure =
          failureOf(
              run,
              db ->
                  committed.setTenants(
                      Census.take(db, ledger, requireNonNull(job.work().getTenancy())).summary()));
    }
    return failure != null
        ? new Result.Failed<>(failure)
        : new Result.Succeeded<>(committed.setFaults(faults.list()).build());
  }

  /**
   * No rehearsal has been made for a node that catches up, so it finds the tenants to leave out by
   * itself.
   */
  private @Nullable Failure commit(boolean rerun) throws SQLException {
    int limit = job.row() == Job.Row.VERSION ? job.options().getLeaveOutFailed() : 0;
    node.watch().limitWaits(0);
    if (Plans.stages(job.work()) && !job.bystander()) {
      Staged staged = node.stage(job, true);
      if (staged.getFailure() != null) {
        return staged.getFailure();
      }
      faults.addAll(staged.getFaults());
    }
    while (faults.count() <= limit) {
      ScriptRun run = node.begin(job.without(faults), true);
      Failure failure =
          failureOf(
              run,
              db -> {
                run.watch.limitWaits(run.options().getLockTimeout());
                Transaction.apply(run, sessions, db, rerun);
                voting.commit(db);
              });
      if (failure == null || !Faults.isOfOneTenant(failure) || faults.has(failure)) {
        return failure;
      }
      faults.add(failure);
    }
    return faults.first().orElseThrow();
  }

  /**
   * A tenant that fails in a wave only stays as it is. A member's batches are judged as a vote is,
   * because they run some time after their rehearsal.
   */
  private @Nullable Failure commitBatches(boolean isCatchUp) throws SQLException {
    ScriptRun run = node.begin(job, isCatchUp);
    ledger.tenants.batching = true;
    try {
      return failureOf(
          run,
          db -> {
            run.watch.limitWaits(0);
            Faults late =
                new BatchCommits(run, sessions, db, copied)
                    .run(Duration.ofMillis(job.options().getRetryFor()))
                    .faults();
            faults.addAll(late.list());
            for (Fault fault : job.row() == Job.Row.VERSION ? late.list() : List.<Fault>of()) {
              setBehind(db, fault);
            }
          });
    } finally {
      ledger.tenants.batching = false;
    }
  }

  /** One that was refused must match the others, so it catches up only at a person's word. */
  private void setBehind(Db db, Fault fault) throws SQLException {
    TenantLedger.Progress progress =
        new TenantLedger.Progress(
            job.version() - 1, 0, Faults.isRefusal(fault.getFailure()), false);
    for (Exclusion failed :
        new Faults(List.of(fault)).exclusions(job.version(), job.work().getId())) {
      db.send(
          ledger.tenants.settingBehind(
              failed.getTenants(), TenantLedger.Mark.DUE, progress, failed.getProblem()));
    }
  }

  private @Nullable Failure failureOf(ScriptRun run, Attempts.Chore chore) throws SQLException {
    return node.failureOf(chore, error -> ScriptErrors.of(error, run));
  }
}
