package dev.lockstep.doctor;

import dev.lockstep.connection.Db;
import dev.lockstep.input.Texts;
import dev.lockstep.ledger.Ledger;
import dev.lockstep.ledger.LedgerLayout;
import dev.lockstep.schemas.Finding;
import dev.lockstep.schemas.Level;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.session.NodeNames;
import dev.lockstep.tenant.Census;
import dev.lockstep.tenant.LockTable;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** What a node with tenants needs besides. */
final class TenantChecks {
  /** What a new table takes that has a serial key and a text column. */
  private static final int LOCKS_OF_A_TABLE = 11;

  /**
   * The table of one name that has the most partitions and indexes, on average over some schemas.
   */
  private static final String WIDEST =
      """
      SELECT relname, pg_catalog.ceil(pg_catalog.sum(tables) / ?::numeric), pg_catalog.ceil(pg_catalog.sum(indexes) / ?::numeric) FROM (
        SELECT root.relname, pg_catalog.count(*) FILTER (WHERE i.indexrelid IS NULL) AS tables, pg_catalog.count(i.indexrelid) AS indexes
        FROM pg_catalog.pg_class c LEFT JOIN pg_catalog.pg_index i ON i.indexrelid = c.oid
          JOIN pg_catalog.pg_class root ON root.oid = coalesce(pg_catalog.pg_partition_root(coalesce(i.indrelid, c.oid))::oid, i.indrelid, c.oid)
        WHERE c.relkind IN ('r', 'p', 'i', 'I') AND c.relnamespace = ANY (?::bigint[]::oid[]) AND root.relkind IN ('r', 'p') GROUP BY 1) trees
      GROUP BY 1 ORDER BY pg_catalog.sum(tables + indexes) DESC, 1 LIMIT 1
      """;

  /** The tenants that stand for all, spread over their names. */
  private static final int SAMPLE = 200;

  /** {@code tables} counts it with its partitions. */
  private record Widest(String name, long tables, long indexes) {}

  private TenantChecks() {}

  static List<Finding> of(Db db, String node, Tenancy tenancy) throws SQLException {
    // Reading takes no fleet's id.
    Ledger ledger = new Ledger(new NodeNames("", node));
    if (!db.exists(LedgerLayout.IS_ALLOWED)) {
      return List.of();
    }
    Census census = Census.take(db, ledger, tenancy);
    return List.of(
        tenants(census, node, tenancy),
        lockTable(LockTable.Usage.of(db, db.pid()), census.active().size(), widest(db, census)));
  }

  private static Finding tenants(Census census, String node, Tenancy tenancy) {
    List<Census.Entry> barred = census.all().stream().filter(Census.Entry::stopsSagas).toList();
    List<Census.Entry> faulty = barred.isEmpty() ? census.leftOut() : barred;
    if (faulty.isEmpty()) {
      return new Finding(
          "tenants",
          Level.OK,
          Texts.count(census.active().size() + census.ahead().size(), "tenant")
              + " under the pattern "
              + tenancy.getPattern(),
          null);
    }
    return new Finding(
        "tenants",
        barred.isEmpty() ? Level.WARNING : Level.ERROR,
        (barred.isEmpty() ? "sagas leave out " : "sagas abort at ")
            + Texts.names(
                faulty.stream()
                    .map(
                        entry ->
                            entry.name()
                                + (barred.isEmpty() ? " (" + census.word(entry) + ")" : ""))
                    .toList()),
        faulty.get(0).name() + ": " + census.advice(faulty.get(0), node));
  }

  private static Optional<Widest> widest(Db db, Census census) throws SQLException {
    List<Census.Entry> all = census.active();
    long[] sample =
        IntStream.iterate(0, i -> i < all.size(), i -> i + Math.max(1, all.size() / SAMPLE))
            .mapToLong(i -> all.get(i).finding().schema())
            .toArray();
    return sample.length == 0
        ? Optional.empty()
        : db.first(
            WIDEST,
            row -> new Widest(row.getString(1), row.getLong(2), row.getLong(3)),
            sample.length,
            sample.length,
            sample);
  }

  private static Finding lockTable(LockTable.Usage usage, int own, Optional<Widest> widest) {
    long tenants = Math.max(own, usage.tenants());
    long each = usage.space().usable() / Math.max(1, tenants);
    long need =
        Math.max(
            LOCKS_OF_A_TABLE, widest.map(table -> table.tables() + table.indexes()).orElse(0L));
    String message =
        "the lock table holds "
            + usage.space().size()
            + " locks, so a script can take "
            + each
            + " in each of this instance's "
            + Texts.count(tenants, "tenant");
    return each >= need
        ? new Finding("lock-table", Level.OK, message, null)
        : new Finding(
            "lock-table",
            Level.WARNING,
            message
                + widest
                    .filter(table -> table.tables() + table.indexes() > LOCKS_OF_A_TABLE)
                    .map(
                        table ->
                            "; table "
                                + table.name()
                                + " has "
                                + Texts.count(table.tables() - 1, "partition")
                                + " and "
                                + table.indexes()
                                + " indexes, so a new column takes at least "
                                + table.tables()
                                + ", and a change of its rows "
                                + need)
                    .orElse(
                        "; a new column takes 1 to 3, and a new table about " + LOCKS_OF_A_TABLE),
            "Give such a script --tenant-batch "
                + usage.space().batchFor((double) need, usage.nodes())
                + ". Or ALTER SYSTEM SET max_locks_per_transaction = "
                + usage.space().settingFor(need * tenants)
                + " or more, on the standbys first, and restart.");
  }
}
