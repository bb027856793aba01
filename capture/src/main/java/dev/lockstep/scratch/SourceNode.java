package dev.lockstep.scratch;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.connection.Db;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.connection.PgDump;
import dev.lockstep.input.Durations;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Secrets;
import dev.lockstep.input.Texts;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Stop;
import dev.lockstep.session.Diagnosis;
import dev.lockstep.sql.ObjectKind;
import dev.lockstep.sql.Sql;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The node that the scratch database is made like. It is only read. */
public final class SourceNode implements AutoCloseable {
  private static final Duration PATIENCE = Duration.ofMinutes(10);

  /** The schemas that the objects of these need, and those of the extensions. */
  private static final String NEEDED =
      """
      WITH RECURSIVE own (class, id) AS (
        SELECT tableoid, oid FROM pg_catalog.pg_namespace WHERE nspname = ANY (?::name[])
        UNION SELECT classid, objid FROM own JOIN pg_catalog.pg_depend ON (refclassid, refobjid) = (class, id)
          WHERE deptype IN ('a', 'i') OR class = 'pg_catalog.pg_namespace'::pg_catalog.regclass)
      SELECT nspname FROM pg_catalog.pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema' AND (
        oid IN (SELECT extnamespace FROM pg_catalog.pg_extension)
        OR pg_catalog.quote_ident(nspname) IN (SELECT (pg_catalog.pg_identify_object(refclassid, refobjid, 0)).schema FROM (
          SELECT DISTINCT refclassid, refobjid FROM own JOIN pg_catalog.pg_depend ON (classid, objid) = (class, id) WHERE deptype = 'n') needed))
      """;

  /** The tables that are known by any of these names, with the columns that a COPY can fill. */
  private static final String TABLES =
      """
      SELECT pg_catalog.format('%I.%I', nspname, relname), relkind = 'p', (
        SELECT pg_catalog.string_agg(pg_catalog.quote_ident(attname), ', ' ORDER BY attnum) FROM pg_catalog.pg_attribute
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '')
      FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
      WHERE relkind IN ('r', 'p') AND relname = ANY (?::name[]) ORDER BY 1
      """;

  /** The sequences of a table, each with the statement that takes it past the table's rows. */
  private static final String SEQUENCES =
      """
      SELECT pg_catalog.format('SELECT pg_catalog.setval(%L, max(%I)) FROM %s HAVING max(%2$I) > 0', sequence, attname, attrelid::pg_catalog.regclass)
      FROM pg_catalog.pg_attribute, pg_catalog.pg_get_serial_sequence(attrelid::pg_catalog.regclass::text, attname) sequence
      WHERE attrelid = ?::pg_catalog.regclass AND attnum > 0 AND NOT attisdropped AND sequence IS NOT NULL
      """;

  private record Table(String name, boolean partitioned, String columns) {}

  private final NodeUrl url;
  private final Db db;
  private final List<String> path;
  private final @Nullable String tenant;

  /** A URL that has a search path of its own names a tenant too, if {@code named} does not. */
  public SourceNode(NodeUrl url, @Nullable String named) throws SQLException {
    this.url = url;
    try {
      db = url.connect();
    } catch (SQLException e) {
      throw new Stop(
          Exit.NO_ANSWER, "cannot connect to " + url + ": " + Diagnosis.message(e), null);
    }
    db.execute(
        "SET default_transaction_read_only = on; SET row_security = off; SET lock_timeout = '10s'; SET extra_float_digits = 3; SET IntervalStyle = postgres");
    List<String> schemas = db.texts("SELECT pg_catalog.unnest(pg_catalog.current_schemas(false))");
    boolean inUrl =
        db.exists(
            "SELECT FROM pg_catalog.pg_settings WHERE name = 'search_path' AND source = 'client'");
    if (named != null
        ? !db.exists("SELECT FROM pg_catalog.pg_namespace WHERE nspname = ?", named)
        : schemas.isEmpty()) {
      db.close();
      throw new Problem(
          url
              + " has no schema "
              + (named != null ? named : "of its search path that the role may use"));
    }
    tenant = named != null || !inUrl || schemas.get(0).equals("public") ? named : schemas.get(0);
    path =
        Stream.of(
                Stream.ofNullable(tenant),
                schemas.stream(),
                Stream.of("public").filter(shared -> inUrl))
            .flatMap(each -> each)
            .distinct()
            .toList();
  }

  public Optional<String> tenant() {
    return Optional.ofNullable(tenant);
  }

  public int majorVersion() {
    return db.majorVersion();
  }

  /** Those that its ledger knows. */
  public List<String> tenants() throws SQLException {
    return mayRead("tenants") ? db.texts("SELECT name FROM lockstep.tenants") : List.of();
  }

  /** The files that its ledger has as applied. */
  public List<String> appliedFiles() throws SQLException {
    return mayRead("recorded_migrations")
        ? db.texts(
            "SELECT migration FROM lockstep.applied WHERE migration IS NOT NULL UNION SELECT name FROM lockstep.recorded_migrations")
        : List.of();
  }

  private boolean mayRead(String table) throws SQLException {
    return db.exists(
        "SELECT FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace WHERE nspname = 'lockstep' AND relname = ?"
            + " AND pg_catalog.has_schema_privilege(n.oid, 'USAGE') AND pg_catalog.has_table_privilege(c.oid, 'SELECT')",
        table);
  }

  /**
   * The schema without any row. User mappings stay behind, since they would lead to real servers.
   */
  public void copySchema(ScratchDatabase scratch) throws SQLException {
    // A change between here and the rows' copy would give the framework a history that the schema
    // does not have.
    db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ");
    String snapshot = db.texts("SELECT pg_catalog.pg_export_snapshot()").get(0);
    String dump = dump(scratch.server.programs(), snapshot);
    scratch.addRoles(db.texts("SELECT rolname FROM pg_catalog.pg_roles"));
    scratch.setSearchPath(path);
    try (Db target = scratch.connect()) {
      ScriptPlayer.play(target, "the schema of " + url, dump, true, SourceNode::isWanted);
    } catch (ScriptPlayer.Failed e) {
      throw new Problem(
          e.getMessage()
              + "\nThe scratch server is PostgreSQL "
              + scratch.majorVersion()
              + ", and the node has "
              + majorVersion()
              + ". LOCKSTEP_PG_BIN chooses another, which must have the node's extensions.",
          e);
    }
  }

  private static boolean isWanted(Sql sql) {
    return sql.effects().creates().stream()
            .noneMatch(
                thing ->
                    thing.kind() == ObjectKind.USER_MAPPING
                        || (thing.kind() == ObjectKind.SCHEMA
                            && thing.name().last().equals("public")))
        && sql.names().stream().noneMatch(name -> name.matches("~?lockstep_(tmp|old|new)_.*"));
  }

  private String dump(Path programs, String snapshot) throws SQLException {
    List<String> options =
        new ArrayList<>(
            List.of(
                "--schema-only",
                "--snapshot=" + snapshot,
                "--encoding=UTF8",
                "--no-password",
                "--no-owner",
                "--no-privileges",
                "--no-tablespaces",
                "--no-subscriptions",
                "--no-security-labels",
                "--lock-wait-timeout=10s",
                "--exclude-schema=lockstep",
                "--exclude-schema=lockstep_(new|tmp|old)_*"));
    if (tenant == null) {
      tenants().forEach(schema -> options.add("--exclude-schema=" + Db.name(schema)));
    } else {
      options.add("--extension=*");
      neededSchemas().forEach(schema -> options.add("--schema=" + Db.name(schema)));
    }
    Path program = programs.resolve("pg_dump");
    try {
      byte[] dump =
          PgDump.run(
              Files.isExecutable(program) ? program : Path.of("pg_dump"),
              url.forLibpq(db),
              options,
              PATIENCE);
      if (dump.length > 2 * Limits.SCRIPT_BYTES - 1) {
        throw new Problem(
            "the schema of "
                + url
                + " is larger than the limit of 16 MiB; if it has tenants, name one with --tenant");
      }
      return new String(dump, UTF_8);
    } catch (PgDump.Missing e) {
      throw new Problem(
          "--from needs pg_dump of PostgreSQL "
              + majorVersion()
              + " or newer, on the PATH or in LOCKSTEP_PG_BIN",
          e);
    } catch (IOException e) {
      throw new Problem(
          "pg_dump cannot read "
              + url
              + ": "
              + Texts.clip(Secrets.mask(String.valueOf(e.getMessage())), 1000),
          e);
    } catch (TimeoutException e) {
      throw new Problem("pg_dump has not ended within " + Durations.format(PATIENCE), e);
    }
  }

  private Set<String> neededSchemas() throws SQLException {
    Set<String> schemas = new TreeSet<>(path);
    for (boolean more = true; more; ) {
      more = schemas.addAll(db.texts(NEEDED, (Object) schemas.toArray(String[]::new)));
    }
    return schemas;
  }

  /** Those of every table in the scratch database that has one of these names. No trigger fires. */
  public void copyRows(Db target, Collection<String> names) throws SQLException {
    target.execute("SET session_replication_role = replica");
    long bytes = 0;
    for (Table table :
        target.list(
            TABLES,
            row -> new Table(row.getString(1), row.getBoolean(2), row.getString(3)),
            (Object) names.toArray(String[]::new))) {
      byte[] rows;
      try {
        rows =
            db.copyOut(
                "COPY (SELECT %s FROM %s%s) TO STDOUT"
                    .formatted(table.columns, table.partitioned ? "" : "ONLY ", table.name),
                Limits.DUMP_BYTES - bytes);
      } catch (SQLException e) {
        throw new Problem(
            "cannot read " + table.name + " of " + url + ": " + Diagnosis.message(e), e);
      }
      bytes += rows.length;
      if (bytes > Limits.DUMP_BYTES) {
        throw new Problem(
            table.name
                + " takes the copied rows past the limit of "
                + Texts.bytes(Limits.DUMP_BYTES)
                + "; --with-rows is for small tables");
      }
      target.copyIn("COPY " + table.name + " (" + table.columns + ") FROM STDIN", rows);
      for (String statement : target.texts(SEQUENCES, table.name)) {
        target.send(statement);
      }
    }
    target.execute("RESET session_replication_role");
    // Only one that has been filled can be refreshed concurrently.
    for (String view :
        target.texts(
            "SELECT oid::pg_catalog.regclass FROM pg_catalog.pg_class WHERE relkind = 'm' ORDER BY oid")) {
      try {
        target.send("REFRESH MATERIALIZED VIEW " + view);
      } catch (SQLException needsRows) {
        // It stays unfilled, which matters only to a migration that then fails on it.
      }
    }
  }

  @Override
  public void close() {
    db.close();
  }
}
