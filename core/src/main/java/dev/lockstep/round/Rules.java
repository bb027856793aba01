package dev.lockstep.round;

/**
 * The version of the deciders' rules, which every journal entry carries. Raise it with the first
 * change after a release that makes a decider give other facts for an input.
 */
public final class Rules {
  public static final int VERSION = 6;

  private Rules() {}
}
