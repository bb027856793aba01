package dev.lockstep.capture;

import dev.lockstep.connection.Db;
import dev.lockstep.framework.Observed;
import dev.lockstep.sql.Builtins;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.Sql;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** What the scratch database says of the names in a statement. */
final class KnownNames {
  private static final String CATALOGS =
      "SELECT relname FROM pg_catalog.pg_class WHERE relnamespace = 'pg_catalog'::pg_catalog.regnamespace";

  /** PostgreSQL's own that change nothing, unless the user has one of the same name. */
  private static final String FUNCTIONS =
      """
      SELECT proname FROM pg_catalog.pg_proc p GROUP BY proname
      HAVING bool_and(CASE WHEN pronamespace IN ('pg_catalog'::pg_catalog.regnamespace, 'information_schema'::pg_catalog.regnamespace)
        THEN provolatile <> 'v' OR proname ~ '^(pg_(try_)?advisory_|pg_sleep|pg_is_in_recovery$)'
        ELSE provolatile = 'i' AND EXISTS (SELECT FROM pg_catalog.pg_depend WHERE (classid, objid, deptype) = (p.tableoid, p.oid, 'e')) END)
      """;

  /** The parts of the catalogs that tell of tables' rows. */
  private static final Pattern ABOUT_ROWS =
      Pattern.compile(
          "reltuples|relpages|last_value|pg_statistic|pg_stats.*|pg_stat_(xact_)?(all|user)_.*|pg_stat_get_.*|pg_largeobject.*|(table|schema|database)_to_xml.*");

  private final Set<String> catalogs;
  private final Set<String> functions;

  KnownNames(Db db) throws SQLException {
    catalogs = Set.copyOf(db.texts(CATALOGS));
    functions = Set.copyOf(db.texts(FUNCTIONS));
  }

  boolean isCatalog(Name table) {
    return table
        .schema()
        .map(schema -> schema.equals("pg_catalog") || schema.equals("information_schema"))
        .orElse(catalogs.contains(table.last()));
  }

  /** Of a query. */
  boolean onlyLooksAtCatalogs(Observed query) {
    return query.reads().stream().allMatch(this::isCatalog) && opaqueCalls(query.sql()).isEmpty();
  }

  /**
   * The calls that may read or change anything. A driver may switch the compiler off for a query of
   * its own.
   */
  List<Name> opaqueCalls(Sql sql) {
    boolean isAboutJit = sql.literals().findFirst().filter("jit"::equals).isPresent();
    return sql.calls().stream()
        .filter(call -> !(isAboutJit && call.last().equals("set_config")))
        .filter(call -> !functions.contains(call.last()) && !Builtins.varies(call))
        .toList();
  }

  /** A word by which a query of the catalogs may learn of rows. */
  static Optional<String> aboutRows(Sql sql) {
    // Only the user's own settings have a dot, and a block can put anything there.
    Stream<String> settings =
        sql.names().contains("current_setting")
            ? sql.literals().filter(literal -> literal.matches("\\w+\\.\\w+"))
            : Stream.empty();
    return Stream.concat(sql.names().stream().filter(ABOUT_ROWS.asMatchPredicate()), settings)
        .findFirst();
  }
}
