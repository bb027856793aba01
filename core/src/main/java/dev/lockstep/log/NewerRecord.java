package dev.lockstep.log;

import dev.lockstep.input.Problem;

/**
 * A newer Lockstep has written to this log. Skipping its record could mean skipping a vote, so the
 * reader stops.
 */
public final class NewerRecord extends Problem {
  public NewerRecord(String kind) {
    super(
        "a newer Lockstep has written to this log, and this release cannot read its "
            + kind
            + " record; upgrade this process");
  }
}
