package dev.lockstep.plan;

import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Purpose;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.schemas.Undo;
import dev.lockstep.schemas.Work;

/** What both sides ask of a plan. */
public final class Plans {
  private Plans() {}

  /** Whether it stages on every node. Online statements do so only where a table is big. */
  public static boolean stages(Plan plan) {
    return has(plan, Treatment.STAGED) || commitsByItself(plan);
  }

  /** Whether it does its work outside the vote, where no verdict can take it back. */
  public static boolean commitsByItself(Statement statement) {
    return statement.getTreatment() == Treatment.AUTOCOMMIT
        || statement.getTreatment() == Treatment.BACKFILL;
  }

  public static boolean commitsByItself(Plan plan) {
    return plan.getStatements().stream().anyMatch(Plans::commitsByItself);
  }

  public static boolean isBackfill(Plan plan) {
    return has(plan, Treatment.BACKFILL);
  }

  public static boolean stages(Work work) {
    return work.getStagedOnline() || stages(work.getPlan());
  }

  /** Whether anything remains to do after the commit. A staged index that proved needless does. */
  public static boolean hasWorkAfterCommit(Plan plan) {
    return stages(plan) || has(plan, Treatment.RETIRED) || hasUpkeep(plan);
  }

  public static boolean hasWorkAfterCommit(Work work) {
    return work.getStagedOnline() || hasWorkAfterCommit(work.getPlan());
  }

  public static boolean has(Plan plan, Treatment treatment) {
    return plan.getStatements().stream().anyMatch(s -> s.getTreatment() == treatment);
  }

  /**
   * A rebuild is upkeep only where its table is partitioned, and an online VACUUM FULL only where
   * its table was not copied.
   */
  public static boolean mayBeUpkeep(Statement statement) {
    return statement.getTreatment() == Treatment.UPKEEP
        || statement.getKind() == Kind.REBUILD
        || statement.getKind() == Kind.MAINTAIN;
  }

  public static boolean has(Plan plan, Kind kind) {
    return plan.getStatements().stream().anyMatch(s -> s.getKind() == kind);
  }

  public static boolean hasUpkeep(Plan plan) {
    return plan.getStatements().stream().anyMatch(Plans::mayBeUpkeep);
  }

  /**
   * The work that takes a trial's change back, in the same places. Its online statements stage
   * wherever a table is big.
   */
  public static Work undoing(Work trial, Undo undo) {
    return Work.newBuilder()
        .setId(trial.getId())
        .setSql(undo.getSql())
        .setPlan(undo.getPlan())
        .setBookkeeping(undo.getBookkeeping())
        .setOptions(trial.getOptions())
        .setLabel(trial.getLabel())
        .setStagedOnline(has(undo.getPlan(), Treatment.ONLINE))
        .setTenancy(trial.getTenancy())
        .setPurpose(Purpose.UNDO)
        .build();
  }

  /**
   * Whether the script runs nowhere as its saga commits, and only in the tenants that are made
   * later.
   */
  public static boolean isForNewTenants(Options options) {
    return options.getTenantBase() || options.getTenantInit();
  }

  public static boolean isTrial(Options options) {
    return !options.getCanary().isEmpty() || !options.getCanaryTenants().isEmpty();
  }
}
