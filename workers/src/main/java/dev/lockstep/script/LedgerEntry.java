package dev.lockstep.script;

import dev.lockstep.connection.Db;
import dev.lockstep.ledger.Ledger;
import dev.lockstep.ledger.RunLedger;
import dev.lockstep.ledger.TenantLedger;
import dev.lockstep.node.Job;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Label;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.schemas.Work;
import dev.lockstep.session.Owners;
import dev.lockstep.session.RaisedError;
import dev.lockstep.tenant.Census;
import java.sql.SQLException;
import java.util.List;

/**
 * What a job's transaction does to the ledger, and whether it runs its script. Whatever has the
 * job's change on trial never runs the script again.
 *
 * @param first the statement that comes before anything else, and so blocks any second run
 * @param then what follows it
 * @param proof the clauses that select one row at the transaction's end
 */
record LedgerEntry(String first, List<String> then, String proof, boolean runsScript) {
  static LedgerEntry of(ScriptRun run, Db db, boolean rerun) throws SQLException {
    Ledger ledger = run.ledger;
    String mark = run.fence.markTransaction();
    boolean tried = run.job.row() != Job.Row.NO_TRIAL && ledger.trial.find(db, run.job).isPresent();
    Job job = labelled(run, tried);
    return switch (job.row()) {
      case VERSION ->
          new LedgerEntry(
              ledger.writing(job, rerun && !tried, false) + " RETURNING " + mark,
              // A tenant that is being added takes the trial's change only while the row is there.
              tried
                  ? List.of(TenantLedger.KEEP_ROSTER, ledger.trial.deleting(job.uid()))
                  : run.fence.serverless
                      ? List.of(new RunLedger(run.names.node()).keeping(job, ledger.keepsWorks()))
                      : List.of(),
              ledger.fromRow(job.version()),
              !tried || job.isByTenant());
      case TRIAL -> {
        requireTrials(run, db);
        yield new LedgerEntry(
            tried ? "SELECT " + mark : ledger.writing(job, rerun, true) + " RETURNING " + mark,
            List.of(),
            ledger.trial.fromRow(job.uid()),
            !tried || job.isByTenant());
      }
      case NO_TRIAL ->
          new LedgerEntry(
              ledger.trial.deleting(job.uid()) + " RETURNING " + mark, List.of(), "", true);
    };
  }

  /** For a batch of tenants, whose rows are all that it changes. */
  static LedgerEntry ofBatch(ScriptRun run) {
    return new LedgerEntry("SELECT " + run.fence.markTransaction(), List.of(), "", true);
  }

  /**
   * The fleet learns only from the votes that its tenants held something already, and the ledger
   * must know it too.
   */
  private static Job labelled(ScriptRun run, boolean tried) throws SQLException {
    Job job = run.job;
    Label label = job.work().getLabel();
    Tenancy tenancy = job.work().getTenancy();
    if (label == null
        || tenancy == null
        || tenancy.getSince() > 0
        || job.row() == Job.Row.NO_TRIAL) {
      return job;
    }
    run.ledger.tenants.open(run.fence);
    // What a trial has put into its tenants does not count.
    boolean beganEmpty =
        !(tried && run.ledger.trial.isPartial(run.fence.acting, job))
            && ((tried && !job.isByTenant())
                || Census.take(run.fence.acting, run.ledger, tenancy).active().stream()
                    .allMatch(tenant -> tenant.finding().empty()));
    return beganEmpty
        ? job
        : new Job(
            job.saga(),
            job.version(),
            Work.newBuilder(job.work())
                .setLabel(Label.newBuilder(label).setPartial(true).build())
                .build(),
            job.place(),
            job.row(),
            job.overlap());
  }

  static void requireTrials(ScriptRun run, Db db) throws SQLException {
    if (!run.ledger.open(run.fence).hasLabels()) {
      throw new RaisedError(
          Cause.SCRIPT,
          null,
          "its ledger has the older layout, which cannot record a trial",
          "lockstep doctor says how to upgrade it.");
    }
    if (!db.exists("SELECT WHERE pg_catalog.has_table_privilege('lockstep.applied', 'DELETE')")) {
      throw new RaisedError(
          Cause.SCRIPT,
          Owners.DENIED,
          "a canary's role needs DELETE on lockstep.applied, to end the trial",
          null);
    }
  }
}
