package dev.lockstep.report;

import static java.util.Objects.requireNonNull;

import dev.lockstep.document.FailureReport;
import dev.lockstep.document.FleetReport;
import dev.lockstep.document.WaveReport;
import dev.lockstep.input.Texts;
import dev.lockstep.reason.Failures;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.TenantCensus;
import dev.lockstep.schemas.Trace;
import dev.lockstep.schemas.Wave;
import dev.lockstep.scope.Share;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaStage;
import dev.lockstep.state.SagaView;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.ToIntFunction;
import java.util.stream.Stream;

/** What the reports say about trials. */
public final class TrialReports {
  private TrialReports() {}

  /**
   * The trial that an application can meet: from a canary's commit until the fleet's version is
   * confirmed, or the change is taken back.
   */
  public static Optional<SagaView> visible(FleetView fleet) {
    return !fleet.exists()
        ? Optional.empty()
        : Stream.concat(
                fleet.activeSagas().stream()
                    .filter(
                        saga ->
                            saga.hasCanaries()
                                && saga.approved()
                                && saga.error() == null
                                && saga.version() > fleet.confirmed()),
                fleet.nodes().stream()
                    .filter(node -> node.isMember() || node.isJoining())
                    .flatMap(node -> onNode(fleet, node).stream())
                    .filter(saga -> !saga.isCommitted()))
            .max(Comparator.comparingLong(SagaView::startedAt));
  }

  public static FleetReport.Trial trial(SagaView saga) {
    return new FleetReport.Trial(
        saga.id(),
        saga.version(),
        List.copyOf(saga.waveInEffect().getNodes()),
        List.copyOf(saga.reshaped()),
        wave(saga));
  }

  static WaveReport wave(SagaView saga) {
    Wave wave = saga.waveInEffect();
    return new WaveReport(
        wave.getNumber(),
        List.copyOf(wave.getNodes()),
        List.copyOf(wave.getTenants()),
        wave.getShare() == 0 ? null : new Share(wave.getShare()).toString(),
        !saga.triesByTenant() ? null : saga.isUndecided() ? count(saga, TenantCensus::getAhead) : 0,
        FailureReport.of(saga.waveError()));
  }

  /** Such as "eu, us" or "3 of 300 tenants on eu, us". */
  public static String targets(SagaView saga) {
    return targets(saga, Summaries.names(saga, Participant::tried));
  }

  private static String targets(SagaView saga, String nodes) {
    return !saga.triesByTenant()
        ? nodes
        : (saga.isUndecided() && !saga.is(SagaStage.TRYING)
                ? count(saga, TenantCensus::getAhead)
                    + " of "
                    + Texts.count(count(saga, TenantCensus::getActive), "tenant")
                : "some tenants")
            + ", on "
            + nodes;
  }

  private static int count(SagaView saga, ToIntFunction<TenantCensus> number) {
    return saga.parts().stream()
        .filter(Participant::takesPart)
        .map(Participant::tenants)
        .filter(Objects::nonNull)
        .mapToInt(number)
        .sum();
  }

  /** A canary counts as being at its trial's version. */
  public static long version(FleetView fleet, NodeView node) {
    return onNode(fleet, node)
        .filter(saga -> saga.error() == null && !saga.triesByTenant())
        .map(SagaView::version)
        .orElse(node.version());
  }

  /** Empty unless a trial says why the node is as it is. */
  static Optional<String> reason(FleetView fleet, NodeView node) {
    Trace marker = node.trialMarker();
    if (marker == null || marker.getForgotten()) {
      return Optional.empty();
    }
    String id = marker.getTrial().getId();
    SagaView saga = fleet.sagaOf(marker).orElse(null);
    if (saga != null && saga.error() == null) {
      return saga.isCommitted()
          ? Optional.empty()
          : Optional.of(
              marker.getTrial().getByTenant()
                  ? "some of its tenants are canaries of saga " + id + ", and ahead on purpose"
                  : "a canary of saga " + id + ", and ahead on purpose");
    }
    Failure failure = marker.getFailure();
    return Optional.of(
        node.up() && (node.isMember() || node.isJoining())
            ? "taking back trial "
                + id
                + (failure == null
                    ? ""
                    : ", which is held up: "
                        + Failures.withBlocker(Failures.describe(failure), failure))
            : "it has yet to take back trial " + id);
  }

  /** For a saga whose canaries have been told to commit, and that has not committed. */
  static String summary(FleetView fleet, SagaView saga) {
    String canaries = targets(saga);
    String stays = "version " + (saga.version() - 1);
    if (saga.isWithdrawn()) {
      String behind = Summaries.names(saga, part -> fleet.nodeOf(part).hasTrialOf(saga));
      return "The trial on "
          + canaries
          + " was withdrawn, and the fleet stayed at "
          + stays
          + "."
          + (behind.isEmpty()
              ? ""
              : " Not level with the rest"
                  + (saga.hasEnded() ? ": " : " yet: ")
                  + behind
                  + "; see lockstep nodes.");
    }
    if (saga.phase() != Phase.TRIAL) {
      return saga.approved()
          ? "It is approved, and so far only on " + canaries + "."
          : saga.isWidening()
              ? "Wave "
                  + saga.wave().getNumber()
                  + " is under way. So far it is only on "
                  + canaries
                  + "."
              : "It is being committed on " + canaries + " alone.";
    }
    String having = Summaries.names(saga, part -> fleet.nodeOf(part).hasTrialOf(saga));
    return (saga.waveError() == null
            ? ""
            : "Wave " + (saga.wave().getNumber() + 1) + " has failed, and has changed nothing. ")
        + "It is on trial on "
        + (having.isEmpty() ? "no node" : targets(saga, having))
        + ", and holds no lock. The fleet stays at "
        + stays
        + ", and every other saga waits, until it is approved or cancelled.";
  }

  /** Empty unless the saga is withdrawn, and this canary is not level. */
  static Optional<String> state(FleetView fleet, SagaView saga, Participant part) {
    NodeView node = fleet.nodeOf(part);
    return !saga.isWithdrawn() || !node.hasTrialOf(saga)
        ? Optional.empty()
        : Optional.of(requireNonNull(node.trialMarker()).getShown() ? "diverged" : "undoing");
  }

  /** The trial whose change the node has confirmed, and has not been found rid of. */
  private static Optional<SagaView> onNode(FleetView fleet, NodeView node) {
    return Optional.ofNullable(node.trialMarker())
        .filter(marker -> !marker.getForgotten())
        .flatMap(fleet::sagaOf)
        .filter(
            saga ->
                saga.approved()
                    || saga.member(node.name())
                        .filter(
                            part ->
                                part.progress() == Progress.TRYING
                                    || part.progress() == Progress.WAITING)
                        .isEmpty());
  }
}
