package dev.lockstep.postgres;

import java.sql.SQLException;
import java.util.List;

/** Finds a node's temporary objects and tombstones by name, and drops them. */
final class Leftovers {
  /** In the order in which they can be dropped: a tablespace must be empty. */
  private static final String FIND =
      """
      WITH prefix (low, high) AS (VALUES (?::name, (? || '~')::name), (?::name, (? || '~')::name))
      SELECT relname, 1, pg_catalog.format('DROP INDEX CONCURRENTLY IF EXISTS %s.%I', relnamespace::pg_catalog.regnamespace, relname)
      FROM prefix, pg_catalog.pg_class WHERE relname > low AND relname < high AND relkind = 'i'
      UNION ALL SELECT datname, 2, pg_catalog.format('DROP DATABASE IF EXISTS %I WITH (FORCE)', datname)
      FROM prefix, pg_catalog.pg_database WHERE datname > low AND datname < high
      UNION ALL SELECT spcname, 3, pg_catalog.format('DROP TABLESPACE IF EXISTS %I', spcname)
      FROM prefix, pg_catalog.pg_tablespace WHERE spcname > low AND spcname < high
      ORDER BY 2, 1
      """;

  /**
   * What an interrupted REINDEX CONCURRENTLY leaves. Ours are younger than the version's ledger
   * row.
   */
  private static final String REINDEXED =
      """
      SELECT pg_catalog.format('DROP INDEX CONCURRENTLY IF EXISTS %s.%I', c.relnamespace::pg_catalog.regnamespace, c.relname)
      FROM pg_catalog.pg_index i
      JOIN pg_catalog.pg_class c ON c.oid = i.indexrelid
      JOIN lockstep.applied a ON a.node = ? AND a.version = ?
      WHERE NOT i.indisvalid AND c.relname ~ '_cc(new|old)[0-9]*$'
        AND pg_catalog.age(c.xmin) BETWEEN 0 AND pg_catalog.age(a.xmin)
      """;

  private record Leftover(String name, String drop) {}

  private final Identity identity;

  Leftovers(Identity identity) {
    this.identity = identity;
  }

  List<Long> sagas(Db db) throws SQLException {
    return find(db, identity.prefix(Identity.TEMPORARY), identity.prefix(Identity.TOMBSTONE))
        .stream()
        .map(leftover -> identity.sagaOf(leftover.name()))
        .distinct()
        .toList();
  }

  void drop(Db db, long saga) throws SQLException {
    dropAll(
        db,
        find(
                db,
                identity.prefix(Identity.TEMPORARY, saga),
                identity.prefix(Identity.TOMBSTONE, saga))
            .stream()
            .map(Leftover::drop)
            .toList());
  }

  void dropReindexed(Db db, long version) throws SQLException {
    dropAll(db, db.texts(REINDEXED, identity.node(), version));
  }

  /** One that cannot be dropped does not keep the others. */
  private static void dropAll(Db db, List<String> drops) throws SQLException {
    SQLException first = null;
    for (String drop : drops) {
      try {
        db.send(drop);
      } catch (SQLException e) {
        first = first == null ? e : first;
      }
    }
    if (first != null) {
      throw first;
    }
  }

  private static List<Leftover> find(Db db, String temporary, String tombstone)
      throws SQLException {
    return db.list(
        FIND,
        row -> new Leftover(row.getString(1), row.getString(3)),
        temporary,
        temporary,
        tombstone,
        tombstone);
  }
}
