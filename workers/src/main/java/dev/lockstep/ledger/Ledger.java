package dev.lockstep.ledger;

import dev.lockstep.connection.Db;
import dev.lockstep.history.UnknownVersions;
import dev.lockstep.log.KeptWorks;
import dev.lockstep.node.Job;
import dev.lockstep.schemas.Change;
import dev.lockstep.schemas.Label;
import dev.lockstep.schemas.Work;
import dev.lockstep.session.Fence;
import dev.lockstep.session.NodeNames;
import java.sql.SQLException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * {@code lockstep.applied}: one row per version, written in the change's own transaction. Safe for
 * use by several threads.
 */
public final class Ledger {
  public final TenantLedger tenants;
  public final TrialLedger trial;
  public final BackfillLedger backfills;

  private final NodeNames names;
  private final LedgerLayout layout = new LedgerLayout();

  public Ledger(NodeNames names) {
    this.names = names;
    tenants = new TenantLedger(names.node());
    trial = new TrialLedger(names.node());
    backfills = new BackfillLedger(names);
  }

  /** Call it before anything is written, and only with the node's seat. */
  public LedgerLayout open(Fence fence) throws SQLException {
    layout.bringUpToDate(fence.acting);
    return layout;
  }

  /** Of a node that may have no ledger yet. */
  public long version(Db db) throws SQLException {
    return highest(db, "node", names.node());
  }

  /** The highest version that any node of this fleet has written here. */
  public long highest(Db db) throws SQLException {
    return highest(db, "fleet_id", names.fleetId());
  }

  private static long highest(Db db, String column, String value) throws SQLException {
    return !LedgerLayout.has(db, "applied")
        ? 0
        : db.list(
                "SELECT coalesce(pg_catalog.max(version), 0) FROM lockstep.applied WHERE "
                    + column
                    + " = ? AND node NOT LIKE '%"
                    + TrialLedger.SUFFIX
                    + "'",
                row -> row.getLong(1),
                value)
            .get(0);
  }

  /**
   * Whether a database of that name exists whose catalog row none of this node's versions wrote.
   */
  public boolean isStranger(Db db, String database) throws SQLException {
    return db.exists(
        "SELECT FROM pg_catalog.pg_database d WHERE datname = ?::name AND NOT EXISTS (SELECT FROM lockstep.applied a WHERE a.node = ? AND a.xmin = d.xmin)",
        database,
        names.node());
  }

  /** Whether the version is applied; if so, whether by a re-run. */
  public Optional<Boolean> find(Db db, long version) throws SQLException {
    return db.ask("SELECT rerun " + fromRow(version)).stream().findFirst().map("t"::equals);
  }

  /** The clauses that select a version's row. */
  public String fromRow(long version) {
    return "FROM lockstep.applied WHERE node = "
        + Db.literal(names.node())
        + " AND version = "
        + version
        + " AND fleet_id = "
        + Db.literal(names.fleetId());
  }

  /**
   * The statement that writes a job's row. It comes first in the transaction, where it blocks any
   * second run. It violates a constraint unless the node's last row is the version before.
   */
  public String writing(Job job, boolean rerun, boolean onTrial) {
    String node = Db.literal(names.node());
    String fleetId = Db.literal(names.fleetId());
    String last =
        "SELECT version, fleet_id FROM lockstep.applied WHERE node = "
            + node
            + " ORDER BY version DESC LIMIT 1";
    String fits = "version = " + (job.version() - 1) + " AND fleet_id = " + fleetId;
    String version =
        job.version() > 1
            ? "version + 1 FROM (" + last + ") last WHERE " + fits
            : "1 WHERE NOT EXISTS (SELECT FROM (" + last + ") last WHERE NOT (" + fits + "))";
    return inserting(
        onTrial ? trial.name() : node,
        "(SELECT " + version + ")",
        job.work().getId(),
        rerun,
        job.work(),
        true,
        onTrial && job.isByTenant());
  }

  /** The statement that gives an adopted node the row of a version that it has not run itself. */
  public String copying(Change change) {
    Work work = change.getWork();
    boolean known = !work.getId().equals(UnknownVersions.idOf(change.getVersion()));
    return inserting(
        Db.literal(names.node()),
        Long.toString(change.getVersion()),
        known ? work.getId() : "",
        false,
        known ? work : null,
        !change.getRecovered(),
        false);
  }

  /** Whether {@link #writing} keeps a script, unless that has a password. */
  public boolean keepsWorks() {
    return layout.keepsWorks();
  }

  private String inserting(
      String node,
      String version,
      String saga,
      boolean rerun,
      @Nullable Work work,
      boolean hasScript,
      boolean byTenant) {
    Label label = layout.hasLabels() && work != null ? work.getLabel() : null;
    Optional<byte[]> kept =
        layout.keepsWorks() && work != null && hasScript
            ? KeptWorks.encode(work)
            : Optional.empty();
    return "INSERT INTO lockstep.applied (node, version, fleet_id, saga, rerun"
        + (label == null ? "" : ", migration, checksum, details")
        + (kept.isEmpty() ? "" : ", work")
        + ") VALUES ("
        + String.join(
            ", ",
            node,
            version,
            Db.literal(names.fleetId()),
            Db.literal(saga),
            Boolean.toString(rerun))
        + (label == null ? "" : ", " + Labels.values(label, byTenant))
        + kept.map(bytes -> ", " + Db.literal(bytes)).orElse("")
        + ")";
  }
}
