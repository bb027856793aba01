package dev.lockstep.ledger;

import dev.lockstep.connection.Db;
import dev.lockstep.log.Codec;
import dev.lockstep.node.Job;
import java.sql.SQLException;
import java.util.Base64;
import java.util.List;
import java.util.Optional;

/**
 * {@code lockstep.serverless}: what one run without a server leaves for the next, in the place of a
 * log. A node's row speaks only while its fleet and version are the ledger's, so a server that
 * takes over need not delete it.
 */
public final class RunLedger {
  private static final String CREATE =
      """
      CREATE TABLE lockstep.serverless (
        node text PRIMARY KEY, fleet_id text NOT NULL, version bigint NOT NULL, members text[] NOT NULL, tenants text NOT NULL,
        unfinished boolean NOT NULL, saga bigint, bystander boolean, work text)
      """;

  private static final String WRITE =
      """
      INSERT INTO lockstep.serverless VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (node) DO UPDATE
      SET (fleet_id, version, members, tenants, unfinished, work) =
        (excluded.fleet_id, excluded.version, excluded.members, excluded.tenants, excluded.unfinished, NULL) RETURNING true
      """;

  /**
   * {@code tenants} is their pattern, or empty. {@code unfinished} stays true if the run is killed.
   */
  public record Note(
      String fleetId, long version, List<String> members, String tenants, boolean unfinished) {}

  private final String node;

  public RunLedger(String node) {
    this.node = node;
  }

  /** {@code fleetId} and {@code version} are the ledger's. */
  Optional<Note> read(Db db, String fleetId, long version) throws SQLException {

    return db.first(
        "SELECT fleet_id, members, tenants, unfinished FROM lockstep.serverless WHERE node = ? AND version = ? AND ? IN ('', fleet_id)",
        row ->
            new Note(
                row.getString(1),
                version,
                List.of((String[]) row.getArray(2).getArray()),
                row.getString(3),
                row.getBoolean(4)),
        node,
        version,
        fleetId);
  }

  /** It also forgets the last job. The schema must be there. */
  public void write(Db db, Note note) throws SQLException {
    if (!LedgerLayout.has(db, "serverless")) {
      db.execute(CREATE);
    }
    db.exists(
        WRITE,
        node,
        note.fleetId(),
        note.version(),
        note.members().toArray(String[]::new),
        note.tenants(),
        note.unfinished());
  }

  /**
   * The statement, for a job's own transaction, that keeps all that another node needs to run it
   * again.
   */
  public String keeping(Job job) {
    return "UPDATE lockstep.serverless SET version = "
        + job.version()
        + ", saga = "
        + job.saga()
        + ", bystander = "
        + job.bystander()
        + ", work = '"
        + Base64.getEncoder().encodeToString(Codec.WORK.encode(job.work()))
        + "' WHERE node = "
        + Db.literal(node);
  }

  /**
   * What an adoption's transaction runs, since a person has taken over from any run that was cut
   * short. It may be empty.
   */
  public String forgetting(Db db) throws SQLException {
    return LedgerLayout.has(db, "serverless")
            && db.exists("SELECT WHERE has_table_privilege('lockstep.serverless', 'DELETE')")
        ? "DELETE FROM lockstep.serverless WHERE unfinished AND node = " + Db.literal(node) + "; "
        : "";
  }

  /** The last job that an unfinished run has committed here. */
  public Optional<Job> lastJob(Db db) throws SQLException {
    return db.first(
        "SELECT saga, version, work, bystander FROM lockstep.serverless WHERE node = ? AND work IS NOT NULL",
        row ->
            Job.decided(
                row.getLong(1),
                row.getLong(2),
                Codec.WORK.decode(Base64.getDecoder().decode(row.getString(3))),
                row.getBoolean(4)),
        node);
  }
}
