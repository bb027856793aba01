package dev.lockstep.state;

import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Inspected;
import dev.lockstep.schemas.Trace;
import dev.lockstep.schemas.TrialRow;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The records of a trial's change on a node. */
public final class TrialMarkers {
  private TrialMarkers() {}

  static Trace of(TrialRow trial, long version, @Nullable Inspected before) {
    return Trace.newBuilder().setTrial(trial).setVersion(version).setBefore(before).build();
  }

  /** With nothing out, and nothing to wait for. */
  public static Trace.Builder idle(Trace marker) {
    return Outstanding.of(marker).withdrawn().in(marker);
  }

  /**
   * Empty if this log does not know it. A saga that was recovered counts only at the trial's
   * version.
   */
  static Optional<SagaView> sagaOf(FleetRecords records, Trace marker) {
    return Optional.ofNullable(records.saga(marker.getTrial().getId()))
        .map(SagaView::new)
        .filter(
            saga ->
                saga.outline().getUid().equals(marker.getTrial().getUid())
                    && saga.startedAt() > 0
                    && (!saga.isCommitted() || saga.version() == marker.getVersion()));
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

  private static boolean awaitsComparison(Trace marker, FleetRecords records) {
    return marker.getShown()
        || sagaOf(records, marker).filter(saga -> saga.error() != null).isPresent();
  }
}
