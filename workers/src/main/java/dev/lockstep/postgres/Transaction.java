package dev.lockstep.postgres;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.node.NodeDecider;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import java.sql.SQLException;
import java.util.regex.Pattern;

/**
 * The one transaction of a job: the ledger row, then the script, with a rename for each staged or
 * retired statement.
 */
final class Transaction {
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
    void take(Run run, Db db) throws SQLException;
  }

  private final Run run;
  private final Pipeline pipeline;
  private final Db db;
  private final Ledger ledger;

  Transaction(Run run, Db db) {
    this.run = run;
    this.db = db;
    this.pipeline = new Pipeline(run, db);
    this.ledger = run.ledger;
  }

  /** Leaves the transaction open, in a state from which its commit cannot fail. */
  void apply(boolean rerun) throws SQLException {
    String row = ledger.writing(run.job, rerun) + " RETURNING " + run.fence.markTransaction();
    try {
      pipeline.addOwn("BEGIN ISOLATION LEVEL READ COMMITTED");

      setTimeouts();
      pipeline.addOwn(row);
      applyScript();
      seal();
    } catch (SQLException e) {
      if (!pipeline.failedAt(row) || !requireNonNullElse(e.getSQLState(), "").startsWith("23")) {
        throw e;
      }
      db.send("ROLLBACK");
      if (ledger.find(db, run.job.version()).isPresent()) {
        throw new Objected(Cause.TRANSIENT, null, "this version is applied already", null);
      }
      throw new Fence.Lost("the node's ledger has changed under its worker");
    }
  }

  private void applyScript() throws SQLException {
    int last =
        run.lastPosition(
            s ->
                s.getTreatment() != Treatment.STAGED
                    || s.getKind() == Kind.CREATE_DATABASE
                    || s.getKind() == Kind.CREATE_INDEX
                    || s.getKind() == Kind.CREATE_TABLESPACE);
    for (int position = 0; position <= last; position++) {
      apply(run.moveTo(position));
    }
    for (int position = 0; position <= last; position++) {
      Kind kind = run.moveTo(position).getKind();
      if (kind == Kind.DROP_INDEX) {
        alone(DropIndex::checkTombstone);
      } else if (kind == Kind.DROP_TABLESPACE) {
        alone(DropTablespace::checkTombstone);
      }
    }
    run.leave();
  }

  private void apply(Statement statement) throws SQLException {
    boolean ordinary = statement.getTreatment() == Treatment.ORDINARY;
    switch (statement.getKind()) {
      case CREATE_INDEX -> alone(CreateIndex::rename);
      case CREATE_DATABASE -> alone(CreateDatabase::rename);
      case CREATE_TABLESPACE -> alone(CreateTablespace::rename);
      case DROP_INDEX -> alone(DropIndex::rename);
      case DROP_DATABASE -> alone(DropDatabase::rename);
      case DROP_TABLESPACE -> alone(DropTablespace::rename);
      // The server-wide statements after a \connect run here, but with the settings of that
      // session.
      case CONNECT -> {
        resetRole();
        pipeline.addOwn("RESET password_encryption");
      }
      case SETTING -> {
        if (ordinary || ABOUT_ROLES.matcher(run.text()).find()) {
          pipeline.addCurrent();
          setTimeouts();
        }
      }
      default -> {
        if (ordinary
            && (statement.getData() != null || RUNS_CODE.matcher(run.text()).lookingAt())) {
          alone(Run::execute);
        } else if (ordinary) {
          pipeline.addCurrent();
        }
      }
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
      throw new Objected("0A000", "the script removes its own row from lockstep.applied");
    }
    if (run.fence.facts.hasNamesake()) {
      Namesake.requireNoneAdded(run, db);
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
