package dev.lockstep.process;

import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.NodeUrl;
import dev.lockstep.events.EventLog;
import dev.lockstep.session.NodeNames;
import dev.lockstep.setup.FleetSetup;
import dev.lockstep.visit.NewUrl;
import dev.lockstep.worker.Worker;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.slf4j.LoggerFactory;

/** The workers of a process that runs nothing else. */
public final class ServedNodes implements AutoCloseable {
  private final EventLog log;
  private final Consumer<Throwable> onFailure;
  private final Runnable onHeartbeat;
  private final Map<String, Worker> workers = new HashMap<>();
  private final Polling polling;
  private Map<String, Map<String, NodeUrl>> served = Map.of();
  private List<FleetSetup> current = List.of();

  /** The rows of each fleet's query. */
  private Map<String, Map<String, String>> discovered = Map.of();

  public ServedNodes(EventLog log, Consumer<Throwable> onFailure, Runnable onHeartbeat) {
    this.log = log;
    this.onFailure = onFailure;
    this.onHeartbeat = onHeartbeat;
    polling = new Polling(this::discover, onFailure);
  }

  /** Serves these from now on. If it refuses a node's new URL, it changes nothing. */
  public void serve(List<FleetSetup> fleets) {
    synchronized (this) {
      serveWith(fleets, discovered);
      current = fleets;
    }
    polling.follow(fleets);
  }

  /** A node whose row is gone keeps its worker, since only the server says what becomes of it. */
  private void discover(FleetSetup fleet) {
    Map<String, String> rows = requireNonNull(fleet.discover()).read();
    synchronized (this) {
      Map<String, String> all = new TreeMap<>(discovered.getOrDefault(fleet.name(), Map.of()));
      all.values().removeAll(Set.copyOf(rows.values()));
      all.putAll(rows);
      Map<String, Map<String, String>> next = new HashMap<>(discovered);
      if (!all.equals(next.put(fleet.name(), all)) && current.contains(fleet)) {
        serveWith(current, next);
        discovered = next;
      }
    }
  }

  private void serveWith(List<FleetSetup> fleets, Map<String, Map<String, String>> rows) {
    serveUrls(
        fleets.stream()
            .map(
                fleet ->
                    fleet.with(
                        fleet.discover() == null
                            ? Map.of()
                            : rows.getOrDefault(fleet.name(), Map.of())))
            .filter(fleet -> !fleet.nodes().urls().isEmpty())
            .collect(Collectors.toMap(FleetSetup::name, fleet -> fleet.nodes().urls())));
  }

  private void serveUrls(Map<String, Map<String, NodeUrl>> fleets) {
    fleets.forEach(
        (fleet, nodes) ->
            nodes.forEach(
                (node, url) -> {
                  NodeUrl before = of(served, fleet).get(node);
                  if (before != null && !before.equals(url)) {
                    NewUrl.check(
                        new NodeNames(log.fleetId(fleet), node),
                        url,
                        NewUrl.mayHaveHistory(node, before),
                        "start this worker again");
                  }
                }));
    served.forEach(
        (fleet, nodes) ->
            nodes.keySet().stream()
                .filter(node -> !of(fleets, fleet).containsKey(node))
                .forEach(requireNonNull(workers.get(fleet))::drop));
    for (String fleet : fleets.keySet()) {
      if (!workers.containsKey(fleet)) {
        Worker worker = new Worker(log.of(fleet), Map.of(), onFailure);
        worker.onHeartbeat(onHeartbeat);
        workers.put(fleet, worker);
      }
      of(fleets, fleet)
          .forEach(
              (node, url) -> {
                if (!url.equals(of(served, fleet).get(node))) {
                  requireNonNull(workers.get(fleet)).serve(node, url);
                }
              });
      LoggerFactory.getLogger(ServedNodes.class)
          .info("working for {} of fleet {}", String.join(", ", of(fleets, fleet).keySet()), fleet);
    }
    served = fleets;
  }

  private static Map<String, NodeUrl> of(Map<String, Map<String, NodeUrl>> fleets, String fleet) {
    return fleets.getOrDefault(fleet, Map.of());
  }

  @Override
  public void close() {
    polling.close();
    synchronized (this) {
      current = List.of();
      workers.values().parallelStream().forEach(Worker::close);
    }
  }
}
