package dev.lockstep.history;

/**
 * Versions that were recovered from a ledger which has no saga for them, because its node was
 * adopted later.
 */
public final class UnknownVersions {
  private UnknownVersions() {}

  public static String idOf(long version) {
    return "(version " + version + ")";
  }
}
