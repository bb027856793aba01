package dev.lockstep.process;

import static java.util.Objects.requireNonNull;

import dev.lockstep.config.FleetSetup;
import dev.lockstep.config.NodeArguments;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.Names;
import dev.lockstep.events.Problem;
import dev.lockstep.events.Threads;
import dev.lockstep.http.Hosts;
import dev.lockstep.query.JournalView;
import dev.lockstep.schemas.Standing;
import dev.lockstep.state.NodeView;
import dev.lockstep.worker.Worker;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The workers that a server runs for the nodes whose URLs it has, in any fleet. Safe for use by
 * many threads.
 */
public final class Hosting implements Hosts, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Hosting.class);

  private record Hosted(String fleet, String node) {
    @Override
    public String toString() {
      return fleet + "/" + node;
    }
  }

  private final EventLog log;
  private final JournalView view;
  private final Consumer<Throwable> onFailure;
  private final RememberedUrls remembered;
  private final Map<String, Worker> workers = new HashMap<>();
  private final Map<Hosted, NodeUrl> urls = new ConcurrentHashMap<>();

  /** The URLs that the server was started with, and will be started with again. */
  private final Map<Hosted, NodeUrl> configured = new HashMap<>();

  private final ScheduledExecutorService reaper =
      Executors.newSingleThreadScheduledExecutor(body -> Threads.daemon("hosting", body));

  public Hosting(
      EventLog log,
      JournalView view,
      Path data,
      List<FleetSetup> fleets,
      Consumer<Throwable> onFailure) {
    this.log = log;
    this.view = view;
    this.onFailure = onFailure;
    remembered = new RememberedUrls(data);
    Map<Hosted, NodeUrl> all = new LinkedHashMap<>();
    remembered
        .all()
        .forEach(
            (key, url) -> {
              try {
                String[] names = (key + "/").split("/", 3);
                all.put(
                    new Hosted(Names.require("fleet", names[0]), Names.require("node", names[1])),
                    NodeArguments.parse(names[1], url));
              } catch (Problem e) {
                LOG.warn("a remembered node gets no worker: {}", e.getMessage());
              }
            });
    fleets.forEach(
        fleet ->
            fleet
                .nodes()
                .urls()
                .forEach((node, url) -> configured.put(new Hosted(fleet.name(), node), url)));
    configured.forEach(
        (hosted, url) -> {
          NodeUrl added = all.put(hosted, url);
          if (added != null && !added.place().equals(url.place())) {
            throw new Problem(
                "node "
                    + hosted
                    + " was added as "
                    + added
                    + ", but is now given as "
                    + url
                    + "; correct that, or delete its line in "
                    + data.resolve("nodes.properties"));
          }
        });
    requireNoTwins(all);
    all.forEach(this::serve);
  }

  /**
   * Call it once the view has read the journal: a node that was removed long ago may have been
   * added again since.
   */
  public void forgetRemovedNodes() {
    var unused = reaper.scheduleWithFixedDelay(this::reap, 1, 1, TimeUnit.SECONDS);
  }

  synchronized Map<String, List<String>> nodesByFleet() {
    return urls.keySet().stream()
        .collect(
            Collectors.groupingBy(
                Hosted::fleet, Collectors.mapping(Hosted::node, Collectors.toList())));
  }

  @Override
  public synchronized Runnable prepare(
      String fleet, String node, @Nullable String text, boolean inUse) {
    Hosted hosted = new Hosted(fleet, node);
    NodeUrl given = configured.get(hosted);
    if (text == null) {
      return () ->
          Optional.ofNullable(given)
              .filter(url -> !urls.containsKey(hosted))
              .ifPresent(url -> serve(hosted, url));
    }
    NodeUrl url = NodeArguments.parse(node, text);
    if (given != null && !given.place().equals(url.place())) {
      throw new Problem(
          "the server was started with another URL for node "
              + node
              + ", to which a restart would return; change it there, and restart");
    }
    NodeUrl before = urls.get(hosted);
    if (url.namesClasses()) {
      throw new Problem(
          "a URL that names a Java class, such as socketFactory, must be given when the server starts");
    }
    if (inUse && (before == null || !before.place().equals(url.place()))) {
      throw new Problem(
          "node " + node + " exists and is active; to give it another URL, pause it first");
    }
    reap();
    Map<Hosted, NodeUrl> after = new LinkedHashMap<>(urls);
    after.put(hosted, url);
    requireNoTwins(after);
    return () -> {
      synchronized (this) {
        remembered.put(hosted.toString(), text);
        serve(hosted, url);
      }
    };
  }

  synchronized void configure(String fleet, String node, NodeUrl url) {
    configured.put(new Hosted(fleet, node), url);
    serve(new Hosted(fleet, node), url);
  }

  private synchronized void serve(Hosted hosted, NodeUrl url) {
    if (!url.equals(urls.put(hosted, url))) {
      workers.computeIfAbsent(hosted.fleet(), this::startWorker).serve(hosted.node(), url);
    }
  }

  private Worker startWorker(String fleet) {
    while (true) {
      try {
        return new Worker(log, fleet, Map.of(), onFailure);
      } catch (EventLog.Unavailable e) {
        LOG.warn("{}", e.getMessage());
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new Problem("the server is stopping", e);
      }
    }
  }

  /** A removed node's worker stays for as long as the node owes cleanup. */
  private synchronized void reap() {
    for (Map.Entry<String, List<String>> fleet : nodesByFleet().entrySet()) {
      List<String> gone =
          view.query(
              fleet.getKey(),
              fleetView ->
                  fleet.getValue().stream()
                      .filter(
                          name -> {
                            NodeView node = fleetView.exists() ? fleetView.node(name) : null;
                            return node != null
                                && node.standing() == Standing.REMOVED
                                && node.debts().isEmpty();
                          })
                      .toList());
      for (String node : gone) {
        Hosted hosted = new Hosted(fleet.getKey(), node);
        requireNonNull(workers.get(hosted.fleet())).drop(node);
        urls.remove(hosted);
        remembered.remove(hosted.toString());
        LOG.info("fleet {}: node {} was removed, so its worker has stopped", hosted.fleet(), node);
      }
    }
  }

  /** Across fleets, and among remembered nodes too. */
  private static void requireNoTwins(Map<Hosted, NodeUrl> all) {
    Map<String, Hosted> byPlace = new HashMap<>();
    all.forEach(
        (hosted, url) -> {
          Hosted other = byPlace.put(url.place(), hosted);
          if (other != null) {
            throw new Problem("nodes " + other + " and " + hosted + " are the same database");
          }
        });
  }

  @Override
  public synchronized void close() {
    reaper.shutdown();
    workers.values().parallelStream().forEach(Worker::close);
    urls.clear();
  }
}
