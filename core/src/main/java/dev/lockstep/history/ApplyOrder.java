package dev.lockstep.history;

import dev.lockstep.schemas.MigrationState;
import dev.lockstep.schemas.MigrationStatus;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.HistoryKeys;
import dev.lockstep.state.SagaView;

/** The order in which a fleet has applied its migrations, as far as its history tells. */
public final class ApplyOrder {
  private ApplyOrder() {}

  /** The fleet's version that the migration made, or 0 if Lockstep has not run it. */
  public static long version(FleetView fleet, MigrationState state) {
    SagaView saga =
        state.getStatus() == MigrationStatus.APPLIED ? fleet.saga(state.getSaga()) : null;
    return saga == null ? 0 : saga.version();
  }

  /**
   * Whether {@code other} is known to have been applied after {@code own}. Nobody knows when a
   * marked file ran, so it counts as following all that rank below it.
   */
  static boolean isLater(FleetView fleet, MigrationState other, MigrationState own) {
    if (other.getStatus() == MigrationStatus.MARKED) {
      return ranksAbove(other, own);
    }
    if (other.getStatus() == MigrationStatus.BASELINE) {
      return own.getStatus() == MigrationStatus.BASELINE && ranksAbove(other, own);
    }
    if (own.getStatus() != MigrationStatus.MARKED) {
      // The files of a group have one version.
      return version(fleet, other) > version(fleet, own)
          || (version(fleet, own) > 0
              && version(fleet, other) == version(fleet, own)
              && ranksAbove(other, own));
    }
    return ranksAbove(other, own)
        && version(fleet, other) > 0
        && fleet.migrations().stream()
            .filter(below -> ranksAbove(own, below) && !below.getMigration().getRank().isEmpty())
            .allMatch(below -> version(fleet, below) < version(fleet, other));
  }

  static boolean ranksAbove(MigrationState one, MigrationState other) {
    return HistoryKeys.areOfOneHistory(one.getMigration(), other.getMigration())
        && one.getMigration().getRank().compareTo(other.getMigration().getRank()) > 0;
  }
}
