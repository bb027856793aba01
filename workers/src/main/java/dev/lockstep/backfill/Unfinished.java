package dev.lockstep.backfill;

import dev.lockstep.connection.Db;
import dev.lockstep.input.Texts;
import dev.lockstep.ledger.BackfillLedger;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.operation.Table;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.session.RaisedError;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.RangedWrite;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.sql.Sql;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a plain write from the columns of an unfinished backfill, whose rows are done on one node
 * and not on another. A write that gives every row new values takes that backfill's place instead.
 */
public final class Unfinished {
  private final ScriptRun run;
  private final List<String> endings = new ArrayList<>();
  private @Nullable Boolean any;

  public Unfinished(ScriptRun run) {
    this.run = run;
  }

  /** Whether the run's current statement needs {@link #check}. Hardly any does. */
  public boolean mayConcern() throws SQLException {
    Treatment treatment = run.statement().getTreatment();
    if ((treatment != Treatment.ORDINARY && treatment != Treatment.ONLINE)
        || Boolean.FALSE.equals(any)
        || updates(run.sql()).isEmpty()) {
      return false;
    }
    any = any != null || run.ledger.backfills.hasAny(run.fence.acting);
    return any;
  }

  /** A version that is decided is not refused. */
  public void check(Db db) throws SQLException {
    for (Query.Write write : updates(run.sql())) {
      Optional<Table> table = Table.find(db, write.table().name().quoted());
      if (table.isPresent()) {
        check(db, write, table.get());
      }
    }
  }

  /** For the end of the transaction, in the worker's own role. */
  public List<String> endings() {
    return List.copyOf(endings);
  }

  private void check(Db db, Query.Write write, Table table) throws SQLException {
    Sql sql = run.sql();
    List<String> columns =
        write.verb() == Query.Verb.MERGE
            ? sql.withBody().flatMap(each -> each.names().stream()).toList()
            : write.columns();
    for (BackfillLedger.Cursor cursor :
        run.ledger.backfills.of(run.fence.acting, table.name(), table.lineage(db))) {
      BackfillLedger.Subject subject = cursor.subject();
      String ending = BackfillLedger.forgetting(subject);
      if (cursor.met() == 0
          || endings.contains(ending)
          || Collections.disjoint(subject.sets(), columns)) {
        continue;
      }
      if (subject.relation().equals(table.name())
          && !write.table().only()
          && overwrites(db, table, subject.sets())) {
        endings.add(ending);
      } else if (!run.decided) {
        throw new RaisedError(
            Cause.SCRIPT,
            "55000",
            "an unfinished backfill has set "
                + Texts.names(subject.sets())
                + " in "
                + Texts.count(cursor.rows(), "row")
                + " of table "
                + table.ownName()
                + ", and Lockstep cannot tell what this statement should do to those",
            "Let that backfill finish first, and mend a faulty row by hand on its node. To give the backfill up instead, run this on each node: "
                + BackfillLedger.forgetting(subject));
      }
    }
  }

  /**
   * Whether the run's current statement makes the present values of some columns count for nothing,
   * and is sure to stand.
   */
  private boolean overwrites(Db db, Table table, List<String> columns) throws SQLException {
    if (RangedWrite.objection(run.sql()).isPresent()
        || IntStream.range(run.position(), run.statements().size())
            .anyMatch(later -> run.sql(later).command() instanceof SessionCommand.RollbackTo)) {
      return false;
    }
    RangedWrite write = new RangedWrite(run.sql());
    return write.overwrites(columns, Backfill.generatedColumns(db, table))
        && Reads.of(db, table, write).objections().isEmpty();
  }

  private static List<Query.Write> updates(Sql sql) {
    return sql.writes()
        .filter(
            write ->
                write.changesRows()
                    && write.verb() != Query.Verb.DELETE
                    && !write.table().name().isComputed())
        .toList();
  }
}
