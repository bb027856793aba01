package dev.lockstep.online;

import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.operation.Table;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.SizeGuard;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.session.RaisedError;
import dev.lockstep.sql.Clause;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Effects;
import dev.lockstep.sql.Expression;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.RowCommand;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.sql.Sql;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Keeps the ordinary statements of an online script from blocking a big table. */
public final class Guards {
  /**
   * The tables that hold the rows of what a name means here: itself, or those under a view, and
   * those whose foreign keys to some of its columns would be validated again.
   */
  private static final String REACHED =
      """
      WITH RECURSIVE reached (id) AS (
        SELECT pg_catalog.to_regclass(?)::oid
        UNION SELECT d.refobjid FROM reached JOIN pg_catalog.pg_rewrite r ON r.ev_class = id AND r.rulename = '_RETURN'
          JOIN pg_catalog.pg_depend d ON d.classid = r.tableoid AND d.objid = r.oid AND d.refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass)
      SELECT coalesce((SELECT indrelid FROM pg_catalog.pg_index WHERE indexrelid = id), id)::pg_catalog.regclass::text FROM reached WHERE id IS NOT NULL
      UNION SELECT conrelid::pg_catalog.regclass::text FROM pg_catalog.pg_constraint
        JOIN pg_catalog.pg_attribute ON attrelid = confrelid AND attnum = ANY (confkey)
      WHERE confrelid = pg_catalog.to_regclass(?) AND convalidated AND attname = ANY (?::name[])
      """;

  /** Asked from outside the transaction, so only what existed before it is seen. */
  private static final String BLOCKS_WRITES =
      """
      SELECT FROM pg_catalog.pg_locks JOIN pg_catalog.pg_class c ON c.oid = relation
      WHERE pid = ? AND mode IN ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock')
        AND relkind IN ('r', 'p', 'v', 'm', 'f') AND relpersistence <> 't' LIMIT 1
      """;

  private static final String HAS_PAGES =
      "SELECT FROM (SELECT ?::bigint::oid UNION SELECT relid FROM pg_catalog.pg_partition_tree(?::bigint::oid)) tree (id) WHERE pg_catalog.pg_relation_size(id) > 0";

  private static final String NAMESAKES =
      "SELECT oid::pg_catalog.regclass::text FROM pg_catalog.pg_class WHERE relname = ANY (?::name[]) AND oid >= 16384 AND pg_catalog.has_schema_privilege(relnamespace, 'USAGE')";

  private Guards() {}

  /** Whether the statement has a hazard that nothing stages away. */
  public static boolean isGuarded(Statement statement) {
    return statement.getGuard() != null && statement.getTreatment() != Treatment.ONLINE;
  }

  /**
   * For the run's current statement, which is guarded. A version that is decided is not judged
   * again.
   */
  public static void check(ScriptRun run, Db db) throws SQLException {
    if (run.decided) {
      return;
    }
    SizeGuard guard = requireNonNull(run.statement().getGuard());
    for (Table big : big(run, db, tables(guard))) {
      if (big.isVisibleTo(run.fence.acting) || run.fence.db.exists(BLOCKS_WRITES, db.pid())) {
        throw refusal(run, db, big);
      }
    }
    for (Table big : big(run, db, guard.getScanned())) {
      if (run.fence.db.exists(BLOCKS_WRITES, db.pid())) {
        throw refusal(run, db, big);
      }
    }
  }

  /** It also names the later statements that would be refused. */
  private static RaisedError refusal(ScriptRun run, Db db, Table big) throws SQLException {
    Refusal refusal = new Refusal(run).ofGuard(big, run.statement());
    checkAllFrom(run, db, run.position(), refusal);
    return refusal.error("");
  }

  /** All that must be small where the transaction blocks any table. */
  static List<String> sized(SizeGuard guard) {
    return Stream.concat(tables(guard).stream(), guard.getScanned().stream()).toList();
  }

  private static List<String> tables(SizeGuard guard) {
    return guard.getTable().isEmpty()
        ? guard.getTables()
        : List.of(Name.of(guard.getTable().split("\\.", 2)).quoted());
  }

  /** PostgreSQL resolves each name, under the session's search path as it is now. */
  private static List<Table> big(ScriptRun run, Db db, List<String> names) throws SQLException {
    String[] retyped =
        run.sql()
            .clauses()
            .flatMap(
                clause ->
                    clause instanceof Clause.ChangeType change
                        ? Stream.of(change.column())
                        : Stream.empty())
            .toArray(String[]::new);
    List<Table> big = new ArrayList<>();
    for (String name : names.isEmpty() ? names : withNamesakes(run.sql(), names, db)) {
      for (String table : db.texts(REACHED, name, name, retyped)) {
        Table found = Table.find(db, table).filter(Table::big).orElse(null);
        if (found != null
            && (found.isVisibleTo(run.fence.acting)
                || db.exists(HAS_PAGES, found.oid(), found.oid()))) {
          big.add(found);
        }
      }
    }
    return big;
  }

  /**
   * A block cannot be stopped half-way to resolve a name. If it may change what its names mean,
   * every table counts that has any of its words for a name.
   */
  private static List<String> withNamesakes(Sql sql, List<String> names, Db db)
      throws SQLException {
    boolean shifts =
        sql.command() instanceof RowCommand.Block
            && (sql.calls().stream().anyMatch(call -> call.last().equals("set_config"))
                || sql.withBody()
                    .map(Sql::command)
                    .anyMatch(
                        inner ->
                            inner instanceof SessionCommand.Setting
                                || inner instanceof Definition.Rename
                                || inner instanceof Definition.SetSchema
                                || inner instanceof Definition.CreateView));
    if (!shifts) {
      return names;
    }
    String[] words = sql.withBody().flatMap(inner -> inner.names().stream()).toArray(String[]::new);
    return Stream.concat(names.stream(), db.texts(NAMESAKES, (Object) words).stream()).toList();
  }

  /** For the run's current statement, which builds an index and has not been staged. */
  public static void requireSmallTable(ScriptRun run, Db db) throws SQLException {
    if (Table.find(db, run.target().getTable()).filter(Table::big).isPresent()) {
      throw RaisedError.unstaged();
    }
  }

  /**
   * Before hours are spent on staging, whose swap will block writes. It goes only as far as the
   * names are sure to mean what they mean now; the vote checks the rest.
   */
  static void checkAllFrom(ScriptRun run, Db db, int first, Refusal refusal) throws SQLException {
    Set<String> redefined = new HashSet<>();
    for (int position = 0; position < run.statements().size() && !run.decided; position++) {
      Statement statement = run.moveTo(position);
      Effects effects = run.sql().effects();
      if (position > first && (statement.getKind() == Kind.SETTING || effects.unknown())) {
        return;
      }
      if (position > first && isGuarded(statement)) {
        SizeGuard guard = requireNonNull(statement.getGuard());
        List<String> names =
            sized(guard).stream()
                .filter(name -> Collections.disjoint(redefined, Expression.of(name).names()))
                .toList();
        big(run, db, names).stream().findFirst().ifPresent(big -> refusal.ofGuard(big, statement));
      }
      if (!(run.sql().command() instanceof Definition.AlterTable)) {
        effects.things().forEach(thing -> redefined.add(thing.name().last()));
      }
    }
  }
}
