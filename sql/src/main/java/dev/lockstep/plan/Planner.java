package dev.lockstep.plan;

import dev.lockstep.input.Limits;
import dev.lockstep.input.Refused;
import dev.lockstep.schemas.Batching;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Scope;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Target;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.InstanceCommand;
import dev.lockstep.sql.Lexer;
import dev.lockstep.sql.PsqlCommand;
import dev.lockstep.sql.RangedWrite;
import dev.lockstep.sql.ScriptText;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.sql.Sql;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Gives each statement its treatment. Staging runs a statement earlier than written, and retiring
 * removes an object later than written; where either could change the result, the script is
 * refused, or with {@code steps} cut into several plans.
 */
public final class Planner {
  private final String script;
  private final boolean steps;
  private final List<Plan> plans = new ArrayList<>();
  private final Irreversibles irreversibles = new Irreversibles();
  private final CarriedSettings settings = new CarriedSettings();
  private final BatchComments batches;
  private final boolean online;
  private final Set<String> createdTables = new HashSet<>();
  private Step step = new Step(List.of());
  private OnlineOrder order = new OnlineOrder(createdTables);

  /** The line of the script's own BEGIN that is open, or 0. */
  private int beginAt;

  private boolean serverWideInside;
  private boolean atTransactionStart = true;
  private boolean committed;
  private boolean enumValueAdded;
  private int localSettingAt;
  private int endedLocalSettingAt;
  private int statements;
  private int targets;

  private Planner(String script, boolean steps, boolean online) {
    this.online = online || ScriptText.saysOnline(script);
    this.script = script;
    batches = new BatchComments(script);
    ScriptText.refuseMisspeltComments(script);
    this.steps = steps;
  }

  /**
   * One plan for each saga of the chain. Without {@code steps}, only a backfill cuts the script.
   * Throws {@link Refused}.
   */
  public static List<Plan> plan(String script, boolean steps, boolean online) {
    ScriptText.check(script);
    return new Planner(script, steps, online).run(false);
  }

  public static List<Plan> plan(String script, boolean steps) {
    return plan(script, steps, false);
  }

  /** A migration may be empty, and then commits as a version that changes nothing. */
  public static List<Plan> planMigration(String script, boolean steps, boolean online) {
    ScriptText.check(script);
    return new Planner(script, steps, online).run(true);
  }

  private List<Plan> run(boolean mayBeEmpty) {
    Lexer lexer = new Lexer(script);
    for (Lexer.Piece piece = lexer.next(); piece != null; piece = lexer.next()) {
      if (piece instanceof Sql sql) {
        take(sql);
      } else if (piece instanceof PsqlCommand command && !command.isIgnored()) {
        connect(command);
      }
    }
    batches.end();
    requireClosedTransaction();
    if (statements == 0 && !mayBeEmpty) {
      throw new Refused(Objection.INVALID, null, "the script is empty: it has no statement to run");
    }
    order.finish();
    plans.add(step.plan(script, steps));
    return plans;
  }

  /** psql would roll it back. */
  private void requireClosedTransaction() {
    if (beginAt > 0) {
      throw new Refused(beginAt, "this BEGIN has no COMMIT; is the file cut short?");
    }
  }

  private void connect(PsqlCommand command) {
    String database = command.database();
    requireClosedTransaction();
    localSettingAt = 0;
    Integer creator = step.creatorOf(database);
    if (creator == null) {
      throw new Refused(
          command.line(),
          "\\connect can lead only into a database that "
              + (plans.isEmpty() ? "this script" : "the same step")
              + " creates; any other database is a node of its own");
    }
    if (step.serverChangeAt() > 0) {
      throw new Refused(
          command.line(),
          outOfOrder("the database is filled", "the statement", step.serverChangeAt()));
    }
    count(command.line(), 1, 1);
    step.connect(command, database, creator);
  }

  private void take(Sql sql) {
    irreversibles.check(sql, step.isInside());
    Command command = sql.command();
    boolean delimits =
        command instanceof SessionCommand.Begin || command instanceof SessionCommand.Commit;
    boolean setsMode = command instanceof SessionCommand.SetTransaction;
    Optional<Batching> batching = batches.above(sql);
    if (batching.isPresent()) {
      takeBackfill(sql, batching.get());
    } else if (command instanceof SessionCommand.Setting setting) {
      takeSetting(sql, setting);
    } else if (step.isInside()) {
      takeInside(sql);
    } else if (delimits || (atTransactionStart && setsMode)) {
      absorb(sql);
    } else {
      takeOutside(sql);
    }
    atTransactionStart =
        delimits || (atTransactionStart && (setsMode || command instanceof SessionCommand.Setting));
    if (delimits) {
      beginAt = command instanceof SessionCommand.Commit commit && !commit.chain() ? 0 : sql.line();
      serverWideInside = false;
    }
  }

  private void takeSetting(Sql sql, SessionCommand.Setting setting) {
    order.pass(setting);
    if (Groups.endsFile(setting)) {
      localSettingAt = 0;
      endedLocalSettingAt = 0;
    }
    Statement statement =
        Treatments.planned(
            sql, step.isInside() ? Treatment.STAGED : Treatment.ORDINARY, Kind.SETTING, null);
    settings.add(statement, setting.local());
    localSettingAt =
        setting.mustEndWithTransaction() && !step.isInside() ? sql.line() : localSettingAt;
    add(sql, statement, null);
  }

  private void absorb(Sql sql) {
    // Deferred checks would stay immediate in the transaction that it begins.
    committed |= sql.command() instanceof SessionCommand.Begin && step.firesTriggersEarly();
    if (sql.command() instanceof SessionCommand.Commit) {
      committed = true;
      endedLocalSettingAt = Math.max(endedLocalSettingAt, localSettingAt);
      localSettingAt = 0;
      settings.endTransaction();
    } else if ((sql.command() instanceof SessionCommand.Begin begin && begin.unusual())
        || (sql.command() instanceof SessionCommand.SetTransaction mode && mode.unusual())) {
      step.warn(
          "line "
              + sql.line()
              + ": the transaction mode is ignored; scripts run READ COMMITTED and READ WRITE");
    }
  }

  /**
   * Within a new database statements simply run in order, but the server's wait for the
   * transaction.
   */
  private void takeInside(Sql sql) {
    if (Traits.isServerWide(sql.command())) {
      Statement statement = treat(sql);
      checkOrder(sql, statement);
      add(sql, statement, Scope.SERVER);
      serverWideInside = true;
    } else if (serverWideInside && sql.command() instanceof SessionCommand.RollbackTo) {
      throw sql.refused(
          "inside a new database ROLLBACK TO cannot undo statements about roles, databases or tablespaces; move them out of this transaction");
    } else {
      Kind kind = Traits.mayRunRoutine(sql.command()) ? Kind.ROUTINE : Kind.PLAIN;
      add(sql, Treatments.planned(sql, Treatment.STAGED, kind, null), Scope.SERVER);
    }
  }

  private void takeOutside(Sql sql) {
    Command command = sql.command();
    List<Sql> body = sql.withBody().skip(1).toList();
    body.forEach(Planner::checkInBlock);
    Optional<Sql> commit =
        body.stream()
            .filter(
                inner ->
                    inner.command() instanceof SessionCommand.Commit
                        || inner.command() instanceof SessionCommand.Rollback)
            .findFirst();
    if (commit.isPresent()) {
      takeAutocommit(sql, commit.get());
      return;
    }
    boolean isSavepoint =
        command instanceof SessionCommand.Savepoint
            || command instanceof SessionCommand.Release
            || command instanceof SessionCommand.RollbackTo;
    Scope scope = isSavepoint ? null : Traits.isServerWide(command) ? Scope.SERVER : Scope.DATABASE;
    Statement statement = treat(sql);
    if (step.isBackfill() || (steps && step.hasWork() && wantsCut(sql, statement, scope))) {
      cut(sql);
      statement = treat(sql);
    }
    statement = online ? goOnline(sql, statement) : statement;
    if (steps
        && beginAt == 0
        && statement.getKind() == Kind.PLAIN
        && step.mayHavePendingTriggers(sql)) {
      statement.setKind(Kind.AFTER_WRITES);
    }
    checkOrder(sql, statement);
    committed = false;
    enumValueAdded = command instanceof Definition.AddEnumValue;
    settings.pass(sql);
    localSettingAt =
        Traits.lifetime(command) == Definition.Lifetime.EMPTIED_AT_COMMIT
            ? sql.line()
            : localSettingAt;
    add(sql, statement, scope);
  }

  private static void checkInBlock(Sql inner) {
    if (Traits.isConcurrent(inner.command())
        || Treatments.of(inner).getTreatment() != Treatment.ORDINARY) {
      throw inner.refused(
          "PostgreSQL does not run this statement inside a DO block; write it outside the block");
    }
  }

  /**
   * A concurrent index that needs nothing before it is staged on every node, as without the flag.
   */
  private Statement goOnline(Sql sql, Statement statement) {
    boolean candidate =
        localSettingAt == 0
            && statement.getSecrets().isEmpty()
            && (statement.getKind() != Kind.CREATE_INDEX || step.ordinaryAt() > 0);
    Optional<Statement> staged = candidate ? order.online(sql, statement) : Optional.empty();
    if (staged.isEmpty()) {
      order.pass(sql);
    }
    return staged.orElse(statement);
  }

  /** A block that commits is a step of its own. */
  private void takeAutocommit(Sql sql, Sql commit) {
    if (!steps || beginAt > 0) {
      throw commit.refused(
          "a DO block cannot "
              + (commit.command() instanceof SessionCommand.Commit ? "COMMIT" : "ROLLBACK")
              + " here, because "
              + (beginAt > 0
                  ? "the BEGIN at line " + beginAt + " is open"
                  : "the script runs in one transaction; with --steps, or in a no-transaction file, it runs as an autocommit step, which is not atomic"));
    }
    if (step.hasWork()) {
      cut(sql);
    }
    Statement statement = Treatments.planned(sql, Treatment.AUTOCOMMIT, Kind.PLAIN, null);
    step.warn(
        "line "
            + sql.line()
            + " commits by itself, so it is not atomic: each node keeps what it has done there, and after a crash or a retry it may run twice");
    committed = true;
    add(sql, statement, Scope.DATABASE);
  }

  /** It is a step of its own. */
  private void takeBackfill(Sql sql, Batching batching) {
    String objection =
        step.isInside()
            ? "it is inside a new database, which nobody uses yet; remove the comment"
            : beginAt > 0
                ? "each batch commits, and the BEGIN at line "
                    + beginAt
                    + " is open; put its COMMIT before this statement"
                : localSettingAt > 0
                    ? "the SET LOCAL at line " + localSettingAt + " would not reach them; use SET"
                    : RangedWrite.objection(sql).orElse(null);
    if (objection != null) {
      throw sql.refused("this statement cannot run in batches: " + objection);
    }
    if (step.hasWork()) {
      cut(sql);
    }
    Statement statement = Treatments.planned(sql, Treatment.BACKFILL, Kind.PLAIN, null);
    statement.setBatching(batching);
    endedLocalSettingAt = 0;
    add(sql, statement, Scope.DATABASE);
  }

  private Statement treat(Sql sql) {
    if (sql.command() instanceof InstanceCommand.SetDefault set
        && set.database() != null
        && (set.role() == null || !step.createsRole(set.role()))) {
      Integer creator = step.creatorOf(set.database());
      if (creator != null) {
        // The statements after a \connect must see this setting, as they would in psql.
        Target target = Treatments.named(set.database());
        target.getSplices().add(Treatments.splice(sql, set.naming(), creator));
        return Treatments.planned(sql, Treatment.STAGED, Kind.CONFIGURE_DATABASE, target);
      }
    }
    return Treatments.of(sql);
  }

  private boolean wantsCut(Sql sql, Statement statement, @Nullable Scope scope) {
    Kind kind = statement.getKind();
    return committed
        || (online && beginAt == 0 && order.needsOwnStep(sql))
        || (enumValueAdded && beginAt == 0 && !(sql.command() instanceof Definition.AddEnumValue))
        || (scope != null && step.hasOtherScopeThan(scope))
        || (needsEarlierStatements(kind) && step.ordinaryAt() > 0)
        // What goes into a new database may need the roles made before it, but no cut may come
        // between a database and the \connect into it.
        || (kind == Kind.CREATE_DATABASE && step.ordinaryAt() > 0 && !step.createsDatabases())
        || (kind == Kind.CREATE_TABLESPACE && step.retiredAt(Kind.DROP_TABLESPACE) > 0)
        // A tombstone still stands, with its dependencies, until its saga has committed.
        || (statement.getTreatment() == Treatment.ORDINARY
            && step.retires()
            && !step.createsDatabases());
  }

  private void checkOrder(Sql sql, Statement statement) {
    Kind kind = statement.getKind();
    if (needsEarlierStatements(kind) && step.ordinaryAt() > 0) {
      throw sql.refused(
          outOfOrder("a concurrent index is built", "the statement", step.ordinaryAt()));
    }
    if (kind == Kind.CREATE_DATABASE
        && step.serverChangeAt() > 0
        && sql.command() instanceof InstanceCommand.CreateStorage storage
        && (storage.option("template").isPresent() || storage.option("tablespace").isPresent())) {
      throw sql.refused(
          outOfOrder("the database is copied", "the statement", step.serverChangeAt()));
    }
    if (step.retiredAt(Kind.DROP_INDEX) > 0
        && sql.withBody().map(Sql::command).anyMatch(Traits::consultsIndexes)) {
      throw sql.refused(
          "this could use the index dropped at line "
              + step.retiredAt(Kind.DROP_INDEX)
              + ", which stays until after the commit"
              + remedy());
    }
    if (localSettingAt > 0 && statement.getTreatment() == Treatment.STAGED) {
      throw sql.refused(
          "this runs outside the transaction, where the SET LOCAL at line "
              + localSettingAt
              + " has no effect; use SET");
    }
    if (endedLocalSettingAt > 0 && !steps) {
      throw sql.refused(
          "what line "
              + endedLocalSettingAt
              + " sets up should end at its COMMIT, but the script runs as one transaction"
              + remedy());
    }
  }

  /** Whether it is staged, and any ordinary statement before it could change its result. */
  private static boolean needsEarlierStatements(Kind kind) {
    return switch (kind) {
      case CREATE_INDEX -> true;
      case CREATE_DATABASE,
          CONFIGURE_DATABASE,
          CREATE_TABLESPACE,
          DROP_DATABASE,
          DROP_TABLESPACE,
          DROP_INDEX,
          PLAIN,
          SETTING,
          COPY,
          ROUTINE,
          CONNECT,
          MAINTAIN,
          REINDEX_CONCURRENTLY,
          REBUILD,
          AFTER_WRITES ->
          false;
    };
  }

  private String outOfOrder(String early, String other, int line) {
    return early
        + " before the transaction begins, so it would run ahead of "
        + other
        + " at line "
        + line
        + " and could give another result"
        + remedy();
  }

  private String remedy() {
    return steps || !canRunInSteps()
        ? "; split the script before this line"
        : "; use --steps to run the script as a chain of atomic steps, or split it";
  }

  private boolean canRunInSteps() {
    try {
      return new Planner(script, true, online).run(true).size() > 1;
    } catch (Refused alsoThen) {
      return false;
    }
  }

  private void cut(Sql next) {
    order.finish();
    plans.add(step.plan(script, steps));
    if (plans.size() >= Limits.STEPS) {
      throw tooLarge(next.line(), Limits.STEPS + " steps");
    }
    List<Statement> carried = settings.carry(next.line());
    count(next.line(), carried.size(), 0);
    step = new Step(carried);
    order = new OnlineOrder(createdTables);
  }

  private void add(Sql sql, Statement statement, @Nullable Scope scope) {
    step.add(sql, statement, scope);
    count(sql.line(), 1, statement.getTarget() == null ? 0 : 1);
  }

  private void count(int line, int moreStatements, int moreTargets) {
    statements += moreStatements;
    targets += moreTargets;
    if (statements > Limits.STATEMENTS) {
      throw tooLarge(line, Limits.STATEMENTS + " statements");
    }
    if (targets > Limits.TARGETS) {
      throw tooLarge(line, Limits.TARGETS + " staged or retired objects");
    }
  }

  static Refused tooLarge(int line, String limit) {
    return new Refused(
        Objection.TOO_LARGE,
        line,
        "the script goes past the limit of " + limit + " here; split it into several scripts");
  }
}
