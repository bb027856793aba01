package dev.lockstep.plan;

import dev.lockstep.input.Refused;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Plan;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Effects;
import dev.lockstep.sql.Lexer;
import dev.lockstep.sql.ScriptText;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.sql.Sql;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Several files as one script, in which each meets the session as it would alone. */
public final class Groups {
  private static final String SETTING = "lockstep.session";

  /**
   * PostgreSQL does nothing for it. A worker fires what is deferred, and makes the session as new.
   */
  private static final String END_OF_FILE = "RESET " + SETTING + ";";

  /** {@code lines} has the line at which each file begins. */
  public record Joined(String sql, List<Integer> lines) {}

  private Groups() {}

  /** Throws {@link Refused} for a file that cannot be read. */
  public static Joined join(List<String> files) {
    StringBuilder sql = new StringBuilder();
    List<Integer> lines = new ArrayList<>();
    int line = 1;
    for (String file : files) {
      String part = file.substring(file.startsWith("\uFEFF") ? 1 : 0) + ending(file) + "\n";
      lines.add(line);
      line += (int) part.lines().count();
      sql.append(part);
    }
    return new Joined(sql.toString(), lines);
  }

  /**
   * What follows a file, on a line of its own: the file may end in a comment, or lack its
   * semicolon.
   */
  public static String ending(String file) {

    return (file.endsWith("\n") ? "" : "\n")
        + (Lexer.statements(file).map(Sql::command).allMatch(Groups::leavesNoTrace)
            ? ";"
            : "; " + END_OF_FILE);
  }

  public static boolean endsFile(Command command) {
    return command instanceof SessionCommand.Setting setting && setting.name().equals(SETTING);
  }

  /** Whether a statement can leave no setting, temporary object or deferred trigger behind. */
  public static boolean leavesNoTrace(Command command) {
    Effects effects = command.effects();
    return command instanceof Definition
        && !effects.runsCode()
        && !(command instanceof Definition.Creation creation
            && creation.lifetime() != Definition.Lifetime.LASTING)
        && effects.names().noneMatch(name -> name.schema().orElse("").equals("pg_temp"));
  }

  /** Why files that can each run alone cannot share one transaction, if they cannot. */
  public static Optional<String> obstacle(List<String> files, boolean online) {
    if (files.stream().map(ScriptText::saysShared).distinct().count() > 1) {
      return Optional.of("a shared file cannot run together with one that runs in each tenant");
    }
    try {
      String script = join(files).sql();
      List<Plan> plans = Planner.planMigration(script, false, online);
      if (plans.size() > 1 || Plans.commitsByItself(plans.get(0))) {
        return Optional.of("a backfill commits batch by batch");
      }
      if (files.size() > 1 && Plans.has(plans.get(0), Kind.CONNECT)) {
        return Optional.of(
            "a file that connects to another database cannot run together with others");
      }
      return files.size() > 1 && Cuts.mayFailUncut(script, plans)
          ? Optional.of("it needs the files before it committed")
          : Optional.empty();
    } catch (Refused refused) {
      return Optional.of(
          refused.refusal().getObjection() == Objection.TOO_LARGE
              ? "together they are too large for one script"
              : files.size() > 1
                  ? "it needs the files before it committed"
                  : "it cannot run in one transaction");
    }
  }
}
