package dev.lockstep.query;

import static java.util.Objects.requireNonNull;

import io.micrometer.core.instrument.Gauge;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.util.Map;

/** The gauges of one scrape, each with the words that explain it. */
public final class Gauges {
  private static final Map<String, String> HELP =
      Map.ofEntries(
          Map.entry("lockstep.version", "The number of sagas that the fleet has committed."),
          Map.entry(
              "lockstep.committing.seconds",
              "How long a decided saga has been waiting for its nodes."),
          Map.entry("lockstep.trial.seconds", "How long the current trial has lasted."),
          Map.entry("lockstep.backfill.paused", "1 if the backfill is paused."),
          Map.entry("lockstep.backfill.rows", "Rows that the backfill has changed."),
          Map.entry("lockstep.backfill.rows.per.second", "The backfill's rate."),
          Map.entry("lockstep.backfill.seconds.left", "How long the backfill may still take."),
          Map.entry(
              "lockstep.backfill.blocked",
              "1 if the backfill waits for a lock, a standby or a slot."),
          Map.entry("lockstep.backfill.stopped", "1 if the backfill has stopped for an error."),
          Map.entry("lockstep.sagas", "Sagas, by state."),
          Map.entry(
              "lockstep.votes.in.doubt", "1 if the node may hold a vote that nobody is ending."),
          Map.entry("lockstep.node.rivals", "Other databases that answer to the node's name."),
          Map.entry("lockstep.tenants.active", "The node's active tenants."),
          Map.entry("lockstep.tenants.left.out", "The node's tenants that sagas leave out."),
          Map.entry("lockstep.tenants.ahead", "The node's tenants that have a trial's change."),
          Map.entry(
              "lockstep.node.behind",
              "1 if a saga has left the node out, and it has not caught up."),
          Map.entry("lockstep.node.gone", "1 if the query of discover no longer gives the node."),
          Map.entry(
              "lockstep.discover.failing", "1 if the last result of discover is not in effect."),
          Map.entry("lockstep.node.trial", "1 if the node has a trial's change."),
          Map.entry("lockstep.owed.cleanup", "Sagas whose cleanup the node owes."),
          Map.entry("lockstep.node.lag", "Versions that the node lacks."),
          Map.entry("lockstep.node.state", "1 for the node's state."),
          Map.entry("lockstep.node.drift", "1 if the node's schema differed at the last check."),
          Map.entry(
              "lockstep.drift.overdue.seconds",
              "How long a check of every member has been overdue."),
          Map.entry(
              "lockstep.webhook.delay.seconds",
              "The age of the oldest event that the webhook has not taken."));

  private final PrometheusMeterRegistry registry =
      new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);

  /** The tags are names and values in turn. */
  public void set(String name, Number value, String... tags) {
    Gauge.builder(name, () -> value)
        .description(requireNonNull(HELP.get(name), name))
        .tags(tags)
        .strongReference(true)
        .register(registry);
  }

  /** In Prometheus's text format. */
  public String scrape() {
    return registry.scrape();
  }
}
