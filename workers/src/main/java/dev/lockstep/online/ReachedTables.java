package dev.lockstep.online;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.operation.Table;
import dev.lockstep.sql.Clause;
import dev.lockstep.sql.Sql;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Finds the tables behind the names in a statement. */
public final class ReachedTables {
  /**
   * The tables that hold the rows of what a name means here: itself, those under a view, those with
   * a column of a domain, and those whose foreign keys to some of its columns would be validated
   * again.
   */
  private static final String REACHED =
      """
      WITH RECURSIVE domains (id) AS (
        SELECT oid FROM pg_catalog.pg_type WHERE typtype = 'd' AND oid = CASE WHEN pg_catalog.to_regclass(?) IS NULL THEN pg_catalog.to_regtype(?) END
        UNION SELECT oid FROM domains JOIN pg_catalog.pg_type ON typbasetype = id),
      reached (id) AS (
        (SELECT pg_catalog.to_regclass(?)::oid UNION SELECT objid FROM domains JOIN pg_catalog.pg_depend
          ON (refclassid, refobjid) = ('pg_catalog.pg_type'::pg_catalog.regclass, id) AND classid = 'pg_catalog.pg_class'::pg_catalog.regclass)
        UNION SELECT d.refobjid FROM reached JOIN pg_catalog.pg_rewrite r ON r.ev_class = id AND r.rulename = '_RETURN'
          JOIN pg_catalog.pg_depend d ON d.classid = r.tableoid AND d.objid = r.oid AND d.refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass)
      SELECT coalesce((SELECT indrelid FROM pg_catalog.pg_index WHERE indexrelid = id), id)::pg_catalog.regclass::text FROM reached WHERE id IS NOT NULL
      UNION SELECT conrelid::pg_catalog.regclass::text FROM pg_catalog.pg_constraint
        JOIN pg_catalog.pg_attribute ON attrelid = confrelid AND attnum = ANY (confkey)
      WHERE confrelid = pg_catalog.to_regclass(?) AND convalidated AND attname = ANY (?::name[])
      """;

  private static final String HAS_PAGES =
      "SELECT FROM (SELECT ?::bigint::oid UNION SELECT relid FROM pg_catalog.pg_partition_tree(?::bigint::oid)) tree (id) WHERE pg_catalog.pg_relation_size(id) > 0";

  private static final String NAMESAKES =
      "SELECT oid::pg_catalog.regclass::text FROM pg_catalog.pg_class WHERE relname = ANY (?::name[]) AND oid >= 16384 AND pg_catalog.has_schema_privilege(relnamespace, 'USAGE')";

  private ReachedTables() {}

  /** PostgreSQL resolves each name, under the session's search path as it is now. */
  static List<Table> big(ScriptRun run, Db db, Sql sql, List<String> names) throws SQLException {
    List<Table> big = new ArrayList<>();
    for (Table table : all(db, sql, names)) {
      if (table.big()
          && (table.isVisibleTo(run.fence.acting)
              || db.exists(HAS_PAGES, table.oid(), table.oid()))) {
        big.add(table);
      }
    }
    return big;
  }

  public static List<Table> all(Db db, Sql sql, List<String> names) throws SQLException {
    String[] retyped =
        sql.clauses()
            .flatMap(
                clause ->
                    clause instanceof Clause.ChangeType change
                        ? Stream.of(change.column())
                        : Stream.empty())
            .toArray(String[]::new);
    List<Table> all = new ArrayList<>();
    for (String name : names.isEmpty() ? names : withNamesakes(sql, names, db)) {
      for (String table : db.texts(REACHED, name, name, name, name, retyped)) {
        Table.find(db, table).ifPresent(all::add);
      }
    }
    return all;
  }

  /**
   * A block cannot be stopped half-way to resolve a name. If it may change what its names mean,
   * every table counts that has any of its words for a name.
   */
  private static List<String> withNamesakes(Sql sql, List<String> names, Db db)
      throws SQLException {
    if (!sql.shiftsNames()) {
      return names;
    }
    String[] words = sql.withBody().flatMap(inner -> inner.names().stream()).toArray(String[]::new);
    return Stream.concat(names.stream(), db.texts(NAMESAKES, (Object) words).stream()).toList();
  }
}
