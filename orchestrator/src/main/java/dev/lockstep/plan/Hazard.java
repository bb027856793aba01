package dev.lockstep.plan;

/**
 * Something in a script that is allowed, but may hurt a running application; with the safer form.
 */
public record Hazard(Type type, int line, String message, String safer) {
  /** The kinds that {@code --fail-on} takes. */
  public enum Type {
    BLOCKING_INDEX,
    SCAN_UNDER_LOCK,
    TYPE_CHANGE,
    TABLE_REWRITE,
    BREAKS_CLIENTS,
    NONDETERMINISTIC_DML,
    PLAIN_PASSWORD
  }
}
