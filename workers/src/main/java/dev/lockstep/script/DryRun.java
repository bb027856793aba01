package dev.lockstep.script;

import dev.lockstep.connection.Db;
import dev.lockstep.node.Job;
import dev.lockstep.node.Result;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.HeldLock;
import dev.lockstep.schemas.Rehearsed;
import dev.lockstep.schemas.Round;
import dev.lockstep.scope.Faults;
import dev.lockstep.session.Sessions;
import dev.lockstep.tenant.TenantScope;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * A dry run on one node: the real transaction under the real lock rules, measured, and left for the
 * caller to roll back.
 */
public final class DryRun {
  private static final int MOST_LISTED = 1000;

  /**
   * Asked from outside the transaction, so only what existed before it is seen. The strongest lock
   * on each.
   */
  private static final String LOCKS =
      """
      SELECT DISTINCT ON (1) coalesce(c.oid::regclass::text, pg_describe_object(l.classid, l.objid, 0)), m.name,
        CASE WHEN c.relkind IN ('r', 'm') THEN c.oid END, c.relfilenode
      FROM pg_locks l
      JOIN unnest(ARRAY['ROW SHARE', 'ROW EXCLUSIVE', 'SHARE', 'SHARE ROW EXCLUSIVE', 'EXCLUSIVE', 'ACCESS EXCLUSIVE']) WITH ORDINALITY m (name, strength)
        ON l.mode = replace(initcap(m.name), ' ', '') || 'Lock'
      LEFT JOIN pg_class c ON c.oid = l.relation
      WHERE l.pid = ? AND (
        (c.oid >= 16384 AND c.relnamespace::regnamespace::text !~ '^lockstep($|_tmp_)' AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND c.relpersistence <> 't')
        OR (l.locktype = 'object' AND l.mode = 'AccessExclusiveLock' AND pg_describe_object(l.classid, l.objid, 0) !~ 'lockstep_tmp_'
          AND NOT EXISTS (SELECT FROM pg_type t JOIN pg_class r ON r.oid = t.typrelid
            WHERE l.classid = t.tableoid AND l.objid IN (t.oid, t.typarray) AND r.relkind <> 'c')))
      ORDER BY 1, m.strength DESC
      """;

  private static final String REWRITTEN =
      """
      SELECT name FROM unnest(?::text[], ?::bigint[], ?::bigint[]) before (name, id, file)
      JOIN pg_class c ON c.oid = id::oid AND c.relfilenode <> file::oid ORDER BY 1
      """;

  private record Locked(String object, String mode, long oid, long file) {}

  private final ScriptRun run;
  private final Sessions sessions;
  private final Round round;
  private long began = System.nanoTime();

  public DryRun(ScriptRun run, Sessions sessions, Round round) {
    this.sessions = sessions;
    this.run = run;
    this.round = round;
  }

  /** Unless the job is in batches or by tenant, or has faults, its transaction is still open. */
  public Rehearsed measure(Db db) throws SQLException {
    began = System.nanoTime();
    Voting.requireMode(run);
    if (run.job.isBatched() || (run.job.isByTenant() && run.job.row() == Job.Row.TRIAL)) {
      return tryEachTenant(db);
    }
    run.watch.limitWaits(run.options().getLockTimeout());
    try {
      return measure(db, Transaction.apply(run, sessions, db, false));
    } catch (SQLException e) {
      Failure failure = db.isClosed() ? null : ScriptErrors.of(e, run);
      if (failure == null || !Faults.isOfOneTenant(failure)) {
        throw e;
      }
      run.watch.limitWaits(0);
      run.leaveTenant();
      sessions.renew(db);
      Rehearsed rehearsed = tryEachTenant(db);
      // It may fail only after the tenants before it.
      rehearsed.setFaults(new Faults().add(failure).addAll(rehearsed.getFaults()).list());
      return rehearsed;
    }
  }

  /** The locks are those of the first transaction that passes, and the time is the longest's. */
  private Rehearsed tryEachTenant(Db db) throws SQLException {
    if (run.job.row() == Job.Row.TRIAL) {
      LedgerEntry.requireTrials(run, db);
    }
    TenantScope scope = TenantScope.of(run, db);
    Faults faults = scope.obstacles();
    boolean batched = run.job.isBatched();
    TenantBatches batches =
        new TenantBatches(
            run, sessions, db, Duration.ofMillis(batched ? run.options().getRetryFor() : 0));
    List<Rehearsed> measured = new ArrayList<>();
    batches.run(
        scope.due(),
        "rehearsing",
        batched ? run.options().getLeaveOutFailed() : 0,
        batch -> {
          began = System.nanoTime();
          Transaction.Applied applied = Transaction.applyTo(run, sessions, db, scope, batch);
          long millis = millis();
          if (measured.isEmpty()) {
            measured.add(measure(db, applied));
          }
          measured.get(0).setMillis(Math.max(measured.get(0).getMillis(), millis));
        });
    if (!batched && batches.blocked.count() > 0) {
      // The fleet retries, as it would a vote.
      throw new ScriptErrors.Explained(batches.blocked.first().orElseThrow());
    }
    faults.addAll(batches.faults().list());
    return (measured.isEmpty()
            ? Rehearsed.newBuilder().setRound(round).setMillis(0)
            : Rehearsed.newBuilder(measured.get(0)))
        .setTenants(scope.summary(faults))
        .setFaults(faults.list())
        .build();
  }

  private Rehearsed measure(Db db, Transaction.Applied applied) throws SQLException {
    long millis = millis();
    Footprint footprint = new Footprint(db, run.fence, applied.sample());
    List<Locked> locked =
        run.fence.db.list(
            LOCKS,
            row -> new Locked(row.getString(1), row.getString(2), row.getLong(3), row.getLong(4)),
            db.pid());
    List<String> rewritten =
        db.texts(
            REWRITTEN,
            locked.stream().map(Locked::object).toArray(String[]::new),
            locked.stream().mapToLong(Locked::oid).toArray(),
            locked.stream().mapToLong(Locked::file).toArray());
    return Rehearsed.newBuilder()
        .setRound(round)
        .setMillis(millis)
        .setLocks(
            locked.stream()
                .map(lock -> new HeldLock(applied.generalise(lock.object()), lock.mode()))
                .distinct()
                .limit(MOST_LISTED)
                .toList())
        .setRewritten(applied.generalise(rewritten).limit(MOST_LISTED).toList())
        .setReshaped(Footprint.listed(applied.generalise(footprint.reshaped())))
        .setDrew(footprint.drawsFromSequence())
        .setTenants(applied.summary())
        .build();
  }

  /** Anything but the script's own error is retried fleet-wide, as in a real run. */
  public Result<Rehearsed> failed(SQLException error) {
    Failure failure = ScriptErrors.of(error, run);
    return failure.getCause() == Cause.SCRIPT
        ? new Result.Succeeded<>(
            Rehearsed.newBuilder().setRound(round).setMillis(millis()).setFailure(failure).build())
        : new Result.Failed<>(failure);
  }

  private long millis() {
    return Duration.ofNanos(System.nanoTime() - began).toMillis();
  }
}
