package dev.lockstep.input;

import static java.util.Objects.requireNonNullElse;

/** A fault that the user can mend. It is shown as its message alone, with no stack trace. */
public class Problem extends RuntimeException {
  public Problem(String message) {
    super(message);
  }

  public Problem(String message, Throwable cause) {
    super(message, cause);
  }

  /** The message of the innermost cause, which is usually the one that says what happened. */
  public static String rootMessage(Throwable error) {
    Throwable root = error;
    while (root.getCause() != null) {
      root = root.getCause();
    }
    return requireNonNullElse(root.getMessage(), root.getClass().getSimpleName());
  }
}
