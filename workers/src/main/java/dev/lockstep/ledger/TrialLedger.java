package dev.lockstep.ledger;

import dev.lockstep.connection.Db;
import dev.lockstep.log.Codec;
import dev.lockstep.node.Job;
import dev.lockstep.plan.Plans;
import dev.lockstep.schemas.TrialRow;
import dev.lockstep.schemas.Work;
import java.sql.SQLException;
import java.util.Optional;

/**
 * A canary's row for its trial. It stands in {@code lockstep.applied} under the node's name with a
 * suffix, at the version that the trial would make, so it is no part of the node's history. It is
 * written with the trial's change, and deleted as that becomes a version or is taken back. So it is
 * there exactly as long as the change is on trial.
 */
public final class TrialLedger {
  static final String SUFFIX = "@trial";

  private static final String UID = "details ->> 'uid'";

  private final String node;

  public TrialLedger(String node) {
    this.node = node;
  }

  /** What its column {@code node} holds, as SQL. */
  public String name() {
    return Db.literal(node + SUFFIX);
  }

  /** Whether the node has this saga's change on trial; if so, whether by a re-run. */
  public Optional<Boolean> find(Db db, Job job) throws SQLException {
    return !Plans.isTrial(job.options())
        ? Optional.empty()
        : db.first(
            "SELECT rerun FROM " + LedgerLayout.APPLIED + where(job.uid()),
            row -> row.getBoolean(1));
  }

  /** The node must have a ledger. */
  public Optional<TrialRow> at(Db db, long version) throws SQLException {
    return db.first(
        "SELECT saga, coalesce("
            + UID
            + ", ''), details -> 'byTenant' IS NOT NULL FROM "
            + LedgerLayout.APPLIED
            + " WHERE node = "
            + name()
            + " AND version = "
            + version,
        row -> new TrialRow(row.getString(1), row.getString(2), row.getBoolean(3)));
  }

  /** Empty if its script has a password. */
  public Optional<Work> work(Db db, long version) throws SQLException {
    return LedgerHistory.work(db, node + SUFFIX, version).map(Codec.WORK::decode);
  }

  public String deleting(String uid) {
    return "DELETE " + fromRow(uid);
  }

  /** The clauses that select the row. */
  public String fromRow(String uid) {
    return "FROM lockstep.applied" + where(uid);
  }

  private String where(String uid) {
    return " WHERE node = " + name() + " AND " + UID + " = " + Db.literal(uid);
  }

  /**
   * Whether the node has this saga's change on trial, and its tenants held something before the
   * fleet's first script.
   */
  public boolean isPartial(Db db, Job job) throws SQLException {
    return db.exists(
        "SELECT FROM "
            + LedgerLayout.APPLIED
            + where(job.uid())
            + " AND details -> 'partial' IS NOT NULL");
  }
}
