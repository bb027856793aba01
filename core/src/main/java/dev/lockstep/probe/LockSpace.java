package dev.lockstep.probe;

import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Plan;

/**
 * The arithmetic of PostgreSQL's lock table, for a vote that measures its locks and for a plan that
 * foresees them.
 *
 * @param setting max_locks_per_transaction
 * @param slots the number that PostgreSQL multiplies it by
 */
public record LockSpace(int setting, int slots) {
  /** The rest is the application's. */
  private static final double USABLE = 0.9;

  /** A larger one saves little time, and keeps its tenants locked for longer. */
  private static final int USUAL_BATCH = 100;

  public long size() {
    return (long) setting * slots;
  }

  public long usable() {
    return (long) (USABLE * size());
  }

  /** The setting under which so many locks fit, with a tenth more for tenants that differ. */
  public long settingFor(long locks) {
    return 16 * (long) Math.ceil(1.1 * locks / USABLE / slots / 16);
  }

  /**
   * A batch that leaves half the table to the application, while so many nodes of the instance take
   * so many locks in each tenant.
   */
  public long batchFor(double each, int nodes) {
    return Math.max(
        1, Math.min(USUAL_BATCH, (long) (usable() / (2 * Math.max(1, each) * Math.max(1, nodes)))));
  }

  /** {@code batch} is a number of tenants that fits, or else a letter that stands for one. */
  public static String wayOn(Plan plan, Object batch) {
    return "Give --tenant-batch "
        + batch
        + ", which commits the tenants in batches. To keep them in one transaction, raise max_locks_per_transaction, on the standbys first, and restart PostgreSQL."
        + (plan.getStatements().stream()
                    .filter(statement -> statement.getKind() != Kind.SETTING)
                    .count()
                > 1
            ? " Or split the script into smaller ones."
            : "");
  }
}
