package dev.lockstep.postgres;

import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What an open transaction means for the application: whether it can block it, and which result
 * columns change.
 */
record Footprint(boolean blocking, List<String> reshaped, boolean drawsFromSequence) {
  private static final int MOST_RESHAPED = 5000;

  private static final String SHAPE =
      """
      ARRAY(SELECT (attname, atttypid, atttypmod, attcollation) FROM pg_attribute
            WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum)::text
      """;

  /**
   * Asked from outside the transaction, where only what existed before it is visible. Row locks do
   * not show, so any lock that DML takes counts. A lock on a staged database blocks nobody.
   */
  private static final String LOCKED =
      """
      SELECT c.oid::regclass::text, CASE WHEN l.mode = 'AccessExclusiveLock' AND c.relkind IN ('r', 'p', 'v', 'm', 'f') THEN %s END,
             c.relkind = 'S'
      FROM pg_locks l LEFT JOIN LATERAL (SELECT * FROM pg_class WHERE oid = l.relation AND l.relation >= 16384 OFFSET 0) c ON true
      WHERE l.pid = ? AND (
        (c.relnamespace <> 'lockstep'::regnamespace AND c.relpersistence <> 't'
           AND l.mode NOT IN ('AccessShareLock', 'ShareUpdateExclusiveLock'))
        OR (l.locktype = 'object' AND l.mode = 'AccessExclusiveLock' AND NOT EXISTS (
           SELECT FROM pg_database d WHERE l.classid = d.tableoid AND l.objid = d.oid AND starts_with(datname, '%s'))))
      """
          .formatted(SHAPE, Identity.TEMPORARY);

  private static final String CHANGED =
      """
      SELECT name FROM unnest(?::text[], ?::text[]) before (name, shape)
      WHERE shape IS DISTINCT FROM (SELECT %s FROM pg_class c WHERE c.oid = to_regclass(name))
      ORDER BY 1 LIMIT %d
      """
          .formatted(SHAPE, MOST_RESHAPED);

  private record Locked(@Nullable String name, @Nullable String shape, boolean sequence) {}

  /** Both connections must have an empty search path, so that names come out qualified. */
  static Footprint of(Db transaction, Fence fence) throws SQLException {
    List<Locked> locked =
        fence.db.listOften(
            LOCKED,
            row -> new Locked(row.getString(1), row.getString(2), row.getBoolean(3)),
            transaction.pid());
    List<Locked> shaped = locked.stream().filter(relation -> relation.shape() != null).toList();
    List<String> reshaped =
        shaped.isEmpty()
            ? List.of()
            : transaction.texts(
                CHANGED,
                shaped.stream().map(Locked::name).toArray(String[]::new),
                shaped.stream().map(Locked::shape).toArray(String[]::new));
    return new Footprint(!locked.isEmpty(), reshaped, locked.stream().anyMatch(Locked::sequence));
  }
}
