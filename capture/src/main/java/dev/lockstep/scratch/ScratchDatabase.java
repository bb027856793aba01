package dev.lockstep.scratch;

import dev.lockstep.connection.Db;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Collectors;

/**
 * The database that the command migrates. It can be made again as it was before the command ran.
 */
public final class ScratchDatabase implements AutoCloseable {
  /** Of the database and of the role. A statement that has it would mean nothing on a node. */
  public static final String NAME = "lockstep_capture";

  /** The driver would give a session this machine's time zone. */
  static final String OWN_ZONE = "SET timezone = 'GMT'";

  private static final String BASE = "lockstep_base";
  private static final String ROLES = "SELECT rolname FROM pg_roles";

  /**
   * Moves each sequence far from where it would be, now and whenever one is made. As a part of
   * PostgreSQL's own schema and extension, it stays out of a dump that the command writes.
   */
  private static final String SHIFT =
      """
      SELECT pg_catalog.setval(seqrelid, least(coalesce(pg_catalog.pg_sequence_last_value(seqrelid), seqstart) + 10007, seqmax - 1000))
      FROM pg_catalog.pg_sequence WHERE seqincrement > 0 AND seqmax::numeric - seqmin > 1000 AND %s
        AND (SELECT relpersistence <> 't' OR relnamespace = pg_catalog.pg_my_temp_schema() FROM pg_catalog.pg_class WHERE oid = seqrelid)
      """;

  private static final String KEEP_SHIFTED =
      """
      CREATE FUNCTION pg_catalog.lockstep_shift() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER
        AS $$ BEGIN PERFORM FROM (%s) shifted; END $$;
      CREATE EVENT TRIGGER lockstep_shift ON ddl_command_end EXECUTE FUNCTION pg_catalog.lockstep_shift();
      ALTER EXTENSION plpgsql ADD EVENT TRIGGER lockstep_shift
      """
          .formatted(
              SHIFT.formatted(
                  "seqrelid IN (SELECT objid FROM pg_catalog.pg_event_trigger_ddl_commands() WHERE object_type = 'sequence')"));

  public final ScratchServer server;
  private final Db admin;
  private List<String> baseRoles = List.of();
  private List<String> path = List.of("$user", "public");

  /** Its role is a superuser, because a migration may make an extension. */
  public ScratchDatabase(ScratchServer server) throws SQLException {
    this.server = server;
    admin = server.connect("postgres", "postgres");
    admin.send(
        "CREATE ROLE " + NAME + " SUPERUSER LOGIN PASSWORD " + Db.literal(server.password()));
    admin.send("CREATE DATABASE " + NAME + " OWNER " + NAME);
  }

  public int majorVersion() {
    return admin.majorVersion();
  }

  public Db connect() throws SQLException {
    Db db = server.connect(NAME, NAME);
    db.send(OWN_ZONE);
    return db;
  }

  /** For every later session. */
  public void setSearchPath(List<String> schemas) throws SQLException {
    path = schemas;
    useSearchPath(schemas);
  }

  /** Until the next {@link #reset}. */
  public void renameSchema(String schema, String other) throws SQLException {
    try (Db db = connect()) {
      db.send("ALTER SCHEMA " + Db.name(schema) + " RENAME TO " + Db.name(other));
    }
    useSearchPath(path.stream().map(each -> each.equals(schema) ? other : each).toList());
  }

  private void useSearchPath(List<String> schemas) throws SQLException {
    admin.send(
        "ALTER ROLE "
            + NAME
            + " SET search_path = "
            + schemas.stream().map(Db::name).collect(Collectors.joining(", ")));
  }

  /** Those that it lacks, so that statements can name them. They cannot log in. */
  void addRoles(List<String> roles) throws SQLException {
    List<String> present = admin.texts(ROLES);
    for (String role : roles) {
      if (!present.contains(role) && !role.startsWith("pg_")) {
        admin.send("CREATE ROLE " + Db.name(role));
      }
    }
  }

  /** Notes the state to which {@link #reset} goes back. No session may be open. */
  public void keepAsBase() throws SQLException {
    admin.send("CREATE DATABASE " + BASE + " TEMPLATE " + NAME + " ALLOW_CONNECTIONS false");
    baseRoles = admin.texts(ROLES);
  }

  public void reset() throws SQLException {
    useSearchPath(path);
    admin.send("DROP DATABASE " + NAME + " WITH (FORCE)");
    for (String role : admin.texts(ROLES)) {
      if (!baseRoles.contains(role)) {
        admin.send("DROP ROLE " + Db.name(role));
      }
    }
    admin.send("CREATE DATABASE " + NAME + " TEMPLATE " + BASE + " OWNER " + NAME);
  }

  /** From now on, new rows get other ids than they would have got. */
  public void shiftSequences() throws SQLException {
    try (Db db = connect()) {
      db.send(SHIFT.formatted("true"));
      db.execute(KEEP_SHIFTED);
    }
  }

  @Override
  public void close() {
    admin.close();
  }
}
