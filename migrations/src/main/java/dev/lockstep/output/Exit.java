package dev.lockstep.output;

/** The exit codes. */
public final class Exit {
  public static final int DONE = 0;

  /** The saga aborted, or a check failed. */
  public static final int FAILED = 1;

  /** Denied before anything ran. */
  public static final int REFUSED = 2;

  /** The server is unreachable, or the wait timed out. */
  public static final int NO_ANSWER = 3;

  private Exit() {}
}
