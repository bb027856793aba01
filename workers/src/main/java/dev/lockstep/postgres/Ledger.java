package dev.lockstep.postgres;

import dev.lockstep.node.Effect.Job;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/** {@code lockstep.applied}: one row per version, written in the change's own transaction. */
final class Ledger {
  /**
   * The key includes the node, so that a logical replica's own rows do not clash with its
   * publisher's.
   */
  private static final String CREATE =
      """
      CREATE TABLE lockstep.applied (
        node text NOT NULL,
        version bigint NOT NULL,
        fleet_id text NOT NULL,
        saga text NOT NULL,
        rerun boolean NOT NULL,
        applied_at timestamptz NOT NULL DEFAULT now(),
        PRIMARY KEY (node, version))
      """;

  /** A row that an adoption wrote has no saga. */
  record Row(long version, String fleetId, String saga) {}

  private final Identity identity;

  Ledger(Identity identity) {
    this.identity = identity;
  }

  /**
   * CREATE ... IF NOT EXISTS would need the privilege to create even where a DBA has done it
   * already.
   */
  void createIfAbsent(Db db) throws SQLException {
    if (!db.exists("SELECT WHERE pg_catalog.to_regclass('lockstep.applied') IS NOT NULL")) {
      boolean hasSchema =
          db.exists("SELECT FROM pg_catalog.pg_namespace WHERE nspname = 'lockstep'");
      db.execute((hasSchema ? "" : "CREATE SCHEMA lockstep; ") + CREATE);
    }
  }

  /** The node's last row; if it has none, any row of another fleet, with version 0. */
  Optional<Row> last(Db db) throws SQLException {
    return db.first(
        """
        (SELECT version, fleet_id, saga FROM lockstep.applied WHERE node = ? ORDER BY version DESC LIMIT 1)
        UNION ALL (SELECT 0, fleet_id, '' FROM lockstep.applied WHERE fleet_id <> ? LIMIT 1) LIMIT 1
        """,
        row -> new Row(row.getLong(1), row.getString(2), row.getString(3)),
        identity.node(),
        identity.fleetId());
  }

  long version(Db db) throws SQLException {
    return last(db).map(Row::version).orElse(0L);
  }

  /** The highest version that any node of this fleet has written here. */
  long highest(Db db) throws SQLException {
    return db.list(
            "SELECT coalesce(pg_catalog.max(version), 0) FROM lockstep.applied WHERE fleet_id = ?",
            row -> row.getLong(1),
            identity.fleetId())
        .get(0);
  }

  /**
   * Whether a database of that name exists whose catalog row none of this node's versions wrote.
   */
  boolean isStranger(Db db, String database) throws SQLException {
    return db.exists(
        "SELECT FROM pg_catalog.pg_database d WHERE datname = ?::name AND NOT EXISTS (SELECT FROM lockstep.applied a WHERE a.node = ? AND a.xmin = d.xmin)",
        database,
        identity.node());
  }

  /** Leaves one row. Those of the node that it was copied from would mislead a later copy back. */
  void adopt(Db db, long version) throws SQLException {
    db.exists(
        """
      DELETE FROM lockstep.applied;
      INSERT INTO lockstep.applied (node, version, fleet_id, saga, rerun) VALUES (?, ?, ?, '', false)
      """,
        identity.node(),
        version,
        identity.fleetId());
  }

  /** Whether the version is applied; if so, whether by a re-run. */
  Optional<Boolean> find(Db db, long version) throws SQLException {
    Replies replies = new Replies();
    db.send(List.of("SELECT rerun " + fromRow(version)), replies);
    return replies.texts().stream().findFirst().map("t"::equals);
  }

  /** The clauses that select a version's row. */
  String fromRow(long version) {
    return "FROM lockstep.applied WHERE node = "
        + Db.literal(identity.node())
        + " AND version = "
        + version
        + " AND fleet_id = "
        + Db.literal(identity.fleetId());
  }

  /**
   * The statement that writes a job's row. It comes first in the transaction, where it blocks any
   * second run. It violates a constraint unless the node is at the version before.
   */
  String writing(Job job, boolean rerun) {
    String node = Db.literal(identity.node());
    String fleetId = Db.literal(identity.fleetId());
    String version =
        job.version() > 1
            ? "version + 1 " + fromRow(job.version() - 1)
            : "1 WHERE NOT EXISTS (SELECT FROM lockstep.applied WHERE node = %s AND (version > 0 OR fleet_id <> %s))"
                .formatted(node, fleetId);
    return "INSERT INTO lockstep.applied (node, version, fleet_id, saga, rerun) VALUES ("
        + String.join(
            ", ",
            node,
            "(SELECT " + version + ")",
            fleetId,
            Db.literal(job.work().getId()),
            Boolean.toString(rerun))
        + ")";
  }
}
