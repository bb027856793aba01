package dev.lockstep.plan;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Refused;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Scope;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.schemas.Work;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Lexer;
import dev.lockstep.sql.ScriptText;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.sql.Sql;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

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

  /** A backfill is a step of its own either way. */
  public static boolean areNeeded(String script, boolean online) {
    List<Plan> plans;
    try {
      plans = Planner.planMigration(script, false, online);
      if ((online || ScriptText.saysOnline(script))
          && countOnline(Planner.planMigration(script, true, online)) > countOnline(plans)) {
        return true;
      }
    } catch (Refused refused) {
      return true;
    }
    return mayFailUncut(script, plans);
  }

  /** For a script that has been planned without steps. */
  static boolean mayFailUncut(String script, List<Plan> plans) {
    return plans.stream().anyMatch(plan -> plan.getScope() == Scope.MIXED || followsTombstone(plan))
        || usesNewEnumValue(script);
  }

  private static boolean followsTombstone(Plan plan) {
    return plan.getStatements().stream()
        .dropWhile(statement -> statement.getTreatment() != Treatment.RETIRED)
        .anyMatch(
            statement ->
                statement.getTreatment() == Treatment.ORDINARY
                    && statement.getKind() != Kind.SETTING);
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

  private static long countOnline(List<Plan> plans) {
    return plans.stream()
        .flatMap(plan -> plan.getStatements().stream())
        .filter(statement -> statement.getTreatment() == Treatment.ONLINE)
        .count();
  }

  /**
   * What to do so that all before a statement has committed when it runs, as a sentence without its
   * full stop. Empty if nothing runs before it.
   */
  public static Optional<String> wayOn(Work work, Statement statement) {
    if (isFirst(work.getPlan(), statement)) {
      return Optional.empty();
    }
    String line = "line " + statement.getLine();
    Options options = work.getOptions();
    boolean isFile = work.getLabel() != null && work.getLabel().getMigration() != null;
    if (isFile && !requireNonNull(work.getLabel()).getGroup().isEmpty()) {
      return Optional.of("Apply the files before the one with " + line + " first, with --target");
    }
    if (options.getDryRun() || Plans.isTrial(options)) {
      return Optional.of("Apply what comes before " + line + " first, as a script of its own");
    }
    if (!work.getPlan().getInSteps()
        && stepsWouldDo(work, statement)
        && (!isFile || areNeeded(work.getSql(), options.getOnline()))) {
      return Optional.of("Use --steps, which runs " + line + " in a later step");
    }
    return Optional.of(
        isFile
            ? "Move " + line + " and what follows it into a later file"
            : "Put a COMMIT before "
                + line
                + (work.getPlan().getInSteps() ? "" : ", and use --steps"));
  }

  private static boolean stepsWouldDo(Work work, Statement statement) {
    try {
      return Planner.planMigration(
              work.getSql(), true, work.getOptions().getOnline() || statement.getGuard() != null)
          .stream()
          .skip(1)
          .anyMatch(
              plan ->
                  plan.getStatements().stream()
                      .anyMatch(
                          each -> each.getStart() == statement.getStart() && isFirst(plan, each)));
    } catch (Refused refused) {
      return false;
    }
  }

  private static boolean isFirst(Plan plan, Statement statement) {
    return plan.getStatements().stream()
        .noneMatch(
            each -> each.getKind() != Kind.SETTING && each.getStart() < statement.getStart());
  }
}
