package dev.lockstep.submission;

import static java.util.Objects.requireNonNull;

import dev.lockstep.hazard.LaterSteps;
import dev.lockstep.hazard.SizeGuards;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Refused;
import dev.lockstep.input.Texts;
import dev.lockstep.plan.DownParts;
import dev.lockstep.plan.Planner;
import dev.lockstep.plan.Plans;
import dev.lockstep.plan.ToolRows;
import dev.lockstep.schemas.CopyData;
import dev.lockstep.schemas.GroupedFile;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Migrating;
import dev.lockstep.schemas.Migration;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Purpose;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Submit;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.schemas.Work;
import dev.lockstep.sql.Lexer;
import dev.lockstep.sql.ScriptText;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/**
 * Checks and plans a submit: at the door for a quick answer, and again in the topology for the
 * record.
 */
public final class Submissions {
  public static final String INVALID_MIGRATION =
      "a migration needs a key, and its key, name, rank and checksum have at most 1000 characters each";

  private Submissions() {}

  /** Throws {@link Refused}. */
  public static Planned plan(Submit submit) {
    for (String id : Arrays.asList(submit.getId(), submit.getAfter(), submit.getResume())) {
      if (id != null && !isId(id)) {
        throw Refused.invalid(
            "an id has 1 to "
                + Limits.ID_LENGTH
                + " characters, no control characters, and is not just dots");
      }
    }
    Options options = submit.getOptions();
    SubmitOptions.requireRanges(submit);
    if (options.getRequireAll() && options.getLeaveOutFailed() > 0) {
      throw Refused.invalid("give --require-all or --leave-out-failed, not both");
    }

    Migrating migrating = submit.getMigrating();
    if (submit.getAt() < 0 || (options.getDryRun() && (options.getHold() || migrating != null))) {
      throw Refused.invalid(
          submit.getAt() < 0
              ? "the time is before 1970"
              : "a dry run cannot be held, nor be a migration");
    }
    if (migrating != null
        && !(isValid(migrating.getMigration())
            && migrating.getGroup().stream().allMatch(file -> isValid(file.getMigration()))
            && (migrating.getAfter() == null || isValid(migrating.getAfter())))) {
      throw Refused.invalid(INVALID_MIGRATION);
    }
    List<Plan> plans =
        migrating == null
            ? Planner.plan(submit.getSql(), submit.getSteps(), options.getOnline())
            : Planner.planMigration(submit.getSql(), submit.getSteps(), options.getOnline());
    if (migrating != null && !migrating.getGroup().isEmpty()) {
      requireGroup(migrating, plans);
    }
    if (!submit.getToolRows().isEmpty()) {
      if (migrating == null) {
        throw Refused.invalid("only a migration has rows in a history table");
      }
      ToolRows.requireValid(submit.getToolRows());
    }
    if (submit.getResume() != null
        && !submit.getSteps()
        && plans.stream().noneMatch(Plans::isBackfill)) {
      throw Refused.invalid("only a script with --steps or with a backfill can be resumed");
    }
    if (options.getOnline() || ScriptText.saysOnline(submit.getSql())) {
      SizeGuards.attach(submit.getSql(), plans);
    }
    LaterSteps.attach(submit.getSql(), plans);
    if (options.getHold() && hasAutocommit(plans)) {
      throw Refused.invalid(
          "an autocommit step cannot be held, because it has nothing to stage; hold the steps around it");
    }
    if (migrating == null) {
      // A migration may be joined from several files, and its client has checked each.
      DownParts.refuse(submit.getSql());
    }
    if (options.getDryRun()) {
      checkRehearsal(submit.getSql(), plans);
    }
    boolean saysShared = ScriptText.saysShared(submit.getSql());
    if (Plans.isForNewTenants(options)
        && (options.getShared()
            || saysShared
            || options.getDryRun()
            || options.getUrgent()
            || migrating != null)) {
      throw Refused.invalid(
          "a script for new tenants cannot be shared, urgent, a dry run or a migration");
    }
    if (options.getTenantInit()
        && (options.getTenantBase() || plans.size() > 1 || Plans.commitsByItself(plans.get(0)))) {
      throw Refused.invalid(
          "the init script of new tenants is one transaction, and is not their base");
    }
    return new Planned(
        saysShared
            ? Submit.newBuilder(submit)
                .setOptions(Options.newBuilder(options).setShared(true).build())
                .build()
            : submit,
        ScriptText.digest(submit.getSql()),
        plans,
        Trials.plan(submit, plans));
  }

  private static void requireGroup(Migrating migrating, List<Plan> plans) {
    List<Migration> files = migrating.getGroup().stream().map(GroupedFile::getMigration).toList();
    if (files.size() > Limits.GROUP) {
      throw new Refused(
          Objection.TOO_LARGE,
          null,
          "a group has at most "
              + Limits.GROUP
              + " files; apply some of them first, with --target");
    }
    if (migrating.getUndo()
        || plans.size() > 1
        || Plans.commitsByItself(plans.get(0))
        || !files.get(files.size() - 1).equals(migrating.getMigration())
        || files.stream().map(Migration::getKey).distinct().count() < files.size()) {
      throw Refused.invalid(
          "a group is one transaction that applies distinct files, of which the last is its migration");
    }
  }

  /**
   * The first step finds out whether the other tool has applied the file, and the last writes its
   * row.
   */
  private static List<String> bookkeeping(Planned planned, int step) {
    Submit submit = planned.getSubmit();
    boolean isLast = step == planned.getPlans().size();
    if (submit.getToolRows().isEmpty()) {
      return List.of();
    }
    ToolRows rows = new ToolRows(submit.getToolRows());
    if (requireNonNull(submit.getMigrating()).getUndo()) {
      return isLast ? rows.removing() : List.of();
    }
    return Stream.concat(
            step == 1 ? rows.refusingIfApplied().stream() : Stream.empty(),
            isLast ? rows.adding().stream() : Stream.empty())
        .toList();
  }

  private static boolean hasAutocommit(List<Plan> plans) {
    return plans.stream().anyMatch(plan -> Plans.has(plan, Treatment.AUTOCOMMIT));
  }

  /** What a worker needs of one step. A step of a chain takes along only its own text. */
  public static Work work(Planned planned, String id, int step) {
    Submit submit = planned.getSubmit();
    Plan plan = planned.getPlans().get(step - 1);
    if (planned.getPlans().size() == 1) {
      return Work.newBuilder()
          .setId(id)
          .setSql(submit.getSql())
          .setPlan(plan)
          .setOptions(submit.getOptions())
          .setPurpose(Purpose.COMMIT)
          .setUndo(Trials.undoOf(planned))
          .setBookkeeping(bookkeeping(planned, step))
          .build();
    }
    StringBuilder text = new StringBuilder();
    List<Statement> moved = new ArrayList<>();
    for (Statement s : plan.getStatements()) {
      int shift = text.length() - s.getStart();
      CopyData data = s.getData();
      text.append(submit.getSql(), s.getStart(), data == null ? s.getEnd() : data.getEnd());
      text.append(data != null ? "\\.\n" : s.getKind() == Kind.CONNECT ? "\n" : ";\n");
      moved.add(
          new Statement(
              s.getStart() + shift,
              s.getEnd() + shift,
              s.getLine(),
              s.getTreatment(),
              s.getKind(),
              s.getTarget(),
              data == null
                  ? null
                  : new CopyData(data.getStart() + shift, data.getEnd() + shift, data.getLine()),
              s.getAlteration(),
              s.getGuard(),
              s.getSecrets(),
              s.getBatching()));
    }
    return Work.newBuilder()
        .setId(id)
        .setSql(text.toString())
        .setPlan(
            Plan.newBuilder()
                .setStatements(moved)
                .setScope(plan.getScope())
                .setMixedAt(plan.getMixedAt())
                .setDigest(plan.getDigest())
                .setWarnings(plan.getWarnings())
                .setUnpreparableAt(plan.getUnpreparableAt())
                .setTenantObstacle(plan.getTenantObstacle())
                .setUpcoming(plan.getUpcoming())
                .setInSteps(plan.getInSteps())
                .build())
        .setOptions(submit.getOptions())
        .setPurpose(Purpose.COMMIT)
        .setBookkeeping(bookkeeping(planned, step))
        .build();
  }

  /**
   * The id of a migration's first attempt. It leaves room for the numbers of an attempt and a step.
   */
  public static String idOf(String migrationName) {
    return Texts.clip(migrationName.replaceAll("\\p{Cc}", "?"), 80);
  }

  public static boolean isValid(Migration migration) {
    return Stream.of(
                migration.getKey(),
                migration.getName(),
                migration.getRank(),
                migration.getChecksum())
            .allMatch(text -> text.length() <= 1000)
        && !migration.getKey().isEmpty();
  }

  /** Throws {@link Refused} unless a dry run can roll it back. */
  public static void checkRehearsal(String script, List<Plan> plans) {
    if (hasAutocommit(plans)) {
      throw Refused.invalid("an autocommit step cannot be rehearsed, because it commits by itself");
    }
    if (plans.size() > 1) {
      throw Refused.invalid(
          "a chain cannot be rehearsed, because its later steps need the earlier ones committed; rehearse one step at a time");
    }
    refuseSetval(
        script,
        "setval is not rolled back, so a dry run would change the sequence for good; rehearse the script without it");
  }

  static void refuseSetval(String script, String message) {
    Lexer.statements(script)
        .filter(sql -> sql.calls().stream().anyMatch(call -> call.last().equals("setval")))
        .findFirst()
        .ifPresent(
            sql -> {
              throw sql.refused(message);
            });
  }

  private static boolean isId(String id) {
    return !id.isBlank()
        && id.length() <= Limits.ID_LENGTH
        && id.chars().noneMatch(Character::isISOControl)
        && !id.matches("\\.+");
  }
}
