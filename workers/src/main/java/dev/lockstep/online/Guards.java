package dev.lockstep.online;

import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.Db;
import dev.lockstep.hazard.Review;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.operation.Table;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.Alteration;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.SizeGuard;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.session.RaisedError;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Effects;
import dev.lockstep.sql.Expression;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.Sql;
import java.sql.SQLException;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Keeps the ordinary statements of an online script from blocking a big table. */
public final class Guards {

  /** Asked from outside the transaction, so only what existed before it is seen. */
  private static final String BLOCKS_WRITES =
      """
      SELECT FROM pg_catalog.pg_locks JOIN pg_catalog.pg_class c ON c.oid = relation
      WHERE pid = ? AND mode IN ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock')
        AND relkind IN ('r', 'p', 'v', 'm', 'f') AND relpersistence <> 't' LIMIT 1
      """;

  private Guards() {}

  /** Whether the statement may have a hazard that nothing stages away. */
  public static boolean isGuarded(Statement statement) {
    Alteration online =
        statement.getTreatment() == Treatment.ONLINE ? statement.getAlteration() : null;
    return statement.getGuard() != null
        && (online == null || online.getActions().get(0).getKind() == ActionKind.FILL);
  }

  /** For such a statement. An UPDATE can be part of a copy, unless it names a view. */
  private static boolean isUnstaged(Db db, Statement statement) throws SQLException {
    return statement.getTreatment() != Treatment.ONLINE
        || Table.find(db, requireNonNull(statement.getAlteration()).getTable())
            .filter(table -> table.kind().equals("v"))
            .isPresent();
  }

  /**
   * For the run's current statement, which is guarded. A version that is decided is not judged
   * again. Returns whether it is a definition that only the catalogs have shown to be quick.
   */
  public static boolean check(ScriptRun run, Db db) throws SQLException {
    Statement statement = run.statement();
    Sql sql = run.sql();
    Guard guard =
        new Guard(run, db, sql, requireNonNull(statement.getGuard()), Guard.Moment.AT_ITS_PLACE);
    if (run.decided || !isUnstaged(db, statement) || !guard.mayMatter()) {
      return false;
    }
    boolean underLock = run.fence.db.exists(BLOCKS_WRITES, db.pid());
    Review.Entry entry = new CatalogReview(db).next(sql, underLock);
    Optional<Guard.Breach> breach = guard.breach(entry, underLock);
    if (breach.isPresent()) {
      Refusal refusal = new Refusal(run, db).ofGuard(breach.get(), statement);
      // It also names the later statements that would be refused.

      checkAllFrom(run, db, run.position(), refusal);
      throw refusal.error("");
    }
    return entry.slow().isEmpty()
        && sql.command() instanceof Definition
        && statement.getGuard().getAllowed().isEmpty();
  }

  /** For such a statement. A check that names a partition's bounds need not prove them. */
  public static void runWithinBudget(ScriptRun run, Db db) throws SQLException {
    String before = db.texts("SHOW statement_timeout").get(0);
    long budget = run.options().getLockBudget() + run.lockTimeout();
    db.exists(
        "SELECT pg_catalog.set_config('statement_timeout', least(nullif(setting::bigint, 0), ?)::text, true) FROM pg_catalog.pg_settings WHERE name = 'statement_timeout'",
        budget);
    run.execute(db);
    db.exists("SELECT pg_catalog.set_config('statement_timeout', ?, true)", before);
  }

  /** For a live plan: the error that the run's current statement would meet, if it is guarded. */
  public static Optional<RaisedError> predict(
      ScriptRun run,
      Db db,
      Review.Entry entry,
      boolean underLock,
      UnaryOperator<String> toPresentName)
      throws SQLException {
    Statement statement = run.statement();
    if (!isGuarded(statement) || !isUnstaged(db, statement)) {
      return Optional.empty();
    }
    Optional<Guard.Breach> breach =
        new Guard(run, db, run.sql(), requireNonNull(statement.getGuard()), Guard.Moment.IN_A_PLAN)
            .renaming(toPresentName)
            .breach(entry, underLock);
    return breach.isEmpty()
        ? Optional.empty()
        : new Refusal(run, db).ofGuard(breach.get(), statement).asError();
  }

  /** For a statement that has yet to be reached. */
  static void foresee(ScriptRun run, Db db, Sql sql, Statement statement, Refusal refusal)
      throws SQLException {
    SizeGuard sizes = requireNonNull(statement.getGuard());
    Guard guard = new Guard(run, db, sql, sizes, Guard.Moment.AHEAD);
    boolean underLock = !sizes.getScanned().isEmpty();
    Optional<Guard.Breach> breach =
        guard.mayMatter()
            ? guard.breach(new CatalogReview(db).next(sql, underLock), underLock)
            : Optional.empty();
    if (breach.isPresent()) {
      refusal.ofGuard(breach.get(), statement);
    }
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
      if (position > first && isGuarded(statement) && isUnstaged(db, statement)) {
        SizeGuard guard = requireNonNull(statement.getGuard());
        if (sized(guard).stream()
            .allMatch(name -> Collections.disjoint(redefined, Expression.of(name).names()))) {
          foresee(run, db, run.sql(), statement, refusal);
        }
      }
      if (!(run.sql().command() instanceof Definition.AlterTable)) {
        effects.things().forEach(thing -> redefined.add(thing.name().last()));
      }
    }
  }
}
