package dev.lockstep.script;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.connection.Db;
import dev.lockstep.ledger.Ledger;
import dev.lockstep.node.NodeDecider;
import dev.lockstep.online.Guards;
import dev.lockstep.online.OnlineSwap;
import dev.lockstep.operation.Operation;
import dev.lockstep.operation.Operations;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.operation.TwinIndex;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.session.Fence;
import dev.lockstep.session.LockstepRole;
import dev.lockstep.session.RaisedError;
import dev.lockstep.session.Sessions;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The one transaction of a job: the ledger row, then the script, with a rename for each staged or
 * retired statement.
 */
public final class Transaction {
  /**
   * How much longer a lease lasts than its holder would wait, so that it can still reach the log.
   */
  private static final long LEASE_MARGIN = 5000;

  /** The settings made inside a new database that bear on statements about the server. */
  private static final Pattern ABOUT_ROLES =
      Pattern.compile("(?i)\\b(role|(session_)?authorization|password_encryption)\\b");

  /**
   * These travel alone: a query's rows are paged, and code can catch a cancel or change the
   * encoding.
   */
  private static final Pattern RUNS_CODE = Pattern.compile("(?i)select|do\\b|call\\b");

  private interface Step {
    void take(ScriptRun run, Db db) throws SQLException;
  }

  private final ScriptRun run;
  private final Pipeline pipeline;
  private final Db db;
  private final Ledger ledger;
  private final OnlineSwap online;

  private Transaction(ScriptRun run, Db db) {
    this.run = run;
    this.db = db;
    this.pipeline = new Pipeline(run, db);
    this.ledger = run.ledger;
    this.online = new OnlineSwap(run);
  }

  /**
   * Leaves the transaction open, in a state from which its commit cannot fail. Returns whether the
   * script had to run more than once.
   */
  public static boolean apply(ScriptRun run, Sessions sessions, Db db, boolean rerun)
      throws SQLException {
    PassedIndexes passed = new PassedIndexes(run);
    PassedColumns columns = new PassedColumns(run);
    for (boolean again = false; ; again = true) {
      try {
        new Transaction(run, db)
            .apply(
                rerun, Stream.concat(columns.drops().stream(), passed.drops().stream()).toList());
        if (!columns.noteThoseUsedBy(db) && !passed.noteThoseUsedBy(db)) {
          return again;
        }
      } catch (SQLException e) {
        if (db.isClosed() || !(columns.noteAllAfter(e) || passed.noteThoseNamedBy(e))) {
          throw e;
        }
      }
      sessions.rewind(db);
    }
  }

  private void apply(boolean rerun, List<String> drops) throws SQLException {
    String row = ledger.writing(run.job, rerun) + " RETURNING " + run.fence.markTransaction();
    try {
      pipeline.addOwn("BEGIN ISOLATION LEVEL READ COMMITTED");

      setTimeouts();
      pipeline.addOwn(row);
      for (String drop : drops) {
        pipeline.addOwn(drop);
      }
      applyScript();
      seal();
    } catch (SQLException e) {
      if (!pipeline.failedAt(row) || !requireNonNullElse(e.getSQLState(), "").startsWith("23")) {
        throw e;
      }
      db.send("ROLLBACK");
      if (ledger.find(db, run.job.version()).isPresent()) {
        throw new RaisedError(Cause.TRANSIENT, null, "this version is applied already", null);
      }
      throw new Fence.Lost("the node's ledger has changed under its worker");
    }
  }

  private void applyScript() throws SQLException {
    int last =
        run.lastPosition(
            s -> s.getTreatment() != Treatment.STAGED || Operations.of(s.getKind()).isPresent());
    for (int position = 0; position <= last; position++) {
      apply(run.moveTo(position));
    }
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

  private void apply(Statement statement) throws SQLException {
    boolean ordinary = statement.getTreatment() == Treatment.ORDINARY;
    Optional<Operation> operation = Operations.of(statement.getKind());
    if (Guards.isGuarded(statement)) {
      alone(Guards::check);
    }
    if (statement.getKind() == Kind.AFTER_WRITES) {
      // As the commits of psql would have.
      pipeline.addOwn("SET CONSTRAINTS ALL IMMEDIATE");
    }
    if (operation.isPresent()) {
      alone(operation.get()::applyInTransaction);
    } else if (statement.getTreatment() == Treatment.ONLINE) {
      alone((same, transaction) -> online.apply(transaction));
    } else if (statement.getKind() == Kind.REBUILD) {
      alone(Transaction::rebuild);
    } else if (statement.getKind() == Kind.CONNECT) {
      // The server-wide statements after it run here, but with the settings of that session.
      resetRole();
      pipeline.addOwn("RESET password_encryption");
    } else if (statement.getKind() == Kind.SETTING) {
      if (ordinary || ABOUT_ROLES.matcher(run.text()).find()) {
        pipeline.addCurrent();
        setTimeouts();
      }
    } else if (ordinary
        && (statement.getData() != null || RUNS_CODE.matcher(run.text()).lookingAt())) {
      alone(ScriptRun::execute);
    } else if (ordinary) {
      pipeline.addCurrent();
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

  /**
   * Does now whatever could make the commit fail, and undoes what the script did to the session.
   */
  private void seal() throws SQLException {
    pipeline.addOwn("SET CONSTRAINTS ALL IMMEDIATE");
    pipeline.addOwn("CLOSE ALL");
    resetRole();
    pipeline.addOwn("DISCARD TEMP");
    pipeline.addOwn("SET search_path = ''");
    setTimeouts();
    pipeline.addOwn(
        "SELECT "
            + Db.setting("statement_timeout", 0)
            + ", CASE current_setting('synchronous_commit') WHEN 'off' THEN "
            + Db.setting("synchronous_commit", "on")
            + " END "
            + ledger.fromRow(run.job.version()));
    if (!pipeline.flush().equals("SELECT 1")) {
      throw new RaisedError("0A000", "the script removes its own row from lockstep.applied");
    }
    if (run.fence.facts.hasLockstepRole()) {
      LockstepRole.requireNoneAdded(run.fence, db);
    }
  }

  private void resetRole() throws SQLException {
    pipeline.addOwn("RESET SESSION AUTHORIZATION");
    pipeline.addOwn("RESET ROLE");
  }

  /** The idle timeout is the lease. It also frees the locks of a worker that freezes half-way. */
  private void setTimeouts() throws SQLException {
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
