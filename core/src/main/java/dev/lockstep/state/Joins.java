package dev.lockstep.state;

import dev.lockstep.schemas.Join;
import java.util.List;

/** The records of a node's way to being a member. */
public final class Joins {
  /** What the stored record has for a call, a version or an OID that it lacks. */
  public static final long UNSET = -1;

  private Joins() {}

  public static Join fresh(boolean adopt, List<String> ignore) {
    return new Join(
        adopt, ignore, UNSET, 0L, false, 0, 0L, null, false, UNSET, null, null, UNSET, false);
  }

  /** With what was asked for, and nothing of how far it had got. */
  public static Join restarted(Join before) {
    Join join = fresh(before.getAdopt(), before.getIgnore());
    join.setAsIs(before.getAsIs());
    join.setAskedAt(before.getAskedAt());
    join.setUnasked(before.getUnasked());
    return join;
  }

  /** Whether an order is out that the node has not answered. */
  public static boolean awaitsAnswer(Join join) {
    return join.getCall() != UNSET;
  }
}
