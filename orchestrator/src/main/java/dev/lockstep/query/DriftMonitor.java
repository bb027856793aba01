package dev.lockstep.query;

import dev.lockstep.document.DriftReport;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.log.Threads;
import dev.lockstep.probe.Drift;
import dev.lockstep.probe.Inquirer;
import dev.lockstep.report.NodeReports;
import dev.lockstep.state.NodeView;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Compares every fleet's nodes at intervals, and keeps the last results as metrics. Safe for use by
 * many threads.
 */
public final class DriftMonitor implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(DriftMonitor.class);

  /** After a start, the workers need a moment. */
  private static final Duration FIRST = Duration.ofMinutes(1);

  private final JournalView view;
  private final Function<String, Inquirer> fleets;

  /** For each fleet: the nodes that differ, and when every member was last compared. */
  private final Map<String, List<String>> differing = new ConcurrentHashMap<>();

  private final Map<String, Long> completeAt = new ConcurrentHashMap<>();
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(body -> Threads.daemon("drift", body));
  private volatile long interval;
  private final long began = System.currentTimeMillis();

  public DriftMonitor(JournalView view, Function<String, Inquirer> fleets) {
    this.view = view;
    this.fleets = fleets;
  }

  public void repeatEvery(Duration pause) {
    interval = pause.toMillis();
    var unused =
        timer.scheduleWithFixedDelay(
            this::checkAll, Math.min(interval, FIRST.toMillis()), interval, TimeUnit.MILLISECONDS);
  }

  /**
   * A check with no patterns of its own counts for the metrics too, so whoever has mended a node
   * can end the alert at once.
   */
  public void note(String fleet, List<String> ignore, DriftReport report) {
    boolean complete = report.complete();
    if (ignore.isEmpty() && (complete || report.drift())) {
      note(fleet, report);
    }
    if (ignore.isEmpty() && complete) {
      completeAt.put(fleet, System.currentTimeMillis());
    }
  }

  /** In a tie, either side may be the wrong one. */
  private void note(String fleet, DriftReport report) {
    List<String> nodes =
        Stream.concat(
                report.differing().stream(),
                report.differences().stream()
                    .filter(each -> each.tie() && each.isDrift())
                    .flatMap(each -> each.against().stream()))
            .distinct()
            .sorted()
            .toList();
    if (!nodes.equals(differing.put(fleet, nodes)) && !nodes.isEmpty()) {
      LOG.warn(
          "fleet {}: the schemas have drifted apart, on {}; see lockstep drift",
          fleet,
          Texts.names(nodes));
    }
  }

  private void checkAll() {
    for (String fleet : view.fleets()) {
      try {
        if (!view.query(fleet, NodeReports::listed).isEmpty()) {
          note(fleet, List.of(), new Drift(fleets.apply(fleet), List.of()).report());
        }
      } catch (RuntimeException e) {
        if (!timer.isShutdown()) {
          LOG.warn("fleet {}: the check for drift has failed: {}", fleet, Problem.rootMessage(e));
        }
      }
    }
  }

  public void measure(Gauges gauges) {
    for (String fleet : view.fleets()) {
      List<NodeView> nodes = view.query(fleet, NodeReports::listed);
      Optional.ofNullable(differing.get(fleet))
          .ifPresent(
              odd ->
                  nodes.forEach(
                      node ->
                          gauges.set(
                              "lockstep.node.drift",
                              odd.contains(node.name()) ? 1 : 0,
                              "fleet",
                              fleet,
                              "node",
                              node.name())));
      if (!nodes.isEmpty()) {
        gauges.set(
            "lockstep.drift.overdue.seconds",
            interval == 0
                ? 0
                : Math.max(
                        0,
                        System.currentTimeMillis()
                            - completeAt.getOrDefault(fleet, began)
                            - interval)
                    / 1000.0,
            "fleet",
            fleet);
      }
    }
  }

  @Override
  public void close() {
    timer.shutdownNow();
  }
}
