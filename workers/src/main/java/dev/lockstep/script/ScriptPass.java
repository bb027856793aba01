package dev.lockstep.script;

import dev.lockstep.backfill.Backfill;
import dev.lockstep.backfill.Unfinished;
import dev.lockstep.connection.Db;
import dev.lockstep.node.NodeDecider;
import dev.lockstep.online.Guards;
import dev.lockstep.online.OnlineSwap;
import dev.lockstep.operation.Operation;
import dev.lockstep.operation.Operations;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.operation.TwinIndex;
import dev.lockstep.plan.Groups;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.session.RaisedError;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.RowCommand;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.sql.Sql;
import dev.lockstep.tenant.OtherSchemas;
import java.sql.SQLException;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One pass through a script inside a transaction, with a rename for each staged or retired
 * statement.
 */
final class ScriptPass {
  /**
   * How much longer a lease lasts than its holder would wait, so that it can still reach the log.
   */
  private static final long LEASE_MARGIN = 5000;

  /** The settings made inside a new database that bear on statements about the server. */
  private static final Set<String> ABOUT_ROLES =
      Set.of("role", "session_authorization", "password_encryption");

  private interface Step {
    void take(ScriptRun run, Db db) throws SQLException;
  }

  private final ScriptRun run;
  private final Db db;
  private final Pipeline pipeline;
  private final boolean unstaged;

  /** The positions in a tenant's script that call setval. */
  private final Set<Integer> movingSequences;

  private final Unfinished backfills;
  private OnlineSwap online;

  /**
   * With {@code unstaged}, an index is built or dropped in the transaction, although it says
   * CONCURRENTLY. A rehearsal builds it only on a small table, and drops it as the real run would.
   */
  ScriptPass(ScriptRun run, Db db, Pipeline pipeline, boolean unstaged) {
    this.run = run;
    this.db = db;
    this.pipeline = pipeline;
    this.unstaged = unstaged;
    movingSequences =
        IntStream.range(0, run.isPerTenant() ? run.statements().size() : 0)
            .filter(position -> OtherSchemas.callsSetval(run.sql(position)))
            .boxed()
            .collect(Collectors.toSet());
    backfills = new Unfinished(run);
    online = new OnlineSwap(run);
  }

  /**
   * It may be called again for another tenant. {@code timings} is null in a transaction that has
   * run nothing else.
   */
  void run(@Nullable ConstraintTimings timings) throws SQLException {
    pipeline.addOwn(run.job.work().getBookkeeping());
    int last =
        run.lastPosition(
            s -> s.getTreatment() != Treatment.STAGED || Operations.of(s.getKind()).isPresent());
    runUpTo(last, new OnlineSwap(run), timings);
    for (int position = 0; position <= last; position++) {
      Statement statement = run.moveTo(position);
      if (statement.getTreatment() == Treatment.RETIRED) {
        alone(Operations.of(statement.getKind()).orElseThrow()::requireSweepable);
      }
    }
    run.leave();
    if (online.needsFinish()) {
      alone((same, transaction) -> online.finish(transaction));
    }
  }

  /** For a transaction that is to be rolled back. */
  void rehearse(OnlineSwap rehearsing, int last) throws SQLException {
    setTimeouts();
    runUpTo(last, rehearsing, null);
    pipeline.flush();
  }

  private void runUpTo(int last, OnlineSwap swap, @Nullable ConstraintTimings inherited)
      throws SQLException {
    online = swap;
    boolean begun = !online.looksAhead();
    ConstraintTimings timings = inherited;
    boolean defers = false;
    for (int position = 0; position <= last; position++) {
      Statement statement = run.moveTo(position);
      if (statement.getKind() == Kind.SETTING && Groups.endsFile(run.sql().command())) {
        timings = endFile(timings, defers);
        defers = false;
        continue;
      }
      defers = defers || mayDefer(run.sql());
      if (!begun && statement.getKind() != Kind.SETTING) {
        alone((same, transaction) -> online.begin(transaction));
        begun = true;
      }
      apply(statement);
      if (timings != null && timings.needsRestoringAfter(run)) {
        alone(timings::restore);
      }
    }
  }

  /** As its commit and a new session would. Returns the timings for the next file. */
  private @Nullable ConstraintTimings endFile(@Nullable ConstraintTimings timings, boolean defers)
      throws SQLException {
    if (defers) {
      pipeline.addInPlaceOfCurrent("SET CONSTRAINTS ALL IMMEDIATE");
    }
    setTimeouts();
    if (!defers || run.position() == run.statements().size() - 1) {
      return timings;
    }
    pipeline.addOwn(ConstraintTimings.RESTORING);
    return new ConstraintTimings();
  }

  private static boolean mayDefer(Sql sql) {
    return sql.effects().runsCode() || sql.command() instanceof SessionCommand.SetConstraints;
  }

  private void apply(Statement statement) throws SQLException {
    boolean ordinary = statement.getTreatment() == Treatment.ORDINARY;
    Optional<Operation> operation = Operations.of(statement.getKind());
    if (backfills.mayConcern()) {
      alone((same, transaction) -> backfills.check(transaction));
    }
    boolean onTrust = Guards.isGuarded(statement) && checkGuard();
    if (movingSequences.contains(run.position())) {
      alone(OtherSchemas::beforeSetval);
    }
    if (statement.getKind() == Kind.AFTER_WRITES) {
      // As the commits of psql would have.
      pipeline.addOwn("SET CONSTRAINTS ALL IMMEDIATE");
    }
    if (unstaged && !run.decided && statement.getKind() == Kind.CREATE_INDEX) {
      alone(Guards::requireSmallTable);
    }
    if (operation.isPresent()
        && unstaged
        && (run.decided || statement.getKind() == Kind.CREATE_INDEX)) {
      alone((same, transaction) -> transaction.send(run.sql().withoutConcurrently()));
    } else if (operation.isPresent()) {
      alone(operation.get()::applyInTransaction);
    } else if (statement.getTreatment() == Treatment.ONLINE) {
      alone((same, transaction) -> online.apply(transaction));
    } else if (statement.getTreatment() == Treatment.BACKFILL && !run.job.isRehearsal()) {
      alone(ScriptPass::endBackfill);
    } else if (ordinary && online.mayHaveMade()) {
      alone((same, transaction) -> online.claimOrCreate(transaction));
    } else if (statement.getKind() == Kind.REBUILD) {
      alone(ScriptPass::rebuild);
    } else if (statement.getKind() == Kind.CONNECT) {
      // The server-wide statements after it run here, but with the settings of that session.
      resetRole();
      pipeline.addOwn("RESET password_encryption");
    } else if (statement.getKind() == Kind.SETTING) {
      if (ordinary
          || (run.sql().command() instanceof SessionCommand.Setting setting
              && ABOUT_ROLES.contains(setting.name()))) {
        pipeline.addCurrent();
        setTimeouts();
      }
    } else if (ordinary && onTrust) {
      alone(Guards::runWithinBudget);
    } else if (ordinary && travelsAlone(statement)) {
      alone(ScriptRun::execute);
    } else if (ordinary) {
      pipeline.addCurrent();
    }
  }

  private boolean checkGuard() throws SQLException {
    pipeline.flush();
    boolean onTrust = Guards.check(run, db);
    pipeline.checkUndisturbed();
    return onTrust;
  }

  /** A query's rows are paged, and code can catch a cancel or change the encoding. */
  private boolean travelsAlone(Statement statement) {
    if (statement.getData() != null || !Pipeline.canShare(statement)) {
      return true;
    }
    Command command = run.sql().command();
    return command instanceof RowCommand.Block
        || command instanceof RowCommand.Indirect
        || (command instanceof Query query
            && (query.writes().isEmpty() || query.verb() == Query.Verb.SELECT));
  }

  /**
   * It has not run to its end in a tenant that has come since, nor on a standby that has taken
   * over.
   */
  private static void endBackfill(ScriptRun run, Db db) throws SQLException {
    if (!Backfill.end(run, db)) {
      throw RaisedError.unstaged();
    }
  }

  /** That of a partitioned table is upkeep. */
  private static void rebuild(ScriptRun run, Db db) throws SQLException {
    if (!TwinIndex.isPartitioned(db, run.target().getName())) {
      run.execute(db);
    }
  }

  /** For what needs round trips of its own. */
  private void alone(Step step) throws SQLException {
    pipeline.flush();
    step.take(run, db);
    pipeline.checkUndisturbed();
  }

  /** Fires what is deferred, and undoes what the script did to the session. */
  void end() throws SQLException {
    pipeline.addOwn("SET CONSTRAINTS ALL IMMEDIATE");
    pipeline.addOwn("CLOSE ALL");
    resetRole();
    pipeline.addOwn(backfills.endings());
    pipeline.addOwn("DISCARD TEMP");
    pipeline.addOwn("SET search_path = ''");
    setTimeouts();
  }

  private void resetRole() throws SQLException {
    pipeline.addOwn("RESET SESSION AUTHORIZATION");
    pipeline.addOwn("RESET ROLE");
  }

  /** The idle timeout is the lease. It also frees the locks of a worker that freezes half-way. */
  void setTimeouts() throws SQLException {
    for (String setting : run.settings(run.lockTimeout())) {
      pipeline.addOwn(setting);
    }
    pipeline.addOwn(
        "SET idle_in_transaction_session_timeout = "
            + (NodeDecider.silence(run.options()) + LEASE_MARGIN));
    if (db.majorVersion() >= 17) {
      pipeline.addOwn("SET transaction_timeout = 0");
    }
  }
}
