package dev.lockstep.query;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.input.Texts;
import dev.lockstep.report.NodeReports;
import dev.lockstep.report.TrialReports;
import dev.lockstep.schemas.Debt;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Listing;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.RoundOpened;
import dev.lockstep.schemas.TenantCensus;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.SagaView;
import io.micrometer.core.instrument.Timer;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.time.Duration;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Prometheus metrics. Times are of what this process has seen happen; the rest is read from the
 * fleets when asked for.
 */
final class Metrics {
  private static final Duration[] BUCKETS =
      LongStream.of(10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 60_000, 600_000, 3_600_000)
          .mapToObj(Duration::ofMillis)
          .toArray(Duration[]::new);
  private static final Set<Progress> LOCKING =
      EnumSet.of(Progress.PREPARING, Progress.PREPARED, Progress.RELEASING, Progress.COMMITTING);

  private record Stay(Phase phase, long since) {}

  private final long began = System.currentTimeMillis();
  private final PrometheusMeterRegistry times =
      new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);

  /** By fleet, and by the number of each active saga. */
  private final Map<String, Map<Long, Stay>> stays = new HashMap<>();

  private final Map<String, Long> lockedSince = new HashMap<>();

  void note(FleetView fleetView, Entry entry) {
    if (entry.getTime() < began) {
      return;
    }
    String fleet = fleetView.name();
    notePhases(fleetView, entry.getTime());
    SagaView running = fleetView.slotHolder().orElse(null);
    boolean opens = entry.getFacts().stream().anyMatch(RoundOpened.class::isInstance);
    if (lockedSince.containsKey(fleet)
        && (opens
            || running == null
            || running.parts().stream().noneMatch(part -> LOCKING.contains(part.progress())))) {
      time(
          "lockstep.under.lock",
          entry.getTime() - requireNonNull(lockedSince.remove(fleet)),
          "fleet",
          fleet);
    }
    if (opens) {
      lockedSince.put(fleet, entry.getTime());
    }
  }

  private void notePhases(FleetView fleet, long now) {
    Map<Long, Stay> before = stays.getOrDefault(fleet.name(), Map.of());
    Map<Long, Stay> after = new HashMap<>();
    for (SagaView saga : fleet.activeSagas()) {
      Stay stay = before.get(saga.number());
      if (stay == null) {
        time(
            "lockstep.phase",
            saga.startedAt() - Math.max(saga.submittedAt(), saga.outline().getAt()),
            "fleet",
            fleet.name(),
            "phase",
            "queued");
      }
      after.put(
          saga.number(),
          stay != null && stay.phase() == saga.phase() ? stay : new Stay(saga.phase(), now));
    }
    before.forEach(
        (saga, stay) -> {
          if (!stay.equals(after.get(saga))) {
            time(
                "lockstep.phase",
                now - stay.since(),
                "fleet",
                fleet.name(),
                "phase",
                Texts.word(stay.phase()));
          }
        });
    stays.put(fleet.name(), after);
  }

  String scrape(
      List<FleetView> fleetViews,
      BiFunction<String, Phase, Long> count,
      BiFunction<FleetView, NodeView, Optional<TenantCensus>> tenants) {
    Gauges now = new Gauges();
    for (FleetView fleetView : fleetViews) {
      String fleet = fleetView.name();
      now.set("lockstep.version", fleetView.version(), "fleet", fleet);
      now.set(
          "lockstep.discover.failing",
          fleetView.discoveryProblem().isEmpty() ? 0 : 1,
          "fleet",
          fleet);
      now.set(
          "lockstep.committing.seconds",
          fleetView.activeSagas().stream()
              .filter(SagaView::isCommitted)
              .mapToDouble(saga -> (System.currentTimeMillis() - since(fleet, saga)) / 1000.0)
              .max()
              .orElse(0),
          "fleet",
          fleet);
      now.set(
          "lockstep.trial.seconds",
          fleetView
              .trial()
              .map(saga -> (System.currentTimeMillis() - saga.startedAt()) / 1000.0)
              .orElse(0.0),
          "fleet",
          fleet);
      Stream.of(Phase.values())
          .forEach(
              phase ->
                  now.set(
                      "lockstep.sagas",
                      count.apply(fleet, phase),
                      "fleet",
                      fleet,
                      "state",
                      Texts.word(phase)));
      for (NodeView node : NodeReports.listed(fleetView)) {
        String[] tags = {"fleet", fleet, "node", node.name()};

        // A node that fell silent with a round's locks, or says itself that it cannot read the
        // verdict.
        boolean inDoubt =
            !node.up()
                && (mayKeepAVote(fleetView, node)
                    || requireNonNullElse(node.reason(), "").contains("holds a vote"));
        boolean stranded = node.announced() != null && !node.announced().getStranded().isEmpty();
        now.set("lockstep.votes.in.doubt", inDoubt || stranded ? 1 : 0, tags);
        now.set("lockstep.node.rivals", NodeReports.liveRivals(node).size(), tags);
        tenants
            .apply(fleetView, node)
            .ifPresent(
                census -> {
                  now.set("lockstep.tenants.active", census.getActive(), tags);
                  now.set("lockstep.tenants.left.out", census.getLeftOut(), tags);
                  now.set("lockstep.tenants.ahead", census.getAhead(), tags);
                });
        now.set("lockstep.node.behind", node.lag() == null ? 0 : 1, tags);
        now.set("lockstep.node.gone", node.listing() == Listing.GONE ? 1 : 0, tags);
        now.set("lockstep.node.trial", node.trialMarker() == null ? 0 : 1, tags);
        now.set("lockstep.owed.cleanup", node.debts().size(), tags);
        now.set(
            "lockstep.node.lag",
            Math.max(0, fleetView.version() - TrialReports.version(fleetView, node)),
            tags);
        now.set(
            "lockstep.node.state",
            1,
            "fleet",
            fleet,
            "node",
            node.name(),
            "state",
            Texts.word(NodeReports.state(node)));
      }
    }
    return now.scrape() + times.scrape();
  }

  private long since(String fleet, SagaView running) {
    return Optional.ofNullable(stays.getOrDefault(fleet, Map.of()).get(running.number()))
        .map(Stay::since)
        .orElse(running.startedAt());
  }

  private void time(String name, long millis, String... tags) {
    Timer.builder(name)
        .description(
            name.equals("lockstep.phase")
                ? "How long sagas stay in each phase."
                : "How long a round holds locks.")
        .tags(tags)
        .serviceLevelObjectives(BUCKETS)
        .register(times)
        .record(Duration.ofMillis(millis));
  }

  /**
   * A node that is down cannot confirm a release, so it may keep its vote after the saga has ended.
   */
  private static boolean mayKeepAVote(FleetView fleet, NodeView node) {
    return Stream.concat(
            fleet.activeSagas().stream(),
            node.debts().stream()
                .map(Debt::getSaga)
                .filter(fleet::knows)
                .map(number -> fleet.saga(number.longValue())))
        .anyMatch(
            saga ->
                saga.round() != null
                    && saga.member(node.name())
                        .filter(
                            part ->
                                LOCKING.contains(part.progress())
                                    || (!saga.isCommitted()
                                        && part.progress() == Progress.CLEANING))
                        .isPresent());
  }
}
