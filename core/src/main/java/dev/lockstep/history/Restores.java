package dev.lockstep.history;

/** What the journal knows a restore by. */
public final class Restores {
  /** The sender of the requests that a restore makes. */
  public static final String SENDER = "lockstep restore";

  private Restores() {}
}
