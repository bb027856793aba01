package dev.lockstep.script;

import dev.lockstep.connection.Db;
import dev.lockstep.node.Result;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.HeldLock;
import dev.lockstep.schemas.Rehearsed;
import dev.lockstep.schemas.Round;
import dev.lockstep.session.Sessions;
import java.sql.SQLException;
import java.time.Duration;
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

  public Rehearsed measure(Db db) throws SQLException {
    began = System.nanoTime();
    Voting.requireMode(run);
    run.watch.limitWaits(run.options().getLockTimeout());
    Transaction.Applied applied = Transaction.apply(run, sessions, db, false);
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
