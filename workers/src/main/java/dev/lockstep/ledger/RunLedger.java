package dev.lockstep.ledger;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.lockstep.connection.Db;
import dev.lockstep.document.Json;
import dev.lockstep.log.Codec;
import dev.lockstep.log.KeptWorks;
import dev.lockstep.node.Job;
import java.sql.SQLException;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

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
        unfinished boolean NOT NULL, saga bigint, bystander boolean, work text, details jsonb)
      """;

  private static final String WRITE =
      """
      INSERT INTO lockstep.serverless (node, fleet_id, version, members, tenants, unfinished%1$s) VALUES (?, ?, ?, ?, ?, ?%2$s) ON CONFLICT (node) DO UPDATE
      SET (fleet_id, version, members, tenants, unfinished, saga, work%1$s) =
        (excluded.fleet_id, excluded.version, excluded.members, excluded.tenants, excluded.unfinished, NULL, NULL%2$s) RETURNING true
      """;

  /**
   * What a run has known of the fleet.
   *
   * @param tenants their pattern, or empty
   * @param unfinished stays true if the run is killed
   */
  public record Note(
      String fleetId,
      long version,
      List<String> members,
      String tenants,
      boolean unfinished,
      Details details) {
    public Note at(long reached, boolean stillUnfinished) {
      return new Note(fleetId, reached, members, tenants, stillUnfinished, details);
    }
  }

  /**
   * What format 2 did not note.
   *
   * @param serial rises with each run that writes, so it tells the newest note
   * @param places for each member, a digest of the address at which it was last found
   * @param without the members that the run has left out
   * @param joining the node is new, and has yet to match a member
   * @param behind why a run has left the node out, if one has
   */
  public record Details(
      long serial,
      Map<String, String> places,
      List<String> without,
      boolean joining,
      @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable String behind) {
    public static final Details NONE = new Details(0, Map.of(), List.of(), false, null);
  }

  private final String node;
  private boolean hasDetails;

  public RunLedger(String node) {
    this.node = node;
  }

  /** {@code fleetId} and {@code version} are the ledger's. */
  Optional<Note> read(Db db, String fleetId, long version) throws SQLException {

    return db.first(
        "SELECT own.* FROM (SELECT NULL::jsonb AS details) absent, LATERAL (SELECT fleet_id, members, tenants, unfinished, details FROM lockstep.serverless WHERE node = ? AND version = ? AND ? IN ('', fleet_id)) own",
        row ->
            new Note(
                row.getString(1),
                version,
                List.of((String[]) row.getArray(2).getArray()),
                row.getString(3),
                row.getBoolean(4),
                row.getString(5) == null
                    ? Details.NONE
                    : Json.read(row.getString(5).getBytes(UTF_8), Details.class)),
        node,
        version,
        fleetId);
  }

  /** It also forgets the last job. The schema must be there. */
  public void write(Db db, Note note) throws SQLException {
    hasDetails = hasDetails || LedgerLayout.hasColumn(db, "serverless", "details") || lay(db);
    db.exists(
        hasDetails
            ? WRITE.formatted(", details", ", " + Db.literal(Json.tree(note.details()).toString()))
            : WRITE.formatted("", ""),
        node,
        note.fleetId(),
        note.version(),
        note.members().toArray(String[]::new),
        note.tenants(),
        note.unfinished());
  }

  /** Returns false for a table of format 2 that has to stay as it is. */
  private static boolean lay(Db db) throws SQLException {
    if (!LedgerLayout.has(db, "serverless")) {
      db.execute(CREATE);
      return true;
    }
    if (db.exists(LedgerLayout.IS_PUBLISHED)
        || !db.exists(
            "SELECT FROM pg_catalog.pg_class WHERE oid = 'lockstep.serverless'::pg_catalog.regclass AND pg_catalog.pg_has_role(relowner, 'USAGE')")) {
      return false;
    }
    db.execute("ALTER TABLE lockstep.serverless ADD IF NOT EXISTS details jsonb");
    return true;
  }

  /**
   * The statement, for a job's own transaction, that notes what another node needs to run it again.
   * The work is among that unless the version's row {@code hasIt}.
   */
  public String keeping(Job job, boolean hasIt) {
    return "UPDATE lockstep.serverless SET version = "
        + job.version()
        + ", saga = "
        + job.saga()
        + ", bystander = "
        + job.bystander()
        + ", work = "
        + (hasIt ? Optional.<byte[]>empty() : KeptWorks.encode(job.work()))
            .map(work -> "'" + Base64.getEncoder().encodeToString(work) + "'")
            .orElse("NULL")
        + " WHERE node = "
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
        "SELECT s.saga, version, coalesce(pg_catalog.decode(s.work, 'base64'), a.work), bystander FROM lockstep.serverless s JOIN "
            + LedgerLayout.APPLIED
            + " USING (node, version) WHERE node = ? AND s.saga IS NOT NULL AND (s.work IS NOT NULL OR a.work IS NOT NULL)",
        row ->
            Job.decided(
                row.getLong(1),
                row.getLong(2),
                Codec.WORK.decode(row.getBytes(3)),
                row.getBoolean(4)),
        node);
  }
}
