package dev.lockstep.tenant;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.probe.LockSpace;
import dev.lockstep.schemas.Cause;
import dev.lockstep.session.Fence;
import dev.lockstep.session.RaisedError;
import java.sql.SQLException;
import java.util.Locale;

/**
 * The server's lock table, which all its databases share. A transaction keeps its locks in every
 * tenant until it ends, and a full table fails the application's queries too. So the transaction is
 * measured as it goes, and stopped while there is still room.
 */
public final class LockTable {

  private static final String LOOK =
      """
      SELECT pg_catalog.current_setting('max_locks_per_transaction')::int,
        (SELECT 1 + pg_catalog.sum(pg_catalog.current_setting(name)::int) FROM pg_catalog.unnest(ARRAY[
          'max_connections', 'max_worker_processes', 'max_wal_senders', 'max_prepared_transactions',
          CASE WHEN pg_catalog.current_setting('server_version_num')::int < 180000 THEN 'autovacuum_max_workers' ELSE 'autovacuum_worker_slots' END]) name),
        pg_catalog.count(*) FILTER (WHERE pid = ?), pg_catalog.count(*) FILTER (WHERE pid IS DISTINCT FROM ? AND NOT fastpath AND mode <> 'SIReadLock'),
        pg_catalog.count(*) FILTER (WHERE locktype = 'advisory' AND classid = %1$d),
        coalesce(pg_catalog.sum(objid::bigint) FILTER (WHERE locktype = 'advisory' AND classid = %1$d), 0)
      FROM pg_catalog.pg_locks
      """
          .formatted(Fence.TENANTS);

  /**
   * The table at one moment.
   *
   * @param nodes those on this server that have tenants
   * @param tenants of all those nodes
   */
  public record Usage(LockSpace space, long own, long others, int nodes, long tenants) {
    public static Usage of(Db db, int pid) throws SQLException {
      return db.list(
              LOOK,
              row ->
                  new Usage(
                      new LockSpace(row.getInt(1), row.getInt(2)),
                      row.getLong(3),
                      row.getLong(4),
                      row.getInt(5),
                      row.getLong(6)),
              pid,
              pid)
          .get(0);
    }
  }

  private final ScriptRun run;
  private final int pid;
  private final int tenants;
  private long afterFirst;
  private int nextLook = 1;

  public LockTable(ScriptRun run, Db transaction, int tenants) {
    this.run = run;
    this.pid = transaction.pid();
    this.tenants = tenants;
  }

  /** Whether to call {@link #check} now that so many tenants are done. */
  public boolean isDue(int done) {
    return done == nextLook && done < tenants;
  }

  /** Throws unless the remaining tenants will fit. */
  public void check(int done) throws SQLException {
    Usage usage = Usage.of(run.fence.db, pid);
    afterFirst = done == 1 ? usage.own() : afterFirst;
    // The first tenant's count includes the locks that a transaction takes only once.
    double each = done == 1 ? usage.own() : Math.max(0, usage.own() - afterFirst) / (done - 1.0);
    long room = usage.space().usable() - usage.own() - usage.others();
    long rest = (long) Math.ceil(each * (tenants - done));
    if ((done == 1 ? each : rest) > room) {
      run.leaveTenant();
      throw tooMany(usage, each, usage.own() + rest);
    }
    // Every node of the server may be taking locks as fast. Together they get half the room before
    // the next look.
    long step = (long) (room / (2 * Math.max(1, usage.nodes()) * Math.max(1, each)));
    nextLook = done + (int) Math.max(1, Math.min(step, 3L * done + 4));
  }

  private RaisedError tooMany(Usage usage, double each, long own) {
    long all =
        Math.max(
            own + usage.others(),
            own + (long) (each * (usage.tenants() - tenants)) + 100L * usage.nodes());
    return new RaisedError(
        Cause.SCRIPT,
        "53200",
        String.format(
            Locale.ROOT,
            "the script would fill PostgreSQL's lock table, so it was stopped: it takes about %d locks in each of %d tenants, the table holds %d, and others use %d. It needs max_locks_per_transaction = %d, and that is %d",
            Math.max(1, Math.round(each)),
            tenants,
            usage.space().size(),
            usage.others(),
            usage.space().settingFor(all),
            usage.space().setting()),
        LockSpace.wayOn(
            run.job.work().getPlan(),
            Math.min(usage.space().batchFor(each, usage.nodes()), Math.max(1, tenants / 2))));
  }
}
