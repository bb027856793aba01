package dev.lockstep.process;

import static java.util.Objects.requireNonNull;

import dev.lockstep.embedded.EmbeddedKafka;
import dev.lockstep.embedded.Ports;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.KafkaSettings;
import dev.lockstep.events.Problem;
import dev.lockstep.http.Api;
import dev.lockstep.orchestrator.Orchestrator;
import dev.lockstep.query.JournalView;
import dev.lockstep.schemas.Declare;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.worker.Worker;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** An orchestrator with its API, the workers of its nodes, and a broker unless it is given one. */
record Server(String url, String kafka, Orchestrator orchestrator) {

  static @Nullable String token() {
    String token = System.getenv("LOCKSTEP_TOKEN");
    return token == null || token.isBlank() ? null : token.strip();
  }

  static Api listen(Services services, InetSocketAddress address) {
    return services.add(new Api(address, token()));
  }

  static String embedKafka(Services services, Path data) throws Exception {
    return services
        .add(new EmbeddedKafka(Ports.loopback(Ports.free()), data.resolve("kafka")))
        .address();
  }

  /** Returns once the nodes are declared and the API serves. */
  static Server start(
      Services services, Api api, String kafka, Path data, String fleet, NodeArguments.Nodes nodes)
      throws IOException, InterruptedException {
    EventLog log = services.add(EventLog.open(KafkaSettings.at(kafka)));
    Orchestrator orchestrator = services.add(new Orchestrator(log, data, services::fail));
    // Closed before the orchestrator, whose answers its requests may be waiting for.
    services.add(api);
    if (!nodes.urls().isEmpty()) {
      services.add(new Worker(log, fleet, nodes.urls(), services::fail));
    }
    declare(services, orchestrator, fleet, nodes.names());
    awaitOwnNodes(orchestrator, fleet, nodes.urls().keySet());
    api.serve(orchestrator);
    return new Server(api.url(), kafka, orchestrator);
  }

  private static void declare(
      Services services, Orchestrator orchestrator, String fleet, List<String> names)
      throws InterruptedException {
    while (true) {
      services.throwIfFailed();
      try {
        for (Object fact : orchestrator.request(fleet, new Declare(names)).getFacts()) {
          if (fact instanceof Refusal refusal) {
            throw new Problem(refusal.getMessage());
          }
        }
        return;
      } catch (TimeoutException | EventLog.Unavailable e) {
        LoggerFactory.getLogger(Server.class).warn("still waiting for the saga's stream to start");
      }
    }
  }

  /** A courtesy, so that the first look at a new server does not show healthy nodes as down. */
  private static void awaitOwnNodes(Orchestrator orchestrator, String fleet, Set<String> names)
      throws InterruptedException {
    JournalView view = orchestrator.view();
    view.await(
        Duration.ofSeconds(2),
        () ->
            view.query(
                fleet,
                book -> names.stream().allMatch(name -> requireNonNull(book.node(name)).getUp())));
  }
}
