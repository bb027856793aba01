package dev.lockstep.orchestrator;

import dev.lockstep.log.Codec;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.Topic;
import dev.lockstep.probe.DriftMonitor;
import dev.lockstep.probe.Inquirer;
import dev.lockstep.probe.Probes;
import dev.lockstep.query.Gauges;
import dev.lockstep.query.JournalView;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.IndexBuild;
import dev.lockstep.schemas.Intent;
import dev.lockstep.schemas.TenantCensus;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.stream.SagaStream;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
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

  private static final Duration ANSWER = Duration.ofSeconds(20);

  private final EventLog log;
  private final JournalView view;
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
    stream = new SagaStream(log, data.resolve("streams"), onFailure);
    try {
      view = new JournalView(log, viewFolder, log.settings().fleetId() == null, onFailure);
    } catch (IOException | RuntimeException e) {
      stream.close();
      throw e;
    }
    drift = new DriftMonitor(view, this::probes);
  }

  public Inquirer probes(String fleet) {
    return new Probes(log, view, fleet);
  }

  public EventLog log() {
    return log;
  }

  public Optional<IndexBuild> progress(String fleet, String node, long saga) {
    return stream.progress(fleet, node, saga);
  }

  /** As the node's worker has last counted them. */
  public Optional<TenantCensus> tenants(FleetView fleet, NodeView node) {
    return fleet.tenancy() == null ? Optional.empty() : stream.tenants(fleet.name(), node);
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
    more.set("lockstep.webhook.delay.seconds", webhookDelay.get().toSeconds());
    return view.metrics(this::tenants) + more.scrape();
  }

  public JournalView view() {
    return view;
  }

  public boolean isRunning() {
    return stream.isRunning();
  }

  /** Appends a request to {@code intents}, and returns the journal's answer to it. */
  public Entry request(String fleet, Object request) throws InterruptedException, TimeoutException {
    return requestAll(fleet, List.of(request), ITSELF, ITSELF).get(0);
  }

  /** Appends them in order, without waiting in between. */
  public List<Entry> requestAll(String fleet, List<?> requests, String sender, String user)
      throws InterruptedException, TimeoutException {
    List<CompletableFuture<Entry>> answers = new ArrayList<>();
    try {
      for (Object request : requests) {
        if (!answers.isEmpty() && answers.get(answers.size() - 1).isCompletedExceptionally()) {
          break;
        }
        String token = UUID.randomUUID().toString();
        CompletableFuture<Entry> answer = view.expect(token);
        answers.add(answer);
        var unused =
            log.append(
                    Topic.INTENTS,
                    fleet,
                    Codec.INTENT.encode(new Intent(token, request, sender, user)))
                .exceptionally(
                    error -> {
                      answer.completeExceptionally(error);
                      return -1L;
                    });
      }
      List<Entry> entries = new ArrayList<>();
      for (CompletableFuture<Entry> answer : answers) {
        entries.add(answer.get(ANSWER.toMillis(), TimeUnit.MILLISECONDS));
      }
      return entries;
    } catch (ExecutionException e) {
      throw new EventLog.Unavailable(log.settings().bootstrap(), e);
    } finally {
      answers.forEach(answer -> answer.cancel(false));
    }
  }

  @Override
  public void close() {
    drift.close();
    stream.close();
    view.close();
  }
}
