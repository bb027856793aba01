package dev.lockstep.tenant;

import dev.lockstep.catalog.CatalogQueries;
import dev.lockstep.connection.Db;
import dev.lockstep.session.Fence;
import dev.lockstep.sql.Expression;
import dev.lockstep.sql.Name;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Finds the objects outside the tenants that a transaction has created, changed or dropped, of
 * whatever kind. It notes the versions of their catalog rows beforehand. Of those that then have
 * other versions, it compares the contents as the transaction sees them and as everyone else does.
 */
final class SharedObjects {
  /** An object, by its catalog and its OID. */
  record Id(long catalog, long oid) {}

  /**
   * {@code identity} is as PostgreSQL prints it. {@code names} are its own, and then those of its
   * indexes and the like.
   */
  record Changed(String kind, String identity, List<Name> names) {}

  /**
   * By the catalog of an object, the catalogs that have its rows, each with the column of its OID.
   */
  private static final List<String> ROWS =
      List.of(
          "class: class oid, attribute attrelid, index indexrelid, sequence seqrelid, inherits inhrelid, foreign_table ftrelid",
          "type: type oid, enum enumtypid",
          "proc: proc oid, aggregate aggfnoid",
          "ts_config: ts_config oid, ts_config_map mapcfg");

  /**
   * Those whose objects are one row that can change. Of any other kind, it counts whether the
   * object is there.
   */
  private static final List<String> ONE_ROW =
      List.of(
          ("namespace attrdef constraint trigger rewrite policy statistic_ext collation conversion operator opclass opfamily ts_dict ts_parser ts_template"
                  + " default_acl extension publication publication_rel event_trigger language transform foreign_data_wrapper foreign_server")
              .split(" ", -1));

  /**
   * What PostgreSQL keeps up itself, as in a vacuum, or when a foreign key comes to refer to a
   * table.
   */
  private static final String INCIDENTAL =
      "relpages,reltuples,relallvisible,relallfrozen,relfrozenxid,relminmxid,relhastriggers,relhassubclass,relhasindex,relhasrules,relchecks,relnatts,attmissingval,indcheckxmin";

  private static final String PRIVILEGES =
      "relacl,attacl,typacl,proacl,nspacl,lanacl,fdwacl,srvacl";
  private static final String GENERATED = "'lockstep_(tmp|old)_'";

  /**
   * The schemas that are no tenants, and all that is in them or in none. Of the other tenants it
   * takes only the schemas that are new, and a cast belongs to the tenant of its type.
   */
  private static final String ALL =
      """
      WITH schemas AS (
        SELECT tableoid, oid, nspname NOT LIKE {pattern} OR nspname = 'public' AS shared, pg_catalog.age(xmin) <= 0 AS recent FROM pg_catalog.pg_namespace
        WHERE nspname NOT LIKE 'pg\\_%' AND nspname !~ '^lockstep_(new|tmp|old)_' AND nspname NOT IN ('information_schema', 'lockstep'))
      SELECT tableoid, oid FROM schemas WHERE shared OR (recent AND oid::bigint NOT IN (SELECT pg_catalog.unnest(?::bigint[])))
      UNION ALL SELECT classid, objid FROM pg_catalog.pg_depend
        WHERE refclassid = 'pg_catalog.pg_namespace'::pg_catalog.regclass AND refobjid = ANY (ARRAY(SELECT oid FROM schemas WHERE shared))
      UNION ALL SELECT tableoid, oid FROM pg_catalog.pg_cast WHERE oid >= 16384 AND NOT EXISTS (
        SELECT FROM schemas WHERE NOT shared AND oid IN (SELECT typnamespace FROM pg_catalog.pg_type WHERE oid IN (castsource, casttarget)))
      UNION ALL SELECT tableoid, oid FROM pg_catalog.pg_default_acl WHERE defaclnamespace = 0
      """
          + Stream.of(
                  "extension",
                  "publication",
                  "event_trigger",
                  "language",
                  "transform",
                  "am",
                  "foreign_data_wrapper",
                  "foreign_server")
              .map(catalog -> "UNION ALL SELECT tableoid, oid FROM pg_catalog.pg_" + catalog)
              .collect(Collectors.joining("\n"));

  private static final String GIVEN =
      "SELECT * FROM ROWS FROM (pg_catalog.unnest(?::bigint[]), pg_catalog.unnest(?::bigint[])) given (class, id) WHERE pg_catalog.pg_describe_object(class::oid, id::oid, 0) !~ "
          + GENERATED;

  /** A temporary object is the session's, and a table of TOAST belongs to another. */
  private static final String NAMES =
      """
      SELECT type, identity, ARRAY(
        SELECT part.identity FROM pg_catalog.pg_depend, pg_catalog.pg_identify_object(classid, objid, 0) part
        WHERE refclassid = class AND refobjid = id AND deptype IN ('a', 'i') AND part.name IS NOT NULL)
      FROM (VALUES (?::bigint::oid, ?::bigint::oid)) given (class, id), pg_catalog.pg_identify_object(class, id, 0)
      WHERE identity IS NOT NULL AND coalesce(schema, '') !~ '^(pg_temp|pg_toast|lockstep$)'
      """;

  private static final String PARTS = CatalogQueries.resource(SharedObjects.class, "parts.sql");
  private static final String VERSIONS =
      query(ALL, "pg_catalog.concat(r.xmin, r.ctid)", "true", "true", true);

  private final Fence fence;
  private final Db transaction;
  private final String versions;
  private final long[] tenants;
  private final Map<Id, String> before;

  /** {@code tenants} are the schemas in which the transaction is yet to run its script. */
  SharedObjects(Fence fence, Db transaction, String pattern, long[] tenants) throws SQLException {
    this.fence = fence;
    this.transaction = transaction;
    this.tenants = tenants.clone();
    versions =
        VERSIONS.replace(
            "{pattern}",
            Db.literal(
                pattern.replaceAll("[\\\\_%]", "\\\\$0").replace('*', '%').replace('?', '_')));
    before = digests(transaction, versions, (Object) tenants);
  }

  /**
   * One such object, and a table if there is one. {@code locked} are looked at too. Without {@code
   * strict}, privileges and comments do not count.
   */
  Optional<Changed> find(Set<Id> locked, boolean strict) throws SQLException {
    Set<Id> suspects = differing(before, digests(transaction, versions, (Object) tenants));
    suspects.addAll(locked);
    if (suspects.isEmpty()) {
      return Optional.empty();
    }
    String contents =
        query(
            GIVEN,
            "(pg_catalog.to_jsonb(r) - '{"
                + INCIDENTAL
                + (strict ? "" : "," + PRIVILEGES)
                + "}'::text[])::text",
            "pg_catalog.pg_describe_object(classid, objid, 0) !~ " + GENERATED,
            "NOT attisdropped AND attname !~ " + GENERATED,
            strict);
    Object[] ids = {
      suspects.stream().mapToLong(Id::catalog).toArray(),
      suspects.stream().mapToLong(Id::oid).toArray()
    };
    // The text of a row depends on these.
    transaction.execute(
        "SET LOCAL search_path = ''; SET LOCAL quote_all_identifiers = off; SET LOCAL extra_float_digits = 3");
    Map<Id, String> inside = digests(transaction, contents, ids);
    Set<Id> changed = differing(inside, digests(fence.db, contents, ids));
    if (!changed.isEmpty()) {
      // Someone else has committed these between the two looks.
      changed.removeAll(differing(inside, digests(transaction, contents, ids)));
    }
    List<Changed> named = new ArrayList<>();
    for (Id id : changed.stream().sorted(Comparator.comparingLong(Id::oid)).limit(100).toList()) {
      Optional<Changed> old = name(fence.db, id);
      (old.isPresent() ? old : name(transaction, id)).ifPresent(named::add);
    }
    return named.stream()
        .min(
            Comparator.comparing(object -> !List.of("table", "extension").contains(object.kind())));
  }

  private static Optional<Changed> name(Db db, Id id) throws SQLException {
    return db.first(
        NAMES,
        row ->
            new Changed(
                row.getString(1),
                row.getString(2),
                Stream.concat(
                        Stream.of(row.getString(2)),
                        Stream.of((String[]) row.getArray(3).getArray()))
                    .flatMap(identity -> Expression.of(identity).leadingName().stream())
                    .toList()),
        id.catalog(),
        id.oid());
  }

  private static Set<Id> differing(Map<Id, String> one, Map<Id, String> other) {
    return Stream.concat(one.keySet().stream(), other.keySet().stream())
        .filter(id -> !Objects.equals(one.get(id), other.get(id)))
        .collect(Collectors.toCollection(HashSet::new));
  }

  private static Map<Id, String> digests(Db db, String query, Object... parameters)
      throws SQLException {
    return db
        .list(
            query,
            row -> Map.entry(new Id(row.getLong(1), row.getLong(2)), row.getString(3)),
            parameters)
        .stream()
        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  private static String query(
      String roots, String row, String wanted, String columns, boolean described) {
    StringBuilder rows = new StringBuilder();
    for (String line :
        Stream.concat(
                ROWS.stream(), ONE_ROW.stream().map(catalog -> catalog + ": " + catalog + " oid"))
            .toList()) {
      String[] sides = line.split(": ", -1);
      List<String> parts = new ArrayList<>();
      for (String each : sides[1].split(", ", -1)) {
        String[] place = each.split(" ", -1);
        parts.add(
            rowsOf(
                place[0],
                "r."
                    + place[1]
                    + " = id"
                    + (place[0].equals("attribute") ? " AND attnum > 0 AND " + columns : ""),
                row));
      }
      if (sides[0].equals("class")) {
        // The triggers of a foreign key belong to that key, but are disabled through their table.
        parts.add(rowsOf("trigger", "tgrelid = id AND tgisinternal AND tgenabled <> 'O'", row));
      } else if (sides[0].equals("foreign_server")) {
        parts.add(rowsOf("user_mappings", "srvid = id", "r::text"));
      }
      rows.append(
          "\nWHEN 'pg_catalog.pg_"
              + sides[0]
              + "'::pg_catalog.regclass THEN pg_catalog.concat("
              + String.join(", ", parts)
              + ")");
    }
    String annotated = "objoid = id AND classoid = class";
    return PARTS
        .replace("{roots}", roots)
        .replace("{wanted}", wanted)
        .replace(
            "{described}",
            described
                ? rowsOf("description", annotated, row) + ", " + rowsOf("seclabel", annotated, row)
                : "''")
        .replace("{rows}", rows);
  }

  private static String rowsOf(String catalog, String condition, String row) {
    return "ARRAY(SELECT "
        + row
        + " FROM pg_catalog.pg_"
        + catalog
        + " r WHERE "
        + condition
        + " ORDER BY 1)";
  }
}
