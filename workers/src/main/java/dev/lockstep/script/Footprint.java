package dev.lockstep.script;

import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.Db;
import dev.lockstep.connection.Replies;
import dev.lockstep.session.Fence;
import dev.lockstep.session.NodeNames;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What an open transaction means for the application: whether it can block it, and which result
 * columns change.
 */
final class Footprint {
  private static final int MOST_RESHAPED = 5000;

  /** A hash of 64 bits, because a wide table's columns take three times as long to print. */
  private static final String SHAPE =
      """
      hash_array_extended(ARRAY(
          SELECT hashnameextended(attname, hashoidextended(atttypid, hashoidextended(attcollation, atttypmod)))
          FROM pg_attribute WHERE attrelid = %s AND attnum > 0 AND NOT attisdropped ORDER BY attnum), 0)
      """;

  /**
   * Asked from outside the transaction, where only what existed before it is visible. Row locks do
   * not show, so any lock that DML takes counts. A lock on a staged database blocks nobody.
   */
  private static final String LOCKED =
      """
      SELECT c.oid::regclass::text, CASE WHEN l.mode = 'AccessExclusiveLock' AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND coalesce(c.relnamespace::bigint = ANY (nullif(?::bigint[], '{}')), true) THEN %s END,
             CASE WHEN c.relkind = 'S' THEN l.mode END
      FROM pg_locks l LEFT JOIN LATERAL (SELECT oid, relname, relkind, relnamespace, relpersistence FROM pg_class WHERE oid = l.relation OFFSET 0) c ON true
      WHERE l.pid = ? AND l.mode NOT IN ('AccessShareLock', 'ShareUpdateExclusiveLock') AND (l.relation >= 16384 OR l.locktype = 'object') AND (
        (c.relnamespace <> 'lockstep'::regnamespace AND c.relpersistence <> 't' AND c.relname !~ '^lockstep_tmp_.*_x' AND c.relnamespace::regnamespace::text !~ '^lockstep_tmp_')
        OR (l.locktype = 'object' AND l.mode = 'AccessExclusiveLock' AND NOT EXISTS (
           SELECT FROM pg_database d WHERE l.classid = d.tableoid AND l.objid = d.oid AND starts_with(datname, '%s'))))
      """
          .formatted(SHAPE.formatted("c.oid"), NodeNames.TEMPORARY);

  /** Follows the names and shapes that the relations had before. */
  private static final String CHANGED =
      ") before (name, shape) WHERE to_regclass(name) IS NULL OR shape <> "
          + SHAPE.formatted("to_regclass(name)");

  private record Locked(
      @Nullable String name, @Nullable Long shape, @Nullable String sequenceLock) {}

  private final Db transaction;
  private final List<Locked> locked;

  /**
   * Both connections must have an empty search path, so that names come out qualified. If any
   * {@code schemas} are given, only their result columns are compared.
   */
  Footprint(Db transaction, Fence fence, long[] schemas) throws SQLException {
    locked =
        fence.db.listOften(
            LOCKED,
            row -> new Locked(row.getString(1), row.getObject(2, Long.class), row.getString(3)),
            schemas,
            transaction.pid());
    this.transaction = transaction;
  }

  /** Lets the fence's backend load its caches and plan the look while nothing is locked. */
  static void warm(Fence fence) throws SQLException {
    var unused = fence.db.listOften(LOCKED, row -> true, new long[0], 0);
  }

  boolean blocking() {
    return !locked.isEmpty();
  }

  /**
   * A sequence that has a stronger lock too was altered or exchanged, which a rollback undoes. The
   * transaction must still be open.
   */
  boolean drawsFromSequence() throws SQLException {
    return locked.stream()
            .filter(each -> each.sequenceLock() != null)
            .collect(Collectors.groupingBy(each -> requireNonNull(each.name())))
            .values()
            .stream()
            .anyMatch(
                locks ->
                    locks.size() == 1 && "RowExclusiveLock".equals(locks.get(0).sequenceLock()))
        && hasDrawn();
  }

  /**
   * To set a sequence or to read it takes the same lock as to draw from it. An identity column
   * draws without the privilege that this question needs.
   */
  private boolean hasDrawn() throws SQLException {
    return transaction
        .tryOut(
            () -> {
              try {
                transaction.send("SELECT pg_catalog.lastval()");
                return true;
              } catch (SQLException e) {
                if ("55000".equals(e.getSQLState())) {
                  return false;
                }
                throw e;
              }
            })
        .orElse(true);
  }

  /** Asks the transaction which result columns it has changed. */
  List<String> reshaped() throws SQLException {
    return reshaped(List.of(), new Replies());
  }

  /** The statements of {@code then} travel with the question, and must give no rows. */
  List<String> reshaped(List<String> then, Replies replies) throws SQLException {
    StringJoiner before = new StringJoiner(", ").setEmptyValue("");
    for (Locked relation : locked) {
      if (relation.shape() != null) {
        before.add(
            "(" + Db.literal(requireNonNull(relation.name())) + ", " + relation.shape() + ")");
      }
    }
    List<String> statements = new ArrayList<>(then);
    if (before.length() > 0) {
      statements.add(0, "SELECT name FROM (VALUES " + before + CHANGED);
    }
    if (!statements.isEmpty()) {
      transaction.send(statements, replies);
    }
    return replies.texts();
  }

  static List<String> listed(Stream<String> reshaped) {
    return reshaped.sorted().limit(MOST_RESHAPED).toList();
  }
}
