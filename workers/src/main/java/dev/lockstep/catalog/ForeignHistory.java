package dev.lockstep.catalog;

import dev.lockstep.connection.Db;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.input.Texts;
import dev.lockstep.schemas.Excuse;
import dev.lockstep.schemas.History;
import dev.lockstep.schemas.Probe;
import dev.lockstep.schemas.TenantHistory;
import dev.lockstep.schemas.TenantState;
import dev.lockstep.schemas.ToolTable;
import dev.lockstep.session.Diagnosis;
import dev.lockstep.session.Fence;
import dev.lockstep.session.LockstepRole;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.avro.specific.SpecificRecord;

/**
 * Finds and reads the tables in which other migration tools keep their histories, in any schema.
 */
public final class ForeignHistory {
  private static final int MOST_TABLES = 1000;
  private static final int MOST_ROWS = 100_000;

  /** Columns that only such a table has together, whatever it is called. */
  private static final List<List<String>> SHAPES =
      List.of(
          List.of("installed_rank", "version", "success"),
          List.of("installed_on", "version", "success"),
          List.of("migration_name", "finished_at"),
          List.of("version_id", "is_applied"),
          List.of("version", "applied", "total"),
          List.of("id", "author", "filename", "orderexecuted"));

  /** Columns that an application's table may have too, so its name must say what it is. */
  private static final List<List<String>> COMMON_SHAPES =
      List.of(
          List.of("version"),
          List.of("name", "run_on"),
          List.of("id", "applied_at"),
          List.of("hash", "created_at"),
          List.of("id", "author", "filename"));

  /** Read from a table that is only asked for by name, so that this is no way to read any table. */
  private static final Set<String> VERSIONS =
      Set.of(
          "installed_rank",
          "version",
          "description",
          "type",
          "checksum",
          "success",
          "dirty",
          "migration_name",
          "finished_at",
          "rolled_back_at",
          "id",
          "version_id",
          "is_applied");

  private static final Set<String> DETAILS =
      Set.of(
          "name",
          "hash",
          "created_at",
          "applied",
          "total",
          "author",
          "filename",
          "orderexecuted",
          "exectype",
          "md5sum",
          "run_on",
          "applied_at",
          "installed_on");

  private static final String CANDIDATES =
      """
      SELECT c.oid::pg_catalog.regclass::text, nspname, relname, nspname IS NOT DISTINCT FROM current_schema,
        pg_catalog.has_schema_privilege(n.oid, 'USAGE') AND pg_catalog.has_table_privilege(c.oid, 'SELECT') AND NOT pg_catalog.row_security_active(c.oid),
        ARRAY(SELECT attname::text FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)
      FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
      WHERE relkind IN ('r', 'p', 'v') AND relpersistence <> 't' AND NOT relispartition AND c.oid >= 16384 AND nspname <> 'lockstep' AND c.oid IN (
        SELECT attrelid FROM pg_catalog.pg_attribute
        WHERE attname IN ('version', 'version_id', 'migration_name', 'run_on', 'applied_at', 'hash', 'filename'))
      ORDER BY pg_catalog.pg_table_is_visible(c.oid) DESC, nspname, relname
      """;

  private record Candidate(
      String spelled,
      String schema,
      String name,
      boolean current,
      boolean readable,
      List<String> columns) {
    boolean isHistory() {
      return SHAPES.stream().anyMatch(columns::containsAll)
          || Set.copyOf(columns).equals(Set.of("version", "dirty"))
          || (name.matches("(?i).*(migrat|changelog).*")
              && COMMON_SHAPES.stream().anyMatch(columns::containsAll));
    }

    List<String> wanted() {
      return columns.stream()
          .filter(column -> VERSIONS.contains(column) || (isHistory() && DETAILS.contains(column)))
          .toList();
    }

    boolean hasVersion() {
      return !Collections.disjoint(columns, List.of("version", "version_id", "migration_name"));
    }
  }

  private final Db db;
  private int rowsLeft = MOST_ROWS;

  private ForeignHistory(Db db) {
    this.db = db;
  }

  /** Finds the node's tenants. */
  public interface Tenants {
    Map<String, TenantState> in(Db db) throws SQLException;
  }

  /**
   * Returns a {@code History} or an {@code Excuse}. The probe's arguments are names as SQL spells
   * them.
   */
  public static SpecificRecord read(NodeUrl url, Fence fence, Probe probe, Tenants tenants) {
    try (Db db = fence.visit(url, url.database(), Duration.ofSeconds(15))) {
      db.execute(
          "SET default_transaction_read_only = on; SET lock_timeout = '2s'; SET statement_timeout = '10s'; SELECT "
              + LockstepRole.SEARCH_PATH);
      List<String> asked =
          probe.getArguments().isEmpty()
              ? url.historyTable().stream().toList()
              : probe.getArguments();
      ForeignHistory history = new ForeignHistory(db);
      return probe.getTenant() == null
          ? history.read(asked, tenants.in(db).keySet())
          : history.readTenants(asked, tenants.in(db));
    } catch (SQLException e) {
      return new Excuse(Diagnosis.message(e), false);
    }
  }

  /** Tenants whose tables say the same are read once. */
  private History readTenants(List<String> asked, Map<String, TenantState> tenants)
      throws SQLException {
    List<String> names = new ArrayList<>();
    for (String name : asked) {
      names.addAll(
          db.texts(
              "SELECT parts[pg_catalog.cardinality(parts)] FROM pg_catalog.parse_ident(?) parts",
              name));
    }
    Map<String, List<Candidate>> bySchema =
        candidates()
            .filter(
                table -> table.isHistory() || (names.contains(table.name()) && table.hasVersion()))
            .collect(Collectors.groupingBy(Candidate::schema));
    Map<List<String>, TenantHistory> groups = new LinkedHashMap<>();
    for (Map.Entry<String, TenantState> tenant : new TreeMap<>(tenants).entrySet()) {
      if (Set.of(TenantState.REMOVED, TenantState.MISSING, TenantState.ADDING)
          .contains(tenant.getValue())) {
        continue;
      }
      List<Candidate> own = bySchema.getOrDefault(tenant.getKey(), List.of());
      List<String> digests = new ArrayList<>();
      for (Candidate table : own) {
        digests.add(table.name() + " " + digest(table));
      }
      TenantHistory group =
          groups.computeIfAbsent(
              digests, alike -> new TenantHistory(new ArrayList<>(), new ArrayList<>()));
      for (Candidate table : group.getTenants().isEmpty() ? own : List.<Candidate>of()) {
        group
            .getTables()
            .add(
                ToolTable.newBuilder(read(table, names.contains(table.name())))
                    .setCurrent(true)
                    .build());
      }
      group.getTenants().add(tenant.getKey());
    }
    return new History("", List.of(), List.of(), session(), List.copyOf(groups.values()));
  }

  /** Of what a table says, without when it was written and the ids that Prisma draws. */
  private String digest(Candidate table) throws SQLException {
    String row =
        table.wanted().stream()
            .filter(column -> !(column.equals("id") && table.columns().contains("migration_name")))
            .map(
                column ->
                    Db.name(column)
                        + (Set.of(
                                    "finished_at",
                                    "rolled_back_at",
                                    "run_on",
                                    "applied_at",
                                    "installed_on")
                                .contains(column)
                            ? " IS NULL"
                            : ""))
            .collect(Collectors.joining(", ", "ROW(", ")::text"));
    return !table.readable()
        ? "unreadable"
        : db.texts(
                "SELECT pg_catalog.sha256(pg_catalog.textsend(coalesce(pg_catalog.string_agg(line, '' ORDER BY line COLLATE \"C\"), ''))) FROM (SELECT "
                    + row
                    + " FROM "
                    + table.spelled()
                    + ") lines (line)")
            .get(0);
  }

  private History read(List<String> asked, Set<String> tenants) throws SQLException {
    List<String> named = new ArrayList<>();
    for (String name : asked) {
      named.addAll(
          db.texts(
              "SELECT name::text FROM pg_catalog.to_regclass(?) name WHERE name IS NOT NULL",
              name));
    }
    List<Candidate> candidates =
        candidates()
            .filter(table -> !tenants.contains(table.schema()))
            .filter(
                table ->
                    table.isHistory() || (named.contains(table.spelled()) && table.hasVersion()))
            .sorted(
                Comparator.comparingInt(
                    table ->
                        named.contains(table.spelled())
                            ? named.indexOf(table.spelled())
                            : named.size()))
            .limit(MOST_TABLES)
            .toList();
    List<ToolTable> tables = new ArrayList<>();
    for (Candidate candidate : candidates) {
      tables.add(read(candidate, named.contains(candidate.spelled())));
    }
    boolean found = !tables.isEmpty() && tables.get(0).getNamed();
    if (found && tables.get(0).getProblem() != null) {
      throw new SQLException(candidates.get(0).spelled() + ": " + tables.get(0).getProblem());
    }
    return new History(
        found ? candidates.get(0).spelled() : "",
        found ? tables.get(0).getRows() : List.of(),
        tables,
        session(),
        List.of());
  }

  private Stream<Candidate> candidates() throws SQLException {
    return db
        .list(
            CANDIDATES,
            row ->
                new Candidate(
                    row.getString(1),
                    row.getString(2),
                    row.getString(3),
                    row.getBoolean(4),
                    row.getBoolean(5),
                    List.of((String[]) row.getArray(6).getArray())))
        .stream();
  }

  private Map<String, String> session() throws SQLException {
    return db.list(
            "SELECT coalesce(current_schema, ''), current_user, pg_catalog.current_database()",
            row ->
                Map.of(
                    "schema",
                    row.getString(1),
                    "user",
                    row.getString(2),
                    "database",
                    row.getString(3)))
        .get(0);
  }

  private ToolTable read(Candidate table, boolean named) throws SQLException {
    List<String> wanted = table.wanted();
    List<Map<String, String>> rows =
        !table.readable()
            ? List.of()
            : db.list(
                "SELECT "
                    + wanted.stream()
                        .map(column -> Db.name(column) + "::text")
                        .collect(Collectors.joining(", "))
                    + " FROM "
                    + table.spelled()
                    + " LIMIT "
                    + (rowsLeft + 1),
                row -> values(row, wanted));
    String problem =
        !table.readable()
            ? "permission denied, or row security applies"
            : rows.size() > rowsLeft
                ? "the node's history tables have more than " + MOST_ROWS + " rows"
                : null;
    rowsLeft = Math.max(0, rowsLeft - rows.size());
    return new ToolTable(
        table.schema(),
        table.name(),
        table.current(),
        named,
        table.columns(),
        problem == null ? rows : List.of(),
        problem);
  }

  private static Map<String, String> values(ResultSet row, List<String> columns)
      throws SQLException {
    Map<String, String> values = new HashMap<>();
    for (int i = 0; i < columns.size(); i++) {
      if (row.getString(i + 1) != null) {
        values.put(columns.get(i), Texts.clip(row.getString(i + 1), 300));
      }
    }
    return values;
  }
}
