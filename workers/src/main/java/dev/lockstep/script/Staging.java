package dev.lockstep.script;

import dev.lockstep.backfill.Backfill;
import dev.lockstep.connection.Db;
import dev.lockstep.connection.Replies;
import dev.lockstep.input.Texts;
import dev.lockstep.ledger.TenantLedger;
import dev.lockstep.online.Foresight;
import dev.lockstep.online.OnlineStaging;
import dev.lockstep.online.OnlineSwap;
import dev.lockstep.online.Twins;
import dev.lockstep.operation.CreateDatabase;
import dev.lockstep.operation.Leftovers;
import dev.lockstep.operation.Operation;
import dev.lockstep.operation.Operations;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.plan.Plans;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.FailedTarget;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.scope.Faults;
import dev.lockstep.session.RaisedError;
import dev.lockstep.session.Sessions;
import dev.lockstep.tenant.Census;
import dev.lockstep.tenant.OtherSchemas;
import dev.lockstep.tenant.TenantScope;
import dev.lockstep.tenant.TenantSession;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Runs what cannot run in a transaction, under temporary names. Running it again completes it. */
public final class Staging {
  /**
   * Counts this session's writes to what belongs to the server, and would outlive a dropped
   * database.
   */
  private static final String SERVER_WRITES =
      """
      SELECT pg_catalog.sum(pg_catalog.pg_stat_get_xact_tuples_inserted(c) + pg_catalog.pg_stat_get_xact_tuples_updated(c)
                            + pg_catalog.pg_stat_get_xact_tuples_deleted(c))
      FROM pg_catalog.unnest('{pg_authid, pg_auth_members, pg_database, pg_db_role_setting, pg_tablespace, pg_shdescription}'::pg_catalog.regclass[]) c
      """;

  private final ScriptRun run;
  private final Sessions sessions;
  private final Db node;

  private Db db;
  private Runnable copied = () -> {};

  public Staging(ScriptRun run, Sessions sessions, Db node) {
    this.run = run;
    this.sessions = sessions;
    this.node = node;
    this.db = node;
  }

  /**
   * {@code onCopy} is told when a copy has a log to be replayed. Returns the tenants that it has
   * gone past.
   */
  public Faults stage(Runnable onCopy) throws SQLException {
    copied = onCopy;
    if (run.job.isBackfill() && !run.decided) {
      Voting.requireMode(run);
    }
    setTimeouts();
    if (run.wasPassed() && (!isKeptWhenPassed() || (stagesOnline() && Twins.areOutdated(run)))) {
      new Leftovers(run.names).drop(node, run.job.saga());
    }
    if (run.isPerTenant()) {
      return stageTenants();
    }
    stageHere();
    return new Faults();
  }

  /** For tenants that lack what the others have. */
  void stageIn(List<Census.Entry> tenants, Runnable onCopy) throws SQLException {
    copied = onCopy;
    TenantSession.inEach(tenants, run, sessions, node, tenant -> stageHere());
  }

  private boolean stagesOnline() {
    return run.job.work().getStagedOnline()
        && Plans.has(run.job.work().getPlan(), Treatment.ONLINE);
  }

  /**
   * A backfill that has begun stops only in the tenant that fails, because what it has done in the
   * others stays anyway.
   */
  private Faults stageTenants() throws SQLException {
    TenantScope scope = TenantScope.of(run, node);
    boolean leavesOut = run.job.goesPastFailures();
    Faults faults = (leavesOut ? scope : scope.requireNoObstacle()).obstacles();
    boolean goesOn = leavesOut || (run.job.isBackfill() && !run.job.isRehearsal());
    boolean autocommit = Plans.has(run.job.work().getPlan(), Treatment.AUTOCOMMIT);
    List<Census.Entry> due =
        scope.due().stream()
            .filter(tenant -> !autocommit || !tenant.finding().hasStepOf(run.job.uid()))
            .toList();
    TenantSession.inEach(
        due,
        run,
        sessions,
        node,
        tenant -> {
          try {
            if (!faults.areTooMany()) {
              stageTenant(tenant.finding());
            }
          } catch (SQLException e) {
            Failure failure = node.isClosed() || !goesOn ? null : ScriptErrors.of(e, run);
            if (failure == null || !Faults.isOfOneTenant(failure)) {
              throw e;
            }
            faults.add(failure);
            run.watch.limitWaits(0);
            sessions.renew(node);
          }
        });
    Failure first = faults.first().orElse(null);
    if (first == null || leavesOut) {
      return faults;
    }
    if (faults.count() > 1) {
      first.setDetail(
          (first.getDetail() == null ? "" : first.getDetail() + " ")
              + "It has stopped in "
              + Texts.count(faults.count(), "tenant")
              + ": "
              + Texts.names(
                  faults.list().stream()
                      .flatMap(fault -> fault.getTargets().stream())
                      .map(FailedTarget::getTenant)
                      .toList()));
    }
    throw new ScriptErrors.Explained(first);
  }

  /**
   * The tenants before it may have taken hours, and what commits by itself must not run in one that
   * has left meanwhile. An autocommit step leaves nothing by which the vote could tell that it has
   * run, so the ledger notes that.
   */
  private void stageTenant(TenantLedger.Finding tenant) throws SQLException {
    TenantLedger ledger = run.ledger.tenants;
    Plan plan = run.job.work().getPlan();
    if (Plans.commitsByItself(plan) && ledger.hasLeft(run.fence.acting, tenant, true)) {
      return;
    }
    if (Plans.commitsByItself(plan) && !run.decided) {
      OtherSchemas.beforeAutocommitStep(run, node);
    }
    stageHere();
    if (Plans.has(plan, Treatment.AUTOCOMMIT) && !ledger.hasLeft(run.fence.acting, tenant, false)) {
      node.execute(
          "RESET SESSION AUTHORIZATION; RESET ROLE; "
              + ledger.notingStep(tenant.name(), run.job.uid()));
    }
  }

  /** Wherever the connection's search path leads. */
  void stageHere() throws SQLException {
    int firstOnline =
        !run.job.work().getStagedOnline()
            ? -1
            : IntStream.range(0, run.statements().size())
                .filter(i -> run.statements().get(i).getTreatment() == Treatment.ONLINE)
                .findFirst()
                .orElse(-1);
    int last =
        Math.max(
            firstOnline,
            run.lastPosition(
                statement ->
                    statement.getTreatment() == Treatment.STAGED
                        || Plans.commitsByItself(statement)));
    setTimeouts();
    OnlineStaging online = new OnlineStaging(run, node);
    boolean databasesMade = CreateDatabase.keepOrDrop(run, node);
    try {
      boolean inside = false;
      for (int position = 0; position <= last; position++) {
        Statement statement = run.moveTo(position);
        inside |= statement.getKind() == Kind.CONNECT;
        boolean aboutDatabases =
            inside
                || statement.getKind() == Kind.CREATE_DATABASE
                || statement.getKind() == Kind.CONFIGURE_DATABASE;
        if (position == firstOnline) {
          online.stageInPlace();
        } else if (!databasesMade
            || !aboutDatabases
            || statement.getKind() == Kind.CREATE_TABLESPACE) {
          stage(statement);
        }
      }
      run.leave();
    } finally {
      leaveDatabase();
    }
    if (!databasesMade) {
      CreateDatabase.finish(run, node);
    }
    if (firstOnline >= 0) {
      online.stageCopies(new OnlineSession());
      run.leave();
    }
  }

  private boolean isKeptWhenPassed() {
    return run.statements().stream()
        .filter(statement -> statement.getTreatment() == Treatment.STAGED)
        .flatMap(statement -> Operations.of(statement.getKind()).stream())
        .allMatch(Operation::isKeptWhenPassed);
  }

  private void stage(Statement statement) throws SQLException {
    Optional<Operation> operation = Operations.of(statement.getKind());
    if (statement.getTreatment() == Treatment.AUTOCOMMIT
        || (statement.getTreatment() == Treatment.BACKFILL && run.job.isRehearsal())) {
      Foresight.checkLaterStepsAhead(run, db);
    }
    if (operation.isPresent()) {
      operation.get().stage(run, db);
    } else if (statement.getKind() == Kind.SETTING) {
      run.execute(db);
      setTimeouts();
    } else if (statement.getKind() == Kind.CONNECT) {
      connect();
    } else if (statement.getTreatment() == Treatment.BACKFILL) {
      Backfill.stage(run, db);
    } else if (statement.getKind() == Kind.ROUTINE) {
      runRoutine();
    } else if (statement.getTreatment() == Treatment.STAGED
        || statement.getTreatment() == Treatment.AUTOCOMMIT) {
      run.execute(db);
    }
  }

  /**
   * A concurrent build waits for old transactions without blocking anyone, and a timeout would
   * spoil it.
   */
  private void setTimeouts() throws SQLException {
    db.send(run.settings(0), new Replies());
  }

  private void connect() throws SQLException {
    leaveDatabase();
    db = sessions.enter(run.names.unfinished(run.job, run.target().getCreator()));
    run.watch.follow(db);
    setTimeouts();
  }

  /**
   * Its text does not show whether it creates a role, which dropping the database would not undo.
   */
  private void runRoutine() throws SQLException {
    boolean ownTransaction = !db.inTransaction();
    List<String> before = db.texts((ownTransaction ? "BEGIN; " : "") + SERVER_WRITES);
    run.execute(db);
    if (!db.texts(SERVER_WRITES).equals(before)) {
      throw new RaisedError(
          Cause.SCRIPT,
          "0A000",
          "this statement changes a role, database or tablespace from inside a database that is being staged, which could not be undone",
          "Write the change as a plain statement, or make it in an earlier saga.");
    }
    if (ownTransaction) {
      db.send("COMMIT");
    }
  }

  @SuppressWarnings("ReferenceEquality")
  private void leaveDatabase() {
    if (db != node) {
      run.watch.follow(node);
      sessions.discard(db);
      db = node;
    }
  }

  private final class OnlineSession implements OnlineStaging.Session {
    @Override
    public void beginAfresh() throws SQLException {
      db.send("BEGIN ISOLATION LEVEL READ COMMITTED");
      db.sendAll(sessions.resetInTransaction());
      setTimeouts();
    }

    @Override
    public void applySetting() throws SQLException {
      stage(run.statement());
    }

    @Override
    public void rehearse(OnlineSwap online, int last) throws SQLException {
      new ScriptPass(run, db, new Pipeline(run, db), false).rehearse(online, last);
    }

    @Override
    public void copied() {
      copied.run();
    }
  }
}
