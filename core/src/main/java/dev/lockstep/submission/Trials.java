package dev.lockstep.submission;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.lockstep.hazard.SizeGuards;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Names;
import dev.lockstep.input.Refused;
import dev.lockstep.plan.DownParts;
import dev.lockstep.plan.Planner;
import dev.lockstep.plan.Plans;
import dev.lockstep.plan.ToolRows;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.Scope;
import dev.lockstep.schemas.Submit;
import dev.lockstep.schemas.ToolRow;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.schemas.Undo;
import dev.lockstep.scope.Waves;
import dev.lockstep.sql.Lexer;
import dev.lockstep.sql.ScriptText;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Checks a submit with canaries, and plans its undo script. */
final class Trials {
  private static final Pattern INEXACT =
      Pattern.compile("(?i)--[ \\t]*lockstep[ \\t]*:[ \\t]*inexact\\b");

  private Trials() {}

  /** Returns null if there is no undo script. Throws {@link Refused}. */
  static @Nullable Plan plan(Submit submit, List<Plan> plans) {
    Options options = submit.getOptions();
    String undo = submit.getUndo();
    if (!Plans.isTrial(options)) {
      require(undo == null, "--undo goes with --canary or --canary-tenants");
      return null;
    }
    require(
        options.getCanary().isEmpty() || options.getCanaryTenants().isEmpty(),
        "give --canary or --canary-tenants, not both");
    Waves.problem(options.getCanary())
        .or(() -> Waves.problem(options.getCanaryTenants()))
        .ifPresent(problem -> require(false, problem));
    require(
        Waves.names(options.getCanary()).stream().allMatch(Names::isValid),
        "a canary's name is not that of a node");
    require(
        !options.getUrgent(),
        "a trial cannot be urgent, because it keeps every other change waiting");
    require(!options.getHold(), "--canary waits for an approval already; leave out --hold");
    require(
        !Plans.isForNewTenants(options)
            && (submit.getMigrating() == null || !submit.getMigrating().getUndo()),
        "neither a script for new tenants nor the undoing of a migration can be tried on a canary");
    requireOneTransaction(submit.getSql(), plans);
    if (undo == null) {
      return null;
    }
    if (submit.getSql().getBytes(UTF_8).length + (long) undo.getBytes(UTF_8).length
        > Limits.SCRIPT_BYTES) {
      throw new Refused(
          Objection.TOO_LARGE, null, "with its undo script, " + Limits.SCRIPT_TOO_LARGE);
    }
    try {
      return planUndo(undo, submit);
    } catch (Refused refused) {
      Refusal refusal = refused.refusal();
      // A line of its own would be taken for one of the script.
      throw new Refused(
          refusal.getObjection(),
          null,
          "the undo script"
              + (refusal.getLine() == null ? "" : ", line " + refusal.getLine())
              + ": "
              + refusal.getMessage());
    }
  }

  static @Nullable Undo undoOf(Planned planned) {
    String sql = planned.getSubmit().getUndo();
    List<ToolRow> rows = planned.getSubmit().getToolRows();
    return sql == null
        ? null
        : new Undo(
            sql,
            requireNonNull(planned.getUndo()),
            Lexer.comments(sql, INEXACT).isEmpty(),
            rows.isEmpty() ? List.of() : new ToolRows(rows).removing());
  }

  private static Plan planUndo(String undo, Submit submit) {
    boolean online =
        submit.getOptions().getOnline()
            || ScriptText.saysOnline(submit.getSql())
            || ScriptText.saysOnline(undo);
    List<Plan> plans = Planner.plan(undo, submit.getSteps(), online);
    if (submit.getMigrating() == null) {
      DownParts.refuse(undo);
    }
    require(
        !ScriptText.saysShared(undo)
            || submit.getOptions().getShared()
            || ScriptText.saysShared(submit.getSql()),
        "it is shared, and the script is not");
    requireOneTransaction(undo, plans);
    if (online) {
      SizeGuards.attach(undo, plans);
    }
    return plans.get(0);
  }

  private static void requireOneTransaction(String script, List<Plan> plans) {
    require(
        plans.stream().noneMatch(Plans::isBackfill),
        "a backfill commits batch by batch, so it cannot be tried on a canary; submit it without --canary");
    require(
        plans.size() == 1 && !Plans.has(plans.get(0), Treatment.AUTOCOMMIT),
        "a trial is one transaction, which every member rehearses, and this needs several steps; try one step at a time");
    require(
        plans.get(0).getScope() == Scope.DATABASE,
        "databases, roles and tablespaces belong to a PostgreSQL instance, which a canary may share with other nodes; change them without --canary");
    Submissions.refuseSetval(
        script,
        "setval is not rolled back, so the rehearsal before a trial would change the sequence on every member; submit it apart from the trial");
  }

  private static void require(boolean holds, String message) {
    if (!holds) {
      throw new Refused(Objection.INVALID, null, message);
    }
  }
}
