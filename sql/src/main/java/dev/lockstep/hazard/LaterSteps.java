package dev.lockstep.hazard;

import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.SizeGuard;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.schemas.Upcoming;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Expression;
import dev.lockstep.sql.RangedWrite;
import dev.lockstep.sql.RowCommand;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.sql.Sql;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** What the first step of a chain tells its nodes about the others, so that they refuse in time. */
public final class LaterSteps {
  private static final int MOST_STATEMENTS = 200;
  private static final int MOST_WORDS = 5000;
  private static final int LONGEST_TEXT = 10_000;

  private LaterSteps() {}

  /** After the statements have got their guards, if they get any. */
  public static void attach(String script, List<Plan> plans) {
    plans.get(0).setUpcoming(of(script, plans));
  }

  /**
   * The guarded statements and the backfills of the later steps. It stops where a name may come to
   * mean another table, and leaves out a table that an earlier statement replaces or empties.
   */
  private static List<Upcoming> of(String script, List<Plan> plans) {
    List<Upcoming> upcoming = new ArrayList<>();
    Set<String> words = new HashSet<>();
    List<String> fresh = new ArrayList<>();
    Set<String> replaced = new HashSet<>();
    int workedUpTo = -1;
    boolean mayHaveAny =
        plans.stream()
            .skip(1)
            .flatMap(plan -> plan.getStatements().stream())
            .anyMatch(
                statement ->
                    statement.getGuard() != null || statement.getTreatment() == Treatment.BACKFILL);
    for (int step = 0; step < plans.size() && mayHaveAny; step++) {
      for (Statement statement : plans.get(step).getStatements()) {
        if (statement.getKind() == Kind.CONNECT
            || upcoming.size() == MOST_STATEMENTS
            || words.size() > MOST_WORDS) {
          return upcoming;
        }
        Sql sql = Sql.of(script, statement);
        if (sql.command() instanceof SessionCommand.Setting setting) {
          // A step repeats the settings of those before it.
          if (workedUpTo >= 0
              && statement.getStart() > workedUpTo
              && !setting.name().matches(".*_(timeout|mem)")) {
            return upcoming;
          }
          continue;
        }
        workedUpTo = statement.getStart();
        List<String> tables = tablesAtStake(statement, sql);
        if (step > 0
            && !tables.isEmpty()
            && statement.getEnd() - statement.getStart() <= LONGEST_TEXT
            && statement.getSecrets().isEmpty()
            && tables.stream()
                .allMatch(table -> Collections.disjoint(replaced, Expression.of(table).names()))) {
          upcoming.add(
              new Upcoming(
                  Statement.newBuilder(statement)
                      .setAlteration(
                          statement.getTreatment() == Treatment.ONLINE
                              ? statement.getAlteration()
                              : null)
                      .build(),
                  List.copyOf(fresh),
                  statement.getTreatment() == Treatment.ONLINE ? "" : sql.text()));
          fresh.clear();
        }
        sql.withBody()
            .flatMap(each -> each.names().stream())
            .filter(words::add)
            .forEach(fresh::add);
        sql.withBody()
            .filter(LaterSteps::mayReplace)
            .forEach(each -> replaced.addAll(each.names()));
      }
    }
    return upcoming;
  }

  private static List<String> tablesAtStake(Statement statement, Sql sql) {
    SizeGuard guard = statement.getGuard();
    if (statement.getTreatment() == Treatment.BACKFILL) {
      return List.of(new RangedWrite(sql).table().quoted());
    }
    return guard == null
        ? List.of()
        : Stream.concat(guard.getTables().stream(), guard.getScanned().stream()).toList();
  }

  private static boolean mayReplace(Sql sql) {
    Command command = sql.command();
    return command instanceof Definition.Drop
        || command instanceof Definition.Rename
        || command instanceof Definition.SetSchema
        || command instanceof RowCommand.Truncate
        || (command instanceof Definition.AlterTable alter
            && alter.clauses().stream().anyMatch(clause -> clause.relative().isPresent()));
  }
}
