package dev.lockstep.postgres;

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

  private final Run run;
  private final Db db;
  private final Ledger ledger;

  Transaction(Run run, Db db) {
    this.run = run;
    this.db = db;
    this.ledger = new Ledger(run.identity);
  }

  /** Leaves the transaction open, in a state from which its commit cannot fail. */
  void apply(boolean rerun) throws SQLException {
    String opening =
        "BEGIN ISOLATION LEVEL READ COMMITTED; " + timeouts() + "; " + run.fence.markTransaction();
    if (!ledger.write(db, opening, run.job, rerun)) {
      if (ledger.find(db, run.job.version()).isPresent()) {
        throw new Objected(Cause.TRANSIENT, null, "this version is applied already", null);
      }
      throw new Fence.Lost("the node's ledger has changed under its worker");
    }
    int last =
        run.lastPosition(
            s ->
                s.getTreatment() != Treatment.STAGED
                    || s.getKind() == Kind.CREATE_DATABASE
                    || s.getKind() == Kind.CREATE_INDEX
                    || s.getKind() == Kind.CREATE_TABLESPACE);
    for (int position = 0; position <= last; position++) {
      apply(run.moveTo(position));
      if (!db.inTransaction()) {
        throw new Fence.Lost("a statement has ended the script's transaction");
      }
    }
    for (int position = 0; position <= last; position++) {
      Kind kind = run.moveTo(position).getKind();
      if (kind == Kind.DROP_INDEX) {
        DropIndex.checkTombstone(run, db);
      } else if (kind == Kind.DROP_TABLESPACE) {
        DropTablespace.checkTombstone(run, db);
      }
    }
    run.leave();
    seal();
  }

  private void apply(Statement statement) throws SQLException {
    switch (statement.getKind()) {
      case CREATE_INDEX -> CreateIndex.rename(run, db);
      case CREATE_DATABASE -> CreateDatabase.rename(run, db);
      case CREATE_TABLESPACE -> CreateTablespace.rename(run, db);
      case DROP_INDEX -> DropIndex.rename(run, db);
      case DROP_DATABASE -> DropDatabase.rename(run, db);
      case DROP_TABLESPACE -> DropTablespace.rename(run, db);
      // The server-wide statements after a \connect run here, but with the settings of that
      // session.
      case CONNECT ->
          db.execute("RESET SESSION AUTHORIZATION; RESET ROLE; RESET password_encryption");
      case SETTING -> {
        if (statement.getTreatment() == Treatment.ORDINARY
            || ABOUT_ROLES.matcher(run.text()).find()) {
          run.execute(db);
          db.execute(timeouts());
        }
      }
      default -> {
        if (statement.getTreatment() == Treatment.ORDINARY) {
          run.execute(db);
        }
      }
    }
  }

  /**
   * Does now whatever could make the commit fail, and undoes what the script did to the session.
   */
  private void seal() throws SQLException {
    String sealing =
        ("SET CONSTRAINTS ALL IMMEDIATE; CLOSE ALL; RESET SESSION AUTHORIZATION; RESET ROLE; DISCARD TEMP; SET search_path = ''; "
            + timeouts()
            + "; SET statement_timeout = 0; SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'");
    if (ledger.find(db, sealing + "; ", run.job.version()).isEmpty()) {
      throw new Objected("0A000", "the script removes its own row from lockstep.applied");
    }
  }

  /** The idle timeout is the lease. It also frees the locks of a worker that freezes half-way. */
  private String timeouts() {
    return run.lockTimeout()
        + "; SET idle_in_transaction_session_timeout = "
        + (NodeDecider.silence(run.options()) + LEASE_MARGIN)
        + (db.majorVersion() >= 17 ? "; SET transaction_timeout = 0" : "")
        + run.statementTimeout();
  }
}
