package dev.lockstep.plan;

import dev.lockstep.input.Refused;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Scope;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Lexer;
import dev.lockstep.sql.ScriptText;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.sql.Sql;
import java.util.ArrayList;
import java.util.List;

/** Tells whether a script can run only in steps, so that one that need not be cut stays atomic. */
public final class Cuts {
  private Cuts() {}

  /**
   * Whether the script commits the transaction that its tool has begun, and begins another for the
   * tool to commit.
   */
  public static boolean stepsOutOfItsTransaction(String script) {
    List<Boolean> begins =
        Lexer.statements(script)
            .map(Sql::command)
            .filter(
                command ->
                    command instanceof SessionCommand.Begin
                        || command instanceof SessionCommand.Commit)
            .map(SessionCommand.Begin.class::isInstance)
            .toList();
    return !begins.isEmpty() && !begins.get(0) && begins.get(begins.size() - 1);
  }

  public static boolean areNeeded(String script, boolean online) {
    Plan plan;
    try {
      plan = Planner.planMigration(script, false, online).get(0);
      if ((online || ScriptText.saysOnline(script))
          && Planner.planMigration(script, true, online).stream().mapToLong(Cuts::countOnline).sum()
              > countOnline(plan)) {
        return true;
      }
    } catch (Refused refused) {
      return true;
    }
    boolean followsTombstone =
        plan.getStatements().stream()
            .dropWhile(statement -> statement.getTreatment() != Treatment.RETIRED)
            .anyMatch(
                statement ->
                    statement.getTreatment() == Treatment.ORDINARY
                        && statement.getKind() != Kind.SETTING);
    return plan.getScope() == Scope.MIXED || followsTombstone || usesNewEnumValue(script);
  }

  private static boolean usesNewEnumValue(String script) {
    List<String> added = new ArrayList<>();
    for (Sql sql : (Iterable<Sql>) Lexer.statements(script)::iterator) {
      if (sql.command() instanceof Definition.AddEnumValue value) {
        added.add(value.label());
      } else if (!added.isEmpty()
          && !(sql.command() instanceof Definition.Annotate)
          && sql.literals().anyMatch(literal -> added.stream().anyMatch(literal::contains))) {
        return true;
      }
    }
    return false;
  }

  private static long countOnline(Plan plan) {
    return plan.getStatements().stream()
        .filter(statement -> statement.getTreatment() == Treatment.ONLINE)
        .count();
  }
}
