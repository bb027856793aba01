package dev.lockstep.online;

import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.BriefLock;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.operation.Table;
import dev.lockstep.operation.TwinIndex;
import dev.lockstep.plan.Plans;
import dev.lockstep.plan.Traits;
import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.Alteration;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.schemas.Work;
import dev.lockstep.session.RaisedError;
import dev.lockstep.shadow.ProvenKeys;
import dev.lockstep.shadow.Rehearsal;
import dev.lockstep.shadow.Swap;
import dev.lockstep.shadow.Unfit;
import dev.lockstep.shadow.Window;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Maintenance;
import dev.lockstep.sql.Sql;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A script's online statements in its transaction: run on a stand-in where their table is copied,
 * swapped in where they were staged in place, and run as written elsewhere.
 */
public final class OnlineSwap {
  private final ScriptRun run;
  private final @Nullable Rehearsal rehearsal;

  /** The tables are known by the script's names for them. */
  private final Set<String> copied = new LinkedHashSet<>();

  private final Set<String> keyed = new LinkedHashSet<>();
  private final Set<String> inPlace = new HashSet<>();

  /**
   * Those whose statements a rehearsal leaves out, because no rollback would undo them, or be
   * quick.
   */
  private final Set<String> skipped = new HashSet<>();

  private Map<String, TableChange> changes = Map.of();
  private @Nullable ProvenKeys provenKeys;
  private @Nullable Swap swap;
  private @Nullable Window window;
  private @Nullable EarlierPlan earlier;
  private int opens = -1;
  private int ends = -1;

  public OnlineSwap(ScriptRun run) {
    this.run = run;
    rehearsal = null;
  }

  OnlineSwap(ScriptRun run, Rehearsal rehearsal, Set<String> copied, Set<String> keyed) {
    this.run = run;
    this.rehearsal = rehearsal;
    this.copied.addAll(copied);
    this.keyed.addAll(keyed);
  }

  /** Whether it may run code, or checks a foreign key. */
  static boolean mayReadOthers(Sql sql) {
    return (sql.effects().runsCode() && !(sql.command() instanceof Maintenance))
        || (sql.command() instanceof Definition.AlterTable && sql.names().contains("references"));
  }

  /** Whether {@link #begin} has anything to do. */
  public boolean looksAhead() {
    Work work = run.job.work();
    return rehearsal == null
        && ((work.getStagedOnline() && Plans.has(work.getPlan(), Treatment.ONLINE))
            || checksLaterSteps());
  }

  /** A step whose work no vote can take back has done so before that work. */
  private boolean checksLaterSteps() {
    Plan plan = run.job.work().getPlan();
    return !run.decided && !plan.getUpcoming().isEmpty() && !Plans.commitsByItself(plan);
  }

  /** Before the first statement that is no setting. */
  public void begin(Db db) throws SQLException {
    if (checksLaterSteps()) {
      Foresight.checkLaterSteps(run, db);
    }
    swap = run.job.work().getStagedOnline() ? Swap.find(run, db).orElse(null) : null;
  }

  /** Whether staging may have made what the run's current statement creates. */
  public boolean mayHaveMade() {
    return swap != null && Traits.makesTypeOrSequence(run.sql().command());
  }

  /** For such a statement. */
  public void claimOrCreate(Db db) throws SQLException {
    if (!requireNonNull(swap).claimType(db)) {
      run.execute(db);
    }
  }

  /** For the run's current statement, which is online. */
  public void apply(Db db) throws SQLException {
    if (provenKeys == null) {
      provenKeys = new ProvenKeys(run);
      survey(db, provenKeys);
    }
    provenKeys.markAgain(db);
    try {
      if (run.position() == opens) {
        requireNonNull(window)
            .open(
                db,
                keyed.stream()
                    .map(this::change)
                    .flatMap(
                        change ->
                            Stream.concat(
                                Stream.of(change.table.name()), change.referred().stream()))
                    .toList());
      }
      apply(db, requireNonNull(run.statement().getAlteration()));
      if (run.position() == ends) {
        requireNonNull(window).end(db);
      }
    } catch (Unfit unfit) {
      if (swap == null) {
        throw unfit;
      }
      TableChange change = change(unfit.table);
      throw change.mayBlock()
          ? swap.spoil()
          : new Refusal(run, db)
              .ofTable(change.table, unfit.obstacles, change.statements())
              .error("");
    }
  }

  private void apply(Db db, Alteration statement) throws SQLException {
    String table = statement.getTable();
    List<OnlineOperation> operations =
        inPlace.contains(table)
            ? change(table).steps.stream()
                .filter(step -> step.place().position() == run.position())
                .map(TableChange.Step::operation)
                .toList()
            : List.of();
    if (window != null && window.hasStandIn(table)) {
      window.check(db, statement);
      runPlainly(db, statement);
      window.applied(db, statement, run.position() == change(table).last());
    } else if (!operations.stream().allMatch(AsWritten.class::isInstance)) {
      for (OnlineOperation operation : operations) {
        operation.swapIn(db);
      }
    } else if (!skipped.contains(table)) {
      requireNoStandInRead(table);
      runPlainly(db, statement);
      if (earlier != null) {
        earlier.follow(db, run.position());
      }
    }
  }

  private void requireNoStandInRead(String table) throws RaisedError {
    if (window != null
        && run.position() > opens
        && window.hasStandIns()
        && changes.containsKey(table)
        && !inPlace.contains(table)
        && mayReadOthers(run.sql())) {
      throw new RaisedError(
          Cause.SCRIPT,
          "0A000",
          "this statement may read a table that is being exchanged for its copy, and is not staged itself",
          "Move it before or after the statements on the big tables.");
    }
  }

  public boolean needsFinish() {
    return window != null;
  }

  /** After the script's last statement. */
  public void finish(Db db) throws SQLException {
    requireNonNull(provenKeys).finish(db, ends < run.statements().size() - 1);
  }

  /** Throws if a table is big and its change is not staged, which makes the saga stage. */
  private void survey(Db db, ProvenKeys marks) throws SQLException {
    changes = TableChange.of(run, db, marks);
    if (EarlierPlan.is(run)) {
      earlier = new EarlierPlan(run, db, changes.values());
      return;
    }
    for (TableChange change : changes.values()) {
      if (swap != null && swap.copies(change.spelled)) {
        copied.add(change.spelled);
      } else if (swap != null && swap.provesKeysOf(change.spelled)) {
        keyed.add(change.spelled);
      }
      if (!copied.contains(change.spelled)) {
        surveyUncopied(db, change);
      }
    }
    BriefLock.evictAutovacuum(
        db, inPlace.stream().map(table -> change(table).table.name()).toList());
    List<TableChange> staged =
        changes.values().stream()
            .filter(change -> copied.contains(change.spelled) || keyed.contains(change.spelled))
            .toList();
    if (staged.isEmpty()) {
      return;
    }
    opens = staged.stream().mapToInt(TableChange::first).min().orElseThrow();
    ends = staged.stream().mapToInt(TableChange::last).max().orElseThrow();
    Map<String, Table> tables = new LinkedHashMap<>();
    copied.forEach(table -> tables.put(table, change(table).table));
    window =
        rehearsal != null
            ? rehearsal.window(marks)
            : requireNonNull(swap)
                .window(marks, tables, keyed.stream().map(table -> change(table).table).toList());
  }

  private void surveyUncopied(Db db, TableChange change) throws SQLException {
    boolean hasStaged = run.job.work().getStagedOnline();
    change.provesKeys = keyed.contains(change.spelled);
    boolean begun = hasStaged && (change.provesKeys || change.isBegun(db));
    boolean lacksProof =
        begun && change.table.big() && !change.provesKeys && !change.referred().isEmpty();
    boolean blocks = change.needsCopy(db) || lacksProof || (!begun && change.isSlowInPlace(db));
    if (begun) {
      inPlace.add(change.spelled);
    }
    if (rehearsal != null) {
      boolean lasting =
          change.actions().stream()
              .anyMatch(
                  action ->
                      action.getKind() == ActionKind.FILL || action.getWords().contains("nextval"));
      if (blocks || lasting) {
        skipped.add(change.spelled);
        inPlace.remove(change.spelled);
      }
    } else if (blocks
        && !run.decided
        && !(hasStaged && change.mayBlock())
        && change.table.isVisibleTo(run.fence.acting)) {
      throw RaisedError.unstaged();
    }
  }

  private TableChange change(String table) {
    return requireNonNull(changes.get(table));
  }

  /** VACUUM, and CLUSTER of a partitioned table, cannot run in a transaction. */
  private void runPlainly(Db db, Alteration statement) throws SQLException {
    Action first = statement.getActions().get(0);
    Kind kind = run.statement().getKind();
    if (first.getKind() == ActionKind.INDEX || first.getKind() == ActionKind.UNIQUE_INDEX) {
      // It may say CONCURRENTLY.
      db.send(TwinIndex.plainly(statement, first));
    } else if (kind != Kind.MAINTAIN
        && !(kind == Kind.REBUILD && TwinIndex.isPartitioned(db, statement.getTable()))) {
      run.execute(db);
    }
  }
}
