package dev.lockstep.orchestrator;

import dev.lockstep.engine.Engine;
import dev.lockstep.engine.Liveness;
import dev.lockstep.events.EventLog;
import dev.lockstep.query.BackfillGauges;
import dev.lockstep.query.DriftMonitor;
import dev.lockstep.query.Gauges;
import dev.lockstep.query.JournalView;
import dev.lockstep.schemas.Entry;
import dev.lockstep.stream.SagaStream;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.kafka.common.utils.Utils;
import org.slf4j.LoggerFactory;

/**
 * Runs a share of the fleets' sagas, and takes requests for any fleet. Safe for use by many
 * threads.
 */
public final class Orchestrator implements AutoCloseable {
  /** The sender and user of what a server asks for by itself. No user can have that name. */
  private static final String ITSELF = "lockstep server";

  private final EventLog log;
  private final JournalView view;
  private final Liveness liveness = new Liveness();
  private final SagaStream stream;
  private final DriftMonitor drift;
  private volatile Supplier<Duration> webhookDelay = () -> Duration.ZERO;

  /** What it keeps under {@code data} is a cache of what Kafka holds. */
  public Orchestrator(EventLog log, Path data, Consumer<Throwable> onFailure)
      throws IOException, InterruptedException {
    this.log = log;
    Path viewFolder = data.resolve("view").resolve(log.id());
    // This also loads RocksDB, before Streams does so in its own way.
    if (JournalView.isAheadOf(log, viewFolder)) {
      LoggerFactory.getLogger(Orchestrator.class)
          .warn(
              "Kafka has lost records that this server had read, as after a restore; rebuilding the caches");
      Utils.delete(data.resolve("streams").toFile());
      Utils.delete(viewFolder.toFile());
    } else if (JournalView.isOutdated(viewFolder)) {
      Utils.delete(viewFolder.toFile());
    }
    stream = new SagaStream(log, liveness, data.resolve("streams"), onFailure);
    try {
      view = new JournalView(log, viewFolder, true, onFailure);
    } catch (IOException | RuntimeException e) {
      stream.close();
      throw e;
    }
    drift = new DriftMonitor(view, this::engine);
  }

  public Engine engine(String fleet) {
    return new StreamsEngine(log.of(fleet), view, liveness);
  }

  public EventLog log() {
    return log;
  }

  public DriftMonitor drift() {
    return drift;
  }

  public void measureWebhook(Supplier<Duration> delay) {
    webhookDelay = delay;
  }

  public String metrics() {
    Gauges more = new Gauges();
    drift.measure(more);
    view.fleets()
        .forEach(
            name ->
                view.query(
                    name,
                    fleet -> {
                      BackfillGauges.measure(fleet, liveness, more);
                      return name;
                    }));
    more.set("lockstep.webhook.delay.seconds", webhookDelay.get().toSeconds());
    return view.metrics(
            (fleet, node) ->
                liveness.tenants(fleet.name(), node).filter(any -> fleet.tenancy() != null))
        + more.scrape();
  }

  public JournalView view() {
    return view;
  }

  public boolean isRunning() {
    return stream.isRunning();
  }

  /** For what a server asks for by itself. Returns the journal's answer. */
  public Entry request(String fleet, Object request) {
    return engine(fleet).decide(List.of(request), new Engine.Sender(ITSELF, ITSELF)).get(0);
  }

  @Override
  public void close() {
    drift.close();
    stream.close();
    view.close();
  }
}
