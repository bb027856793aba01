package dev.lockstep.backfill;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.catalog.QueryPlan;
import dev.lockstep.connection.Db;
import dev.lockstep.operation.Table;
import dev.lockstep.sql.Builtins;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Expression;
import dev.lockstep.sql.Lexer;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.RangedWrite;
import dev.lockstep.sql.Sql;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds out whether a statement reads other rows of its own table: itself, through a view, or in a
 * function.
 */
final class Reads {
  private static final String FUNCTIONS =
      """
      SELECT lanname, provolatile, coalesce(pg_catalog.pg_get_function_sqlbody(p.oid), prosrc), p.oid,
        (SELECT pg_catalog.substr(c, 13) FROM pg_catalog.unnest(proconfig) c WHERE pg_catalog.starts_with(c, 'search_path='))
      FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = prolang JOIN pg_catalog.pg_namespace n ON n.oid = pronamespace
      WHERE proname = ?::name AND coalesce(nspname = nullif(?, ''), pg_catalog.pg_function_is_visible(p.oid))
      """;

  private static final String RELATION =
      "SELECT oid = ANY (?::bigint[]::oid[]), CASE relkind WHEN 'v' THEN pg_catalog.pg_get_viewdef(oid) END, oid FROM pg_catalog.pg_class WHERE oid = pg_catalog.to_regclass(?)";

  private record Routine(
      String language, String volatility, String body, long oid, @Nullable String searchPath) {}

  private record Source(boolean isOwn, @Nullable String query, long oid) {}

  private final Db db;
  private final Table table;
  private final RangedWrite write;
  private final long[] lineage;
  private final Set<Long> views = new HashSet<>();
  private final Set<Long> functions = new HashSet<>();
  private final Map<Table, Boolean> others = new LinkedHashMap<>();
  private final Set<String> objections = new LinkedHashSet<>();

  private Reads(Db db, Table table, RangedWrite write) throws SQLException {
    this.write = write;
    this.db = db;
    this.table = table;
    lineage = table.lineage(db);
  }

  static Reads of(Db db, Table table, RangedWrite write) throws SQLException {
    Reads reads = new Reads(db, table, write);
    for (String twice :
        QueryPlan.ifValid(db, write.within("true"))
            .map(QueryPlan::scannedTwice)
            .orElse(List.of())) {
      reads.relation(Expression.of(twice).leadingName().orElseThrow(), null);
    }
    reads.query(write.query(), null);
    reads.requireSteady(write.callsInQueries(), "");
    return reads;
  }

  /** Each as words that can follow "it". */
  List<String> objections() {
    return List.copyOf(objections);
  }

  /** Another table that it reads, and whether of that only {@link OwnChildren}. */
  record Other(Table table, boolean ownChildren) {}

  List<Other> others() {
    return others.entrySet().stream()
        .map(each -> new Other(each.getKey(), each.getValue()))
        .toList();
  }

  private void requireSteady(List<Name> calls, String place) throws SQLException {
    for (Name call : calls) {
      if (routines(call).stream().anyMatch(routine -> routine.volatility().equals("v"))) {
        objections.add(
            RangedWrite.variesInQuery("the volatile function " + call + place)
                + (Builtins.isRandom(call)
                    ? ""
                    : ", or declare the function STABLE if it only reads"));
      }
    }
  }

  /** {@code within} is the function of the statement that has led here. */
  private void query(Query query, @Nullable Name within) throws SQLException {
    boolean isOwn = query.equals(write.query());
    for (Query.Source source : query.sources()) {
      relation(source.table(), within);
      Table read = Table.find(db, source.table().quoted()).orElse(null);
      if (read != null && !read.kind().equals("v")) {
        others.merge(
            read,
            isOwn && OwnChildren.areAllItReads(db, table, write, source, read),
            Boolean::logicalAnd);
      }
    }
    for (Query.Write write : within == null ? List.<Query.Write>of() : query.writes()) {
      relation(write.table().name(), within);
    }
    for (Name call : query.calls()) {
      function(call, requireNonNullElse(within, call));
    }
  }

  private void relation(Name name, @Nullable Name within) throws SQLException {
    for (Source source :
        db.list(
            RELATION,
            row -> new Source(row.getBoolean(1), row.getString(2), row.getLong(3)),
            lineage,
            name.quoted())) {
      if (source.isOwn()) {
        objections.add(
            (within == null ? "" : "calls " + within + ", which ")
                + RangedWrite.readsItself(table.ownName()));
      } else if (source.query() != null && views.add(source.oid())) {
        view(name, Lexer.statements(source.query()).findFirst().orElseThrow(), within);
      }
    }
  }

  private void view(Name name, Sql definition, @Nullable Name within) throws SQLException {
    if (definition.command() instanceof Query query) {
      query(query, within);
      requireSteady(within == null ? query.calls() : List.of(), ", through view " + name + ",");
    }
    if (within == null && definition.names().contains("tablesample")) {
      objections.add(RangedWrite.variesInQuery("TABLESAMPLE, through view " + name + ","));
    }
  }

  private void function(Name name, Name within) throws SQLException {
    for (Routine routine : routines(name)) {
      boolean known =
          !functions.add(routine.oid())
              || (routine.searchPath() == null
                  ? body(routine, within)
                  : db.tryOut(
                          () -> {
                            db.exists(
                                "SELECT pg_catalog.set_config('search_path', ?, true)",
                                requireNonNull(routine.searchPath()));
                            return body(routine, within);
                          })
                      .orElse(false));
      if (!known && !routine.volatility().equals("i")) {
        objections.add(
            "calls "
                + within
                + ", and Lockstep cannot tell whether that reads other rows of "
                + table.ownName()
                + "; declare the function IMMUTABLE if it only computes, or write what it reads as a join");
      }
    }
  }

  /** Returns whether all that it runs can be read. */
  private boolean body(Routine routine, Name within) throws SQLException {
    return switch (routine.language()) {
      case "c", "internal" -> true;
      case "plpgsql" -> code(routine.body(), within);
      case "sql" ->
          code(
              "BEGIN " + routine.body().replaceFirst("(?s)^BEGIN ATOMIC(.*)END$", "$1") + "\n; END",
              within);
      default -> false;
    };
  }

  /** The body of a PL/pgSQL function, as a statement. */
  static Sql block(String body) {
    return Lexer.statements("DO $lockstep$" + body.replace("$lockstep$", "$_$") + "$lockstep$")
        .findFirst()
        .orElseThrow();
  }

  private boolean code(String block, Name within) throws SQLException {
    Sql whole = block(block);
    for (Name call : whole.calls()) {
      function(call, within);
    }
    List<Sql> all = whole.withBody().toList();
    for (Sql sql : all) {
      if (sql.command() instanceof Query query) {
        query(query, within);
      }
    }
    return !whole.shiftsNames()
        && all.stream()
            .noneMatch(
                sql ->
                    sql.command() instanceof Command.Unknown
                        || (sql.command() instanceof Query query
                            && query.sources().stream()
                                .anyMatch(source -> source.table().isComputed())));
  }

  private List<Routine> routines(Name name) throws SQLException {
    return db.list(
        FUNCTIONS,
        row ->
            new Routine(
                row.getString(1),
                row.getString(2),
                row.getString(3),
                row.getLong(4),
                row.getString(5)),
        name.last(),
        name.schema().orElse(""));
  }
}
