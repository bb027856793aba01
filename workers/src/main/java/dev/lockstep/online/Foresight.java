package dev.lockstep.online;

import dev.lockstep.backfill.Backfill;
import dev.lockstep.connection.Db;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.operation.Table;
import dev.lockstep.schemas.Alteration;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.schemas.Upcoming;
import dev.lockstep.session.RaisedError;
import dev.lockstep.shadow.Obstacle;
import dev.lockstep.sql.Lexer;
import java.sql.SQLException;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Finds obstacles before any statement has run, so that all of them can be named at once. One that
 * an earlier statement may remove is left to the rehearsal.
 */
public final class Foresight {
  private final Db db;

  /** The words of the statements so far. */
  private final Set<String> named = new HashSet<>();

  Foresight(Db db) {
    this.db = db;
  }

  void pass(Collection<String> words) {
    named.addAll(words);
  }

  List<Obstacle> ofTable(Table table) throws SQLException {
    return remaining(Obstacle.ofTable(db, table.oid()));
  }

  List<Obstacle> ofStatement(Table table, Alteration statement) throws SQLException {
    return remaining(Obstacle.ofStatement(db, table.oid(), statement));
  }

  private List<Obstacle> remaining(List<Obstacle> obstacles) {
    return obstacles.stream()
        .filter(obstacle -> obstacle.names().isEmpty() || !named.contains("cascade"))
        .filter(obstacle -> Collections.disjoint(obstacle.names(), named))
        .toList();
  }

  /** The same outside any transaction, for a first step that no vote can take back. */
  public static void checkLaterStepsAhead(ScriptRun run, Db db) throws SQLException {
    if (!run.decided && !run.job.work().getPlan().getUpcoming().isEmpty()) {
      db.send("BEGIN");
      checkLaterSteps(run, db);
      db.send("ROLLBACK");
    }
  }

  /** Before the first step of a chain commits anything that only makes sense with the others. */
  static void checkLaterSteps(ScriptRun run, Db db) throws SQLException {
    Foresight foresight = new Foresight(db);
    Refusal refusal = new Refusal(run, db);
    for (Upcoming upcoming : run.job.work().getPlan().getUpcoming()) {
      foresight.pass(upcoming.getChanged());
      Statement statement = upcoming.getStatement();
      Alteration online = statement.getAlteration();
      Table table =
          online == null ? null : Table.find(db, online.getTable()).filter(Table::big).orElse(null);
      if (statement.getTreatment() == Treatment.BACKFILL) {
        try {
          Backfill.foresee(
              db, Lexer.statements(upcoming.getSql()).findFirst().orElseThrow(), foresight.named);
        } catch (RaisedError unfit) {
          run.leave();
          throw new RaisedError(
              unfit.getSQLState(),
              Refusal.LATER + "at line " + statement.getLine() + ", " + unfit.getMessage());
        }
      } else if (!upcoming.getSql().isEmpty()) {
        Guards.foresee(
            run,
            db,
            Lexer.statements(upcoming.getSql()).findFirst().orElseThrow(),
            statement,
            refusal);
      } else if (table != null
          && online != null
          && Rewrites.areNeeded(run, db, table, List.of(online)).orElse(false)) {
        refusal.ofTable(
            table,
            Stream.concat(
                    foresight.ofTable(table).stream(),
                    foresight.ofStatement(table, online).stream())
                .toList(),
            List.of(statement));
      }
    }
    refusal.throwIfAnyLater();
  }
}
