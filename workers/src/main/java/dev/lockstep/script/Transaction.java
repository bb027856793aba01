package dev.lockstep.script;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.connection.Db;
import dev.lockstep.ledger.Ledger;
import dev.lockstep.node.Job;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.TenantCensus;
import dev.lockstep.scope.Faults;
import dev.lockstep.session.Fence;
import dev.lockstep.session.LockstepRole;
import dev.lockstep.session.NodeNames;
import dev.lockstep.session.RaisedError;
import dev.lockstep.session.Sessions;
import dev.lockstep.shadow.Replay;
import dev.lockstep.tenant.Census;
import dev.lockstep.tenant.TenantScope;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The transaction of a job: the ledger row, and then the script, once or in each tenant. A batch of
 * tenants has one without the row.
 */
public final class Transaction {
  private static final int SAMPLE = 16;

  /**
   * What a transaction has done.
   *
   * @param again whether the script had to run more than once
   * @param scope null unless it has run in the tenants
   * @param tenants those that it has run in
   */
  public record Applied(boolean again, @Nullable TenantScope scope, List<Census.Entry> tenants) {
    @Nullable TenantCensus summary() {
      return scope == null ? null : scope.summary(new Faults());
    }

    /**
     * The OIDs of the tenants that stand for all, because looking at each would be time under lock.
     */
    long[] sample() {
      return tenants.stream()
          .limit(SAMPLE)
          .mapToLong(tenant -> tenant.finding().schema())
          .toArray();
    }

    /** Each name once, however many tenants have it. */
    Stream<String> generalise(List<String> names) {
      return names.stream().map(this::generalise).distinct();
    }

    String generalise(String name) {
      return scope == null ? name : scope.census.generalise(name);
    }
  }

  private final ScriptRun run;
  private final Pipeline pipeline;
  private final Db db;
  private final Ledger ledger;
  private final ScriptPass pass;
  private final Sessions sessions;
  private final LedgerEntry entry;
  private final Db.Attempt<TenantScope.Portion> choice;

  /** Null unless another script has run in this transaction. */
  private @Nullable ConstraintTimings timings;

  private Transaction(
      ScriptRun run,
      Sessions sessions,
      Db db,
      LedgerEntry entry,
      Db.Attempt<TenantScope.Portion> choice,
      boolean unstaged) {
    this.choice = choice;
    this.entry = entry;
    this.sessions = sessions;
    this.run = run;
    this.db = db;
    this.pipeline = new Pipeline(run, db);
    this.ledger = run.ledger;
    this.pass = new ScriptPass(run, db, pipeline, unstaged);
  }

  /** Leaves the transaction open, in a state from which its commit cannot fail. */
  public static Applied apply(ScriptRun run, Sessions sessions, Db db, boolean rerun)
      throws SQLException {
    LedgerEntry entry = LedgerEntry.of(run, db, rerun);
    shortenLogs(run, db);
    return apply(run, sessions, db, entry, () -> TenantScope.of(run, db).own());
  }

  /** The same for one batch. */
  public static Applied applyTo(
      ScriptRun run, Sessions sessions, Db db, TenantScope scope, List<Census.Entry> batch)
      throws SQLException {
    return apply(run, sessions, db, LedgerEntry.ofBatch(run), () -> scope.batch(db, batch));
  }

  private static Applied apply(
      ScriptRun run,
      Sessions sessions,
      Db db,
      LedgerEntry entry,
      Db.Attempt<TenantScope.Portion> choice)
      throws SQLException {
    PassedIndexes passed = new PassedIndexes(run);
    PassedTables tables = new PassedTables(run);
    for (boolean again = false; ; again = true) {
      try {
        TenantPasses passes =
            new Transaction(run, sessions, db, entry, choice, false)
                .apply(Stream.concat(tables.drops().stream(), passed.drops().stream()).toList());
        if (!tables.noteThoseUsedBy(db) && !passed.noteThoseUsedBy(db)) {
          return passes == null
              ? new Applied(again, null, List.of())
              : new Applied(again, passes.scope, passes.tenants);
        }
      } catch (SQLException e) {
        if (db.isClosed() || !(tables.noteAllAfter(e) || passed.noteThoseNamedBy(e))) {
          throw e;
        }
      }
      run.leaveTenant();
      sessions.rewind(db);
    }
  }

  /**
   * So that little is left to replay under the locks. An error comes again there, with its line.
   */
  static void shortenLogs(ScriptRun run, Db db) throws SQLException {
    if (!run.job.work().getStagedOnline()) {
      return;
    }
    for (Replay replay : Replay.all(db, run.names.prefix(NodeNames.TEMPORARY, run.job.saga()))) {
      try {
        replay.untilShort(db);
      } catch (SQLException e) {
        if (db.isClosed()) {
          throw e;
        }
        run.watch.check();
      }
    }
  }

  /**
   * Goes on in a rehearsal's open transaction with its undo script, which meets the session as a
   * new one would. Nothing is staged for it. {@code batch} is null if that transaction is the job's
   * own.
   */
  public static void rehearseUndo(ScriptRun run, Sessions sessions, Db db, @Nullable Applied batch)
      throws SQLException {
    Transaction undo =
        batch == null
            ? new Transaction(
                run,
                sessions,
                db,
                LedgerEntry.of(run, db, false),
                () -> TenantScope.of(run, db).own(),
                true)
            : new Transaction(
                run,
                sessions,
                db,
                LedgerEntry.ofBatch(run),
                () ->
                    new TenantScope.Portion(
                        requireNonNull(batch.scope()), batch.tenants(), List.of()),
                true);
    undo.pipeline.addOwn(sessions.resetInTransaction());
    undo.pipeline.addOwn("SET CONSTRAINTS ALL DEFERRED");
    undo.pipeline.addOwn(List.copyOf(ConstraintTimings.immediate(db).values()));
    undo.timings = new ConstraintTimings();
    undo.runScript(List.of());
  }

  private @Nullable TenantPasses apply(List<String> drops) throws SQLException {
    try {
      pipeline.addOwn("BEGIN ISOLATION LEVEL READ COMMITTED");

      return runScript(drops);
    } catch (SQLException e) {
      if (!pipeline.failedAt(entry.first())
          || !requireNonNullElse(e.getSQLState(), "").startsWith("23")) {
        throw e;
      }
      db.send("ROLLBACK");
      if (ledger.find(db, run.job.version()).isPresent()) {
        throw new RaisedError(Cause.TRANSIENT, null, "this version is applied already", null);
      }
      throw new Fence.Lost("the node's ledger has changed under its worker");
    }
  }

  private @Nullable TenantPasses runScript(List<String> drops) throws SQLException {
    pass.setTimeouts();
    pipeline.addOwn(entry.first());
    pipeline.addOwn(entry.then());
    if (run.job.row() == Job.Row.NO_TRIAL
        && !run.job.isByTenant()
        && !pipeline.flush().equals("DELETE 1")) {
      throw new RaisedError(Cause.TRANSIENT, null, "the trial has been taken back already", null);
    }
    if (entry.runsScript() && run.isPerTenant()) {
      return applyInTenants(drops);
    }
    if (entry.runsScript()) {
      pipeline.addOwn(drops);
      pass.run(timings);
    }
    seal();
    return null;
  }

  private TenantPasses applyInTenants(List<String> drops) throws SQLException {
    TenantPasses passes = new TenantPasses(run, sessions, db, pipeline, choice);
    pipeline.addOwn(drops);
    passes.run(pass, timings != null);
    seal();
    passes.conclude();
    return passes;
  }

  /**
   * Does now whatever could make the commit fail, and undoes what the script did to the session.
   */
  private void seal() throws SQLException {
    pass.end();
    pipeline.addOwn(
        "SELECT "
            + Db.setting("statement_timeout", 0)
            + ", CASE current_setting('synchronous_commit') WHEN 'off' THEN "
            + Db.setting("synchronous_commit", "on")
            + " END "
            + entry.proof());
    if (!pipeline.flush().equals("SELECT 1")) {
      throw new RaisedError("0A000", "the script removes its own row from lockstep.applied");
    }
    if (run.fence.facts.hasLockstepRole()) {
      LockstepRole.requireNoneAdded(run.fence, db);
    }
  }
}
