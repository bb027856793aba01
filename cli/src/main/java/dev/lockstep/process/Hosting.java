package dev.lockstep.process;

import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.NodeUrl;
import dev.lockstep.events.EventLog;
import dev.lockstep.input.Ignored;
import dev.lockstep.input.Names;
import dev.lockstep.input.Problem;
import dev.lockstep.log.Threads;
import dev.lockstep.query.JournalView;
import dev.lockstep.request.Hosts;
import dev.lockstep.schemas.Standing;
import dev.lockstep.session.NodeNames;
import dev.lockstep.setup.FleetSetup;
import dev.lockstep.setup.NodeArguments;
import dev.lockstep.setup.NodeCopy;
import dev.lockstep.state.NodeView;
import dev.lockstep.visit.NewUrl;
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
    remembered = new RememberedUrls(data.resolve("nodes.properties"));
    configured.putAll(urlsOf(fleets));
    wanted(configured).forEach(this::serve);
    forgetOutdated();
  }

  /** Does what a restart with these fleets would. If it refuses any URL, it changes none. */
  public synchronized void reconfigure(List<FleetSetup> fleets) {
    Map<Hosted, NodeUrl> given = urlsOf(fleets);
    Map<Hosted, NodeUrl> next = wanted(given);
    next.keySet().removeIf(hosted -> !urls.containsKey(hosted) && isGone(hosted));
    next.forEach(
        (hosted, url) -> {
          if (!url.equals(urls.get(hosted))) {
            checkMove(hosted, url);
          }
        });
    for (Hosted hosted : List.copyOf(urls.keySet())) {
      if (!next.containsKey(hosted)) {
        stopServing(hosted);
        LOG.warn(
            "fleet {}: node {} has no URL any more, so its worker has stopped; it is not removed",
            hosted.fleet(),
            hosted.node());
      }
    }
    configured.clear();
    configured.putAll(given);
    next.forEach(this::serve);
    forgetOutdated();
  }

  private static Map<Hosted, NodeUrl> urlsOf(List<FleetSetup> fleets) {
    Map<Hosted, NodeUrl> given = new LinkedHashMap<>();
    fleets.forEach(
        fleet ->
            fleet
                .nodes()
                .urls()
                .forEach((node, url) -> given.put(new Hosted(fleet.name(), node), url)));
    return given;
  }

  /**
   * The remembered URLs and the given ones. One that {@link #move} has set holds for as long as the
   * given one stays as it was.
   */
  private Map<Hosted, NodeUrl> wanted(Map<Hosted, NodeUrl> given) {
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
    given.forEach(
        (hosted, url) -> {
          NodeUrl added = all.get(hosted);
          Optional<String> replaced = remembered.replaced(hosted.toString());
          if (replaced.filter(url.fingerprint()::equals).isPresent()) {
            LOG.info(
                "node {} stays at {}, which node set-url has given it; change its URL where the server gets it, too",
                hosted,
                added);
            return;
          }
          if (added != null && replaced.isEmpty() && !added.place().equals(url.place())) {
            throw new Problem(
                "node "
                    + hosted
                    + " was added as "
                    + added
                    + ", but is now given as "
                    + url
                    + "; correct that, or delete its line in "
                    + remembered.file);
          }
          all.put(hosted, url);
        });
    requireNoTwins(all);
    return all;
  }

  private void forgetOutdated() {
    configured.forEach(
        (hosted, url) ->
            remembered
                .replaced(hosted.toString())
                .filter(old -> !old.equals(url.fingerprint()))
                .ifPresent(old -> remembered.remove(hosted.toString())));
  }

  @Override
  public synchronized void move(String fleet, String node, String text) {
    Hosted hosted = new Hosted(fleet, node);
    NodeUrl before = urls.get(hosted);
    if (before == null || before.hasPasswordCommand()) {
      throw new Problem(
          before == null
              ? "this server runs no worker for node "
                  + node
                  + "; change the URL where that worker gets it"
              : "node " + node + " has a passwordCommand, so change its URL in the config file");
    }
    NodeUrl url = NodeArguments.parse(node, text);
    requireFit(hosted, url);
    checkMove(hosted, url);
    remembered.put(
        hosted.toString(),
        text,
        Optional.ofNullable(configured.get(hosted)).map(NodeUrl::fingerprint).orElse(null));
    serve(hosted, url);
  }

  @Override
  public void fill(String fleet, String node, String text, Dumping dump, Ignored ignored) {
    Hosted hosted = new Hosted(fleet, node);
    NodeUrl url = NodeArguments.parse(node, text);
    Optional<NodeUrl> interrupted = interrupt(hosted, url);
    try {
      NodeCopy.fill(node, url, dump, ignored);
    } finally {
      interrupted
          .filter(before -> !urls.containsKey(hosted))
          .ifPresent(before -> serve(hosted, before));
    }
  }

  /** Stops the node's worker if it is at that database, and returns its URL. */
  private synchronized Optional<NodeUrl> interrupt(Hosted hosted, NodeUrl url) {
    Optional<NodeUrl> before =
        Optional.ofNullable(urls.get(hosted)).filter(served -> served.place().equals(url.place()));
    before.ifPresent(served -> stopServing(hosted));
    return before;
  }

  /** Any other node than a member has to join, and is checked then. */
  private void checkMove(Hosted hosted, NodeUrl url) {
    node(hosted)
        .filter(node -> node.isMember() && node.announced() != null)
        .ifPresent(
            member ->
                NewUrl.check(
                    new NodeNames(log.fleetId(hosted.fleet()), hosted.node()),
                    url,
                    member.version() > 0,
                    "pause the node first"));
  }

  private Optional<NodeView> node(Hosted hosted) {
    return view.query(
        hosted.fleet(),
        fleet -> Optional.ofNullable(fleet.exists() ? fleet.node(hosted.node()) : null));
  }

  private boolean isGone(Hosted hosted) {
    return node(hosted).filter(Hosting::isGone).isPresent();
  }

  static boolean isGone(NodeView node) {
    return node.standing() == Standing.REMOVED && node.debts().isEmpty();
  }

  /** For a URL from a request. */
  private void requireFit(Hosted hosted, NodeUrl url) {
    if (url.namesClasses()) {
      throw new Problem(
          "a URL that names a Java class, such as socketFactory, must be given when the server starts");
    }
    reap();
    Map<Hosted, NodeUrl> after = new LinkedHashMap<>(urls);
    after.put(hosted, url);
    requireNoTwins(after);
  }

  private void stopServing(Hosted hosted) {
    requireNonNull(workers.get(hosted.fleet())).drop(hosted.node());
    urls.remove(hosted);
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
    NodeUrl before = urls.get(hosted);
    if (given != null && !given.place().equals(url.place())) {
      throw new Problem(
          "the server was started with another URL for node "
              + node
              + ", to which a restart would return; change it there, or use node set-url");
    }
    if (inUse && (before == null || !before.place().equals(url.place()))) {
      throw new Problem(
          "node "
              + node
              + " exists and is active; to give it another URL, pause it first, or use node set-url");
    }
    requireFit(hosted, url);
    return () -> {
      synchronized (this) {
        remembered.put(hosted.toString(), text, null);
        serve(hosted, url);
      }
    };
  }

  synchronized void configure(String fleet, String node, NodeUrl url) {
    Hosted hosted = new Hosted(fleet, node);
    configured.put(hosted, url);
    forgetOutdated();
    if (remembered.replaced(hosted.toString()).isEmpty()) {
      serve(hosted, url);
    }
  }

  private synchronized void serve(Hosted hosted, NodeUrl url) {
    if (!url.equals(urls.put(hosted, url))) {
      workers.computeIfAbsent(hosted.fleet(), this::startWorker).serve(hosted.node(), url);
    }
  }

  private Worker startWorker(String fleet) {
    while (true) {
      try {
        return new Worker(log.of(fleet), Map.of(), onFailure);
      } catch (EventLog.Unavailable e) {
        LOG.warn("{}", e.getMessage());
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
                            return node != null && isGone(node);
                          })
                      .toList());
      for (String node : gone) {
        Hosted hosted = new Hosted(fleet.getKey(), node);
        stopServing(hosted);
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
