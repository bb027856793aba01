package dev.lockstep.ledger;

import dev.lockstep.connection.Db;
import dev.lockstep.session.Diagnosis;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Creates the ledger's tables, and adds what those of earlier releases lack. Where it may not, the
 * ledger works on without labels or scripts, and {@code doctor} says so.
 */
public final class LedgerLayout {
  private static final Logger LOG = LoggerFactory.getLogger(LedgerLayout.class);
  private static final long RETRY = Duration.ofMinutes(1).toNanos();

  /**
   * The key includes the node, so that a logical replica's own rows do not clash with its
   * publisher's.
   */
  private static final String CREATE =
      """
      CREATE TABLE lockstep.applied (
        node text NOT NULL, version bigint NOT NULL, fleet_id text NOT NULL, saga text NOT NULL,
        rerun boolean NOT NULL, applied_at timestamptz NOT NULL DEFAULT now(), PRIMARY KEY (node, version));
      """;

  public static final String UPGRADE =
      "ALTER TABLE lockstep.applied ADD IF NOT EXISTS migration text, ADD IF NOT EXISTS checksum text, ADD IF NOT EXISTS details jsonb, ADD IF NOT EXISTS work bytea;"
          + " CREATE TABLE IF NOT EXISTS lockstep.recorded_migrations (node text, key text, fleet_id text NOT NULL, name text NOT NULL,"
          + " rank text NOT NULL, checksum text NOT NULL, status text NOT NULL, version bigint NOT NULL, revision bigint NOT NULL,"
          + " PRIMARY KEY (node, key))";

  /**
   * The table {@code applied} with every column, in any layout: a name that it lacks is taken from
   * the outer row of nulls.
   */
  static final String APPLIED =
      "(SELECT own.* FROM (SELECT NULL::text AS migration, NULL::text AS checksum, NULL::jsonb AS details, NULL::bytea AS work) absent,"
          + " LATERAL (SELECT node, version, fleet_id, saga, rerun, applied_at, migration, checksum, details, work FROM lockstep.applied) own) a";

  /** Gives a row if the current role can keep the ledger. */
  public static final String IS_ALLOWED =
      """
      SELECT WHERE CASE
        WHEN to_regnamespace('lockstep') IS NULL THEN has_database_privilege(current_database(), 'CREATE')
        WHEN NOT has_schema_privilege('lockstep', 'USAGE') THEN false
        WHEN to_regclass('lockstep.applied') IS NULL THEN has_schema_privilege('lockstep', 'CREATE')
        ELSE has_table_privilege('lockstep.applied', 'SELECT') AND has_table_privilege('lockstep.applied', 'INSERT') END
      """;

  /** A subscriber that lacks a published column stops replicating altogether. */
  static final String IS_PUBLISHED =
      "SELECT FROM pg_publication_tables WHERE schemaname = 'lockstep'";

  private volatile boolean labels;
  private volatile boolean works;
  private @Nullable Long triedAt;

  /** It needs no privilege on the schema. */
  public static boolean has(Db db, String table) throws SQLException {
    return db.exists(
        "SELECT FROM pg_catalog.pg_class WHERE relname = ?::name AND relnamespace = (SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = 'lockstep')",
        table);
  }

  /** Those that it has, each with whether this role may read it. */
  static Map<String, Boolean> tables(Db db) throws SQLException {
    return db
        .list(
            "SELECT relname, pg_catalog.has_table_privilege(oid, 'SELECT') FROM pg_catalog.pg_class WHERE relname IN ('applied', 'recorded_migrations', 'serverless') AND relnamespace = (SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = 'lockstep')",
            row -> Map.entry(row.getString(1), row.getBoolean(2)))
        .stream()
        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  public static boolean isUpToDate(Db db) throws SQLException {
    return hasColumn(db, "applied", "work");
  }

  static boolean hasColumn(Db db, String table, String column) throws SQLException {
    return db.exists(
        "SELECT FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_class c ON c.oid = attrelid WHERE relname = ?::name AND relnamespace = pg_catalog.to_regnamespace('lockstep') AND attname = ?::name",
        table,
        column);
  }

  public boolean keepsWorks() {
    return works;
  }

  public boolean hasLabels() {
    return labels;
  }

  /**
   * CREATE ... IF NOT EXISTS would need the privilege to create even where a DBA has done it
   * already.
   */
  public synchronized void bringUpToDate(Db db) throws SQLException {
    if (works || (triedAt != null && System.nanoTime() - triedAt < RETRY)) {
      return;
    }
    works = isUpToDate(db) || (has(db, "applied") ? upgrade(db) : create(db));
    labels = works || (has(db, "recorded_migrations") && hasColumn(db, "applied", "details"));
    triedAt = System.nanoTime();
  }

  private static boolean create(Db db) throws SQLException {
    boolean hasSchema = db.exists("SELECT FROM pg_namespace WHERE nspname = 'lockstep'");
    db.execute(
        (hasSchema ? "" : "CREATE SCHEMA lockstep; ")
            + CREATE
            + UPGRADE
            + "; "
            + BackfillLedger.CREATE);
    return true;
  }

  private boolean upgrade(Db db) throws SQLException {
    String obstacle = "it is in a publication";
    try {
      if (!db.exists(IS_PUBLISHED)) {
        db.execute(UPGRADE);
        return true;
      }
    } catch (SQLException e) {
      if (db.isClosed()) {
        throw e;
      }
      obstacle = Diagnosis.message(e);
    }
    if (triedAt == null) {
      LOG.warn(
          "the ledger at {} keeps its older layout ({}); see lockstep doctor",
          db.address(),
          obstacle);
    }
    return false;
  }
}
