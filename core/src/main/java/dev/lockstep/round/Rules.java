package dev.lockstep.round;

import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Round;
import org.jspecify.annotations.Nullable;

/**
 * The version of the deciders' rules, which every journal entry carries. Raise it with the first
 * change after a release that makes a decider give other facts for an input.
 */
public final class Rules {
  public static final int VERSION = 6;

  private Rules() {}

  /**
   * Rules version 1 had no epochs, so its rounds are ended as the workers of that time ended them.
   */
  public static boolean predatesEpochs(Round round) {
    return round.getOpenedAt() == 0;
  }

  /** Such a worker cannot read today's commands. */
  public static boolean predatesEpochs(@Nullable Announced announced) {
    return announced != null && announced.getSite() == null;
  }
}
