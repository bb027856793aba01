package dev.lockstep.events;

import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Treatment;

/** What both sides ask of a plan. */
public final class Plans {
  private Plans() {}

  public static boolean stages(Plan plan) {
    return plan.getStatements().stream().anyMatch(s -> s.getTreatment() == Treatment.STAGED);
  }

  /** Whether anything remains to do after the commit. A staged index that proved needless does. */
  public static boolean hasWorkAfterCommit(Plan plan) {
    return plan.getStatements().stream().anyMatch(s -> s.getTreatment() != Treatment.ORDINARY);
  }

  public static boolean has(Plan plan, Kind kind) {
    return plan.getStatements().stream().anyMatch(s -> s.getKind() == kind);
  }

  public static boolean hasUpkeep(Plan plan) {
    return plan.getStatements().stream().anyMatch(s -> s.getTreatment() == Treatment.UPKEEP);
  }
}
