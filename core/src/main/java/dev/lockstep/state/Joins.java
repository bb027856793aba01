package dev.lockstep.state;

import dev.lockstep.schemas.Join;
import java.util.List;

/** The records of a node's way to being a member. */
public final class Joins {

  private Joins() {}

  public static Join fresh(boolean adopt, List<String> ignore) {
    return Join.newBuilder().setAdopt(adopt).setIgnore(ignore).build();
  }

  /** With what was asked for, and nothing of how far it had got. */
  public static Join restarted(Join before) {
    Join join = fresh(before.getAdopt(), before.getIgnore());
    join.setAsIs(before.getAsIs());
    join.setAskedAt(before.getAskedAt());
    join.setUnasked(before.getUnasked());
    return join;
  }
}
