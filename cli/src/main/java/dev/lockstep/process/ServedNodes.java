package dev.lockstep.process;

import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.NodeUrl;
import dev.lockstep.events.EventLog;
import dev.lockstep.session.NodeNames;
import dev.lockstep.visit.NewUrl;
import dev.lockstep.worker.Worker;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.slf4j.LoggerFactory;

/** The workers of a process that runs nothing else. */
public final class ServedNodes implements AutoCloseable {
  private final EventLog log;
  private final Consumer<Throwable> onFailure;
  private final Runnable onHeartbeat;
  private final Map<String, Worker> workers = new HashMap<>();
  private Map<String, Map<String, NodeUrl>> served = Map.of();

  public ServedNodes(EventLog log, Consumer<Throwable> onFailure, Runnable onHeartbeat) {
    this.log = log;
    this.onFailure = onFailure;
    this.onHeartbeat = onHeartbeat;
  }

  /**
   * Serves these from now on, by fleet and node. If it refuses a node's new URL, it changes
   * nothing.
   */
  public synchronized void serve(Map<String, Map<String, NodeUrl>> fleets) {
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
  public synchronized void close() {
    workers.values().parallelStream().forEach(Worker::close);
  }
}
