package dev.lockstep.outlook;

import dev.lockstep.catalog.QueryPlan;
import dev.lockstep.connection.Db;
import dev.lockstep.operation.Table;
import java.sql.SQLException;
import java.util.List;

/**
 * A table with its partitions and heirs, in numbers. One that is yet to be made has {@link #NEW}.
 *
 * @param bytes with their indexes
 * @param tables those of them that have a file
 * @param toasts those that have a second one for long values
 * @param parts their constraints, defaults and triggers
 */
record Extent(long bytes, long members, long tables, long toasts, long indexes, long parts) {
  static final Extent NEW = new Extent(0, 1, 1, 1, 1, 2);

  private static final String MEASURE =
      """
      SELECT coalesce(pg_catalog.sum(pg_catalog.pg_total_relation_size(c.oid)), 0), pg_catalog.count(*), pg_catalog.count(nullif(relfilenode, 0)), pg_catalog.count(nullif(reltoastrelid, 0)),
        pg_catalog.sum((SELECT pg_catalog.count(*) FROM pg_catalog.pg_index WHERE indrelid = c.oid)),
        pg_catalog.sum((SELECT pg_catalog.count(*) FROM pg_catalog.pg_constraint WHERE conrelid = c.oid) + (SELECT pg_catalog.count(*) FROM pg_catalog.pg_attrdef WHERE adrelid = c.oid)
          + (SELECT pg_catalog.count(*) FROM pg_catalog.pg_trigger WHERE tgrelid = c.oid))
      FROM pg_catalog.pg_class c WHERE c.oid = ANY (?::bigint[]::oid[])
      """;

  /** A leaf of a B-tree has 12 bytes beside each entry's values, and is filled to nine tenths. */
  private static final String ENTRY =
      """
      SELECT (12 + 8 * pg_catalog.ceil(coalesce(pg_catalog.sum(coalesce((SELECT pg_catalog.max(avg_width) FROM pg_catalog.pg_stats s WHERE (schemaname, tablename, s.attname) = (nspname, relname, a.attname)),
        CASE WHEN attlen > 0 THEN attlen ELSE 32 END)), 8) / 8.0)) / 0.9
      FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_class c ON c.oid = attrelid JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
      WHERE attrelid = ?::bigint::oid AND a.attname = ANY (?::name[])
      """;

  static Extent of(Db db, Table table) throws SQLException {
    return db.list(
            MEASURE,
            row ->
                new Extent(
                    row.getLong(1),
                    row.getLong(2),
                    row.getLong(3),
                    row.getLong(4),
                    row.getLong(5),
                    row.getLong(6)),
            table.members(db))
        .get(0);
  }

  /**
   * As PostgreSQL expects of a big table. A small one is counted, because a guess would be far off.
   */
  static long rows(Db db, Table table) throws SQLException {
    return table.big()
        ? QueryPlan.ifValid(db, "SELECT FROM " + table.name()).map(QueryPlan::rows).orElse(0L)
        : db.tryOut(
                () -> {
                  return Long.valueOf(
                      db.ask("SELECT pg_catalog.count(*) FROM " + table.name()).get(0));
                })
            .orElse(0L);
  }

  /** The bytes that a row takes in an index on some of these columns. */
  static double indexEntry(Db db, Table table, List<String> columns) throws SQLException {
    return db.list(ENTRY, row -> row.getDouble(1), table.oid(), columns.toArray(String[]::new))
        .get(0);
  }
}
