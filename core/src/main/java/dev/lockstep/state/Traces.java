package dev.lockstep.state;

import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Inspected;
import dev.lockstep.schemas.Trace;
import dev.lockstep.schemas.TrialRow;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The records of a trial's change on a node. */
public final class Traces {
  private Traces() {}

  static Trace of(TrialRow trial, long version, @Nullable Inspected before) {
    return new Trace(
        trial, version, before, Joins.UNSET, null, Map.of(), 0, 0L, null, false, false);
  }

  /** With nothing out, and nothing to wait for. */
  public static Trace.Builder idle(Trace trace) {
    return Trace.newBuilder(trace)
        .setCall(Joins.UNSET)
        .setAfter(null)
        .setAsked(Map.of())
        .setDueAt(0);
  }

  /**
   * Empty if this log does not know it. A saga that was recovered counts only at the trial's
   * version.
   */
  static Optional<SagaView> sagaOf(FleetRecords records, Trace trace) {
    return Optional.ofNullable(records.saga(trace.getTrial().getId()))
        .map(SagaView::new)
        .filter(
            saga ->
                saga.outline().getUid().equals(trace.getTrial().getUid())
                    && saga.startedAt() > 0
                    && (!saga.isCommitted() || saga.version() == trace.getVersion()));
  }

  /**
   * What is known of a node's trial once it has announced itself. A change that is gone from the
   * ledger may still await its comparison.
   */
  static @Nullable Trace after(Announced announced, @Nullable Trace known, FleetRecords records) {
    TrialRow row = announced.getTrial();
    if (known != null
        && (row == null ? awaitsComparison(known, records) : row.equals(known.getTrial()))) {
      return idle(known).setForgotten(known.getForgotten() && row == null).build();
    }
    return row == null ? null : of(row, announced.getVersion() + 1, null);
  }

  private static boolean awaitsComparison(Trace trace, FleetRecords records) {
    return trace.getShown()
        || sagaOf(records, trace).filter(saga -> saga.error() != null).isPresent();
  }
}
