package dev.lockstep.online;

import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.operation.TwinIndex;
import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.Alteration;
import dev.lockstep.session.RaisedError;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A script's online statements in its transaction: swapped in where they were staged, and run as
 * written elsewhere.
 */
public final class OnlineSwap {
  private final ScriptRun run;
  private final ProvenKeys provenKeys;
  private final Set<TableChange> staged = new HashSet<>();
  private final Set<TableChange> untouched = new HashSet<>();
  private @Nullable Map<String, TableChange> changes;

  public OnlineSwap(ScriptRun run) {
    this.run = run;
    provenKeys = new ProvenKeys(run);
  }

  /** For the run's current statement. */
  public void apply(Db db) throws SQLException {
    if (changes == null) {
      changes = survey(db);
    }
    Alteration statement = requireNonNull(run.statement().getAlteration());
    TableChange change = changes.get(statement.getTable());
    List<OnlineOperation> operations =
        change == null
            ? List.of()
            : change.steps.stream()
                .filter(step -> step.place().position() == run.position())
                .map(TableChange.Step::operation)
                .toList();
    if (change == null || !staged.contains(change)) {
      runPlainly(db, statement);
      for (OnlineOperation operation : operations) {
        operation.followPlainRun(db);
      }
      return;
    }
    if (untouched.remove(change)) {
      change.columns.dropTrigger(db);
    }
    for (OnlineOperation operation : operations) {
      operation.swapIn(db);
    }
  }

  public boolean needsFinish() {
    return !provenKeys.isEmpty();
  }

  /** After the script's last statement. */
  public void finish(Db db) throws SQLException {
    provenKeys.markAgain(db);
  }

  /** Throws if a table is big and its change is not staged, which makes the saga stage. */
  private Map<String, TableChange> survey(Db db) throws SQLException {
    Map<String, TableChange> all = TableChange.of(run, db, provenKeys);
    boolean hasStaged = run.job.work().getStagedOnline();
    List<String> tables = new ArrayList<>();
    List<String> linked = new ArrayList<>();
    for (TableChange change : all.values()) {
      if (hasStaged && change.isBegun(db)) {
        staged.add(change);
        tables.add(change.table.name());
        for (TableChange.Step step : change.steps) {
          List<String> others = step.operation().otherTables(db);
          tables.addAll(others);
          linked.addAll(others);
          linked.addAll(others.isEmpty() ? List.of() : List.of(change.table.name()));
        }
        continue;
      }
      List<TableChange.Step> slow = change.slowSteps(db);
      if (!slow.isEmpty()
          && !run.decided
          && !(hasStaged && change.mayBlock(slow))
          && change.table.isVisibleTo(run.fence.acting)) {
        throw RaisedError.unstaged();
      }
    }
    untouched.addAll(staged);
    if (!tables.isEmpty()) {
      BriefLock.evictAutovacuum(db, tables);
      BriefLock.takeTogether(db, linked, "ACCESS EXCLUSIVE");
    }
    return all;
  }

  private void runPlainly(Db db, Alteration statement) throws SQLException {
    Action first = statement.getActions().get(0);
    if (first.getKind() == ActionKind.INDEX || first.getKind() == ActionKind.UNIQUE_INDEX) {
      // It may say CONCURRENTLY.
      db.send(TwinIndex.plainly(statement, first));
    } else {
      run.execute(db);
    }
  }
}
