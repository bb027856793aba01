package dev.lockstep.ledger;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.connection.Db;
import dev.lockstep.connection.Replies;
import dev.lockstep.session.Fence;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * {@code lockstep.tenants}: a row for each schema that is or was a tenant. An active one is at its
 * node's version, so a saga writes only the rows that change.
 *
 * <p>A restore brings back a schema's name but not its tables' OIDs. So a row names the eight
 * oldest tables, and holds for as long as all of those are there. After a dump of the whole
 * database the ledger is a new table too, which its stamp shows, and the rows hold by their names.
 */
public final class TenantLedger {
  /** What a row says. */
  public enum Mark {
    ACTIVE,
    /** It has the change of the node's trial. */
    AHEAD,
    /** It is behind, and the next version's batches take it unless a catch-up has claimed it. */
    DUE,
    BEHIND,
    ADDING,
    /** A saga has found it dropped or replaced. */
    LOST,
    REMOVED
  }

  /**
   * How far a tenant has come on its way in.
   *
   * @param baseUntil the last version of the base that it began from, or 0
   * @param mustMatch whether it is compared with the others in the end
   * @param isNew whether it began empty, and so gets the init script
   */
  public record Progress(long version, long baseUntil, boolean mustMatch, boolean isNew) {
    public static final Progress UNKNOWN = level(-1);

    public static Progress level(long version) {
      return new Progress(version, 0, false, false);
    }

    public Progress at(long other) {
      return new Progress(other, baseUntil, mustMatch, isNew);
    }
  }

  /**
   * A schema, a row, or both.
   *
   * @param schema its OID, or 0 if there is none of that name
   * @param holds whether the schema's tables are those that the row is about
   * @param partlyThere whether any of them is left
   * @param note what a saga has last noted of it, in the column {@code stepped}
   */
  public record Finding(
      String name,
      long schema,
      @Nullable Mark mark,
      Progress progress,
      boolean holds,
      boolean sameSchema,
      boolean partlyThere,
      boolean empty,
      boolean usable,
      String note,
      @Nullable String problem) {
    /** Whether the autocommit step of the saga with this uid has run in it. */
    public boolean hasStepOf(String uid) {
      return note.equals(uid);
    }

    /** The digest of its schema before the trial with this uid, if that was noted. */
    public Optional<String> schemaBefore(String uid) {
      return note.startsWith(uid + " ")
          ? Optional.of(note.substring(uid.length() + 1))
          : Optional.empty();
    }

    /** Whether a later look has found the same tenant, at the same version. */
    public boolean isStill(Finding later) {
      return schema == later.schema
          && mark == later.mark
          && progress.equals(later.progress)
          && holds == later.holds;
    }

    public Finding withProblem(String why) {
      return new Finding(
          name, schema, mark, progress, holds, sameSchema, partlyThere, empty, usable, note, why);
    }
  }

  private static final String NEW = "new";

  private static final String CREATE =
      """
      CREATE TABLE lockstep.tenants (
        node text, name text COLLATE "C", state text NOT NULL,
        version bigint NOT NULL DEFAULT 0, base_until bigint NOT NULL DEFAULT 0, must_match boolean NOT NULL DEFAULT false,
        schema_oid oid, oldest_tables oid[] NOT NULL DEFAULT '{}', stamp text, stepped text NOT NULL DEFAULT '', problem text,
        PRIMARY KEY (node, name))
      """;

  private static final String STAMP =
      "(SELECT pg_catalog.concat_ws('/', c.oid, relnamespace, d.oid) FROM pg_catalog.pg_class c, pg_catalog.pg_database d WHERE c.oid = 'lockstep.tenants'::pg_catalog.regclass AND datname = pg_catalog.current_database())";

  /** These three are about the schema n and the row t. */
  private static final String OBJECTS =
      "pg_catalog.pg_depend d WHERE d.refclassid = 'pg_catalog.pg_namespace'::pg_catalog.regclass AND d.refobjid = n.oid AND d.deptype = 'n'";

  private static final String OLDEST =
      "ARRAY(SELECT objid FROM "
          + OBJECTS
          + """
       AND classid = 'pg_catalog.pg_class'::pg_catalog.regclass AND (
        SELECT relkind IN ('r', 'p') AND NOT relispartition AND NOT pg_catalog.starts_with(relname, 'lockstep_tmp_')
        FROM pg_catalog.pg_class WHERE oid = objid) ORDER BY objid LIMIT 8)
      """;

  private static final String SURVIVORS =
      "(SELECT pg_catalog.count(*) FROM pg_catalog.pg_class WHERE oid = ANY (t.oldest_tables) AND relnamespace = n.oid)";

  private static final String FIND =
      """
      SELECT name, oid, pg_catalog.upper(state), version, base_until, must_match,
            CASE WHEN reloaded THEN true WHEN known = 0 THEN same_schema AND {oldest} = '{}' ELSE survivors = known END, same_schema, survivors > 0,
            CASE WHEN survivors > 0 THEN false ELSE (SELECT true FROM {objects} LIMIT 1) IS NULL END,
            pg_catalog.has_schema_privilege(oid, 'USAGE'), coalesce(stepped, ''), problem
          FROM (
            SELECT coalesce(t.name, n.nspname::text) AS name, n.oid, state, version, base_until, must_match, stepped, problem,
              n.oid = t.schema_oid AS same_schema, t.stamp <> {stamp} AS reloaded,
              pg_catalog.cardinality(t.oldest_tables) AS known, {survivors} AS survivors
            FROM (SELECT * FROM pg_catalog.pg_namespace WHERE NOT pg_catalog.starts_with(nspname, 'pg_') {schemas}) n
              FULL JOIN (SELECT * FROM {rows} WHERE node = ? {names}) t ON t.name = n.nspname::text
            OFFSET 0) n
          ORDER BY name
      """
          .replace("{objects}", OBJECTS)
          .replace("{oldest}", OLDEST)
          .replace("{survivors}", SURVIVORS);

  private static final String NO_ROWS =
      "(SELECT '' AS node, '' COLLATE \"C\" AS name, '' AS state, 0 AS version, 0 AS base_until, false AS must_match, 0::oid AS schema_oid, '{}'::oid[] AS oldest_tables, '' AS stamp, '' AS stepped, '' AS problem WHERE false) nothing";

  /** The second half of an advisory lock's key is free, because such a lock is of one database. */
  private static final int ROSTER = Fence.FENCE + 6;

  /**
   * A saga's transaction runs this before it looks who the tenants are, and nobody joins or leaves
   * them until it ends.
   */
  public static final String KEEP_ROSTER =
      "SELECT pg_catalog.pg_advisory_xact_lock_shared(" + ROSTER + ", 0)";

  /** Waits for the end of such a transaction, and keeps the next one from looking. */
  public static final String CHANGE_ROSTER =
      "SELECT pg_catalog.pg_advisory_xact_lock(" + ROSTER + ", 0)";

  private final String node;
  private volatile boolean exists;

  /**
   * Whether this worker is committing batches, so that the tenants that are due need no catch-up.
   */
  public volatile boolean batching;

  TenantLedger(String node) {
    this.node = node;
  }

  /** Call it before anything is written. */
  public synchronized void open(Fence fence) throws SQLException {
    if (!exists(fence.acting)) {
      fence.acting.execute(CREATE);
    }
  }

  public boolean exists(Db db) throws SQLException {
    exists = exists || LedgerLayout.has(db, "tenants");
    return exists;
  }

  /** Every schema and every row, by name. */
  public List<Finding> find(Db db) throws SQLException {
    return find(db, "", "", node);
  }

  /** Only those of these names, in a time that does not grow with the others. */
  public List<Finding> find(Db db, List<String> names) throws SQLException {
    String[] array = names.toArray(String[]::new);
    return find(
        db, "AND nspname = ANY (?::name[])", "AND name = ANY (?::text[])", array, node, array);
  }

  private List<Finding> find(Db db, String schemas, String names, Object... parameters)
      throws SQLException {
    boolean hasRows = exists(db);
    return db.list(
        FIND.replace("{rows}", hasRows ? "lockstep.tenants" : NO_ROWS)
            .replace("{stamp}", hasRows ? STAMP : "''")
            .replace("{schemas}", schemas)
            .replace("{names}", names),
        row ->
            new Finding(
                row.getString(1),
                row.getLong(2),
                row.getString(3) == null ? null : Mark.valueOf(row.getString(3)),
                new Progress(
                    row.getLong(4),
                    row.getLong(5),
                    row.getBoolean(6),
                    NEW.equals(row.getString(12))),
                row.getBoolean(7),
                row.getBoolean(8),
                row.getBoolean(9),
                row.getBoolean(10),
                row.getBoolean(11),
                row.getString(12),
                row.getString(13)),
        parameters);
  }

  /** The last version that has committed in this node's tenants, or 0. */
  public long lastVersion(Db db) throws SQLException {
    return !exists(db)
        ? 0
        : db.first(
                "SELECT version FROM "
                    + LedgerLayout.APPLIED
                    + " WHERE node = ? AND details -> 'perTenant' IS NOT NULL ORDER BY version DESC LIMIT 1",
                row -> row.getLong(1),
                node)
            .orElse(0L);
  }

  /**
   * Whether a tenant has been removed since it was found; with {@code orReplaced}, also whether it
   * has lost tables.
   */
  public boolean hasLeft(Db db, Finding found, boolean orReplaced) throws SQLException {
    return db.exists(
        "SELECT FROM lockstep.tenants t LEFT JOIN pg_catalog.pg_namespace n ON nspname = t.name::name WHERE node = ? AND name = ? AND (pg_catalog.upper(state) <> ? OR (? AND "
            + SURVIVORS
            + " < pg_catalog.cardinality(oldest_tables)))",
        node,
        found.name(),
        requireNonNullElse(found.mark(), Mark.ACTIVE).name(),
        orReplaced && found.holds());
  }

  /** The statement that writes the rows of these schemas, as they are when it runs. */
  public String writing(List<String> names, Mark mark, Progress progress) {
    return """
        INSERT INTO lockstep.tenants (node, name, state, version, base_until, must_match, schema_oid, oldest_tables, stamp, stepped)
        SELECT %s, name, %s, %d, %d, %b, n.oid, %s, %s, %s
        FROM pg_catalog.unnest(%s) name LEFT JOIN pg_catalog.pg_namespace n ON nspname = name::name
        ON CONFLICT (node, name) DO UPDATE SET (state, version, base_until, must_match, schema_oid, oldest_tables, stamp, stepped, problem) =
          (excluded.state, excluded.version, excluded.base_until, excluded.must_match, excluded.schema_oid, excluded.oldest_tables, excluded.stamp, excluded.stepped, NULL)
        """
        .formatted(
            Db.literal(node),
            word(mark),
            progress.version(),
            progress.baseUntil(),
            progress.mustMatch(),
            OLDEST,
            STAMP,
            Db.literal(progress.isNew() ? NEW : ""),
            Db.literal(names));
  }

  public String enrolling(List<String> names) {
    return writing(names, Mark.ACTIVE, Progress.level(0));
  }

  /** The statement that changes only what some rows say of their state and version. */
  public String marking(List<String> names, Mark mark, long version) {
    return "UPDATE lockstep.tenants SET state = "
        + word(mark)
        + ", version = "
        + version
        + where(names);
  }

  /** The statement that sets behind those of some tenants that still have a mark. */
  public String settingBehind(List<String> names, Mark from, Progress at, String problem) {
    return "UPDATE lockstep.tenants SET state = 'behind', version = "
        + at.version()
        + ", must_match = "
        + at.mustMatch()
        + ", problem = "
        + Db.literal(problem)
        + where(names)
        + " AND state = "
        + word(from);
  }

  /** The statement after which only a person can say what some tenants have. */
  public String losing(List<String> names, String problem) {
    return "UPDATE lockstep.tenants SET state = "
        + word(Mark.LOST)
        + ", problem = "
        + Db.literal(problem)
        + where(names);
  }

  /** Takes a tenant that is due out of its batch, or with an empty name all of them. */
  public void claimDue(Db db, String name) throws SQLException {
    String due =
        " WHERE node = "
            + Db.literal(node)
            + " AND state = 'due'"
            + (name.isEmpty() ? "" : " AND name = " + Db.literal(name));
    if (!db.ask("SELECT name FROM lockstep.tenants" + due + " LIMIT 1").isEmpty()) {
      db.send(
          List.of(
              "BEGIN ISOLATION LEVEL READ COMMITTED",
              "SET LOCAL lock_timeout = 0",
              CHANGE_ROSTER,
              "UPDATE lockstep.tenants SET state = 'behind'" + due,
              "COMMIT"),
          new Replies());
    }
  }

  /** Notes the digests of some active tenants' schemas before a trial, by their names. */
  public void noteSchemas(Db db, String uid, Map<String, String> digests) throws SQLException {
    db.exists(
        "UPDATE lockstep.tenants t SET stepped = ? || ' ' || digest FROM ROWS FROM (pg_catalog.unnest(?::text[]), pg_catalog.unnest(?::text[])) given (name, digest) WHERE node = ? AND t.name = given.name AND state = 'active' RETURNING true",
        uid,
        digests.keySet().toArray(String[]::new),
        digests.values().toArray(String[]::new),
        node);
  }

  public String forgetting(List<String> names) {
    return "DELETE FROM lockstep.tenants" + where(names);
  }

  public String notingProblem(String name, String problem) {
    return "UPDATE lockstep.tenants SET problem = " + Db.literal(problem) + where(List.of(name));
  }

  /** The step may have changed its tables too. */
  public String notingStep(String name, String uid) {
    return enrolling(List.of(name))
        + "; UPDATE lockstep.tenants SET stepped = "
        + Db.literal(uid)
        + where(List.of(name));
  }

  /** The statement that follows a script's changes to these tenants' tables. */
  public String following(List<String> names) {
    return renewing(
        "t.name = ANY ("
            + Db.literal(names)
            + ") AND "
            + SURVIVORS
            + " < 8 AND t.oldest_tables <> "
            + OLDEST);
  }

  /** The statement that takes note of the tables that a dump of the whole database has brought. */
  public String restamping() {
    return renewing("t.stamp <> " + STAMP);
  }

  /** The statement that gives a copy's rows to this node. */
  public String inheriting(String from) {
    return "DELETE FROM lockstep.tenants WHERE node = %1$s; UPDATE lockstep.tenants SET node = %1$s WHERE node = %2$s; "
        .formatted(Db.literal(node), Db.literal(from));
  }

  /** For a node whose ledger is set aside. Nothing is known any more of its tenants' versions. */
  public String forgettingVersions() {
    return "DELETE FROM lockstep.tenants WHERE node = "
        + Db.literal(node)
        + " AND state <> 'removed'; UPDATE lockstep.tenants SET oldest_tables = '{0}' WHERE node = "
        + Db.literal(node)
        + "; ";
  }

  private String renewing(String condition) {
    return "UPDATE lockstep.tenants t SET schema_oid = n.oid, oldest_tables = "
        + OLDEST
        + ", stamp = "
        + STAMP
        + " FROM pg_catalog.pg_namespace n WHERE t.node = "
        + Db.literal(node)
        + " AND n.nspname = t.name::name AND "
        + condition;
  }

  private String where(List<String> names) {
    return " WHERE node = " + Db.literal(node) + " AND name = ANY (" + Db.literal(names) + ")";
  }

  private static String word(Mark mark) {
    return Db.literal(mark.name().toLowerCase(Locale.ROOT));
  }
}
