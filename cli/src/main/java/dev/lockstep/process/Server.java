package dev.lockstep.process;

import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.NodeUrl;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.KafkaSettings;
import dev.lockstep.events.Topic;
import dev.lockstep.http.Access;
import dev.lockstep.http.Api;
import dev.lockstep.http.User;
import dev.lockstep.orchestrator.Orchestrator;
import dev.lockstep.query.JournalView;
import dev.lockstep.schemas.Declare;
import dev.lockstep.setup.FleetSetup;
import dev.lockstep.setup.Services;
import dev.lockstep.webhook.Receiver;
import dev.lockstep.webhook.Webhook;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import javax.net.ssl.SSLContext;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** An orchestrator with its API, the workers of its nodes, and a broker unless it is given one. */
public record Server(
    String url, String kafka, Orchestrator orchestrator, Declarations declarations) {
  /** The name of the node that DATABASE_URL gives. */
  private static final String ONLY_NODE = "db";

  private static @Nullable String token(String variable) {
    String token = System.getenv(variable);
    return token == null || token.isBlank() ? null : token.strip();
  }

  public static Api listen(
      Services services,
      InetSocketAddress address,
      @Nullable SSLContext tls,
      @Nullable Supplier<Map<String, User>> users) {
    return services.add(
        new Api(
            address,
            new Access(token("LOCKSTEP_TOKEN"), token("LOCKSTEP_READ_TOKEN"), tls, users)));
  }

  /**
   * Returns once the nodes are declared, the init scripts are queued and the API serves. {@code
   * onlyNode} joins the first fleet, unless that has nodes of other names.
   */
  public static Server start(
      Services services,
      Api api,
      KafkaSettings kafka,
      Path data,
      List<FleetSetup> fleets,
      @Nullable NodeUrl onlyNode,
      @Nullable Receiver receiver)
      throws IOException, InterruptedException {
    EventLog log = services.add(EventLog.open(kafka));
    Webhook webhook = receiver == null ? null : new Webhook(log, data, receiver);
    Orchestrator orchestrator = services.add(new Orchestrator(log, data, services::fail));
    JournalView view = orchestrator.view();
    if (webhook != null) {
      services.add(webhook).start(view, services::fail);
      orchestrator.measureWebhook(webhook::delay);
    }
    // Closed before the orchestrator, whose answers its requests may be waiting for.
    services.add(api);
    Map<Integer, Long> outcomesBefore = new HashMap<>();
    for (TopicPartition outcomes : log.allPartitions(Topic.OUTCOMES)) {
      outcomesBefore.put(outcomes.partition(), EventLog.patiently(() -> log.end(outcomes)));
    }
    DiscoveredNodes discovered = new DiscoveredNodes(data);
    Hosting hosting =
        services.add(new Hosting(log, view, data, discovered.addTo(fleets), services::fail));
    Declarations declarations = new Declarations(services, orchestrator, hosting, discovered);
    declarations.declare(fleets);
    String first = fleets.isEmpty() ? "" : fleets.get(0).name();
    if (onlyNode != null
        && view.query(
            first, fleetView -> fleetView.nodes().isEmpty() || fleetView.node(ONLY_NODE) != null)) {
      hosting.configure(first, ONLY_NODE, onlyNode);
      declarations.request(first, new Declare(List.of(ONLY_NODE), null, null, null));
    }
    declarations.queueInits(fleets);
    hosting.forgetRemovedNodes();
    awaitOwnNodes(view, hosting.nodesByFleet(), outcomesBefore);
    api.serve(orchestrator, hosting);
    return new Server(api.url(), kafka.bootstrap(), orchestrator, declarations);
  }

  /**
   * A courtesy, so that the first look at a new server shows what its workers have found, and not
   * what was known before it started.
   */
  private static void awaitOwnNodes(
      JournalView view, Map<String, List<String>> nodes, Map<Integer, Long> outcomesBefore)
      throws InterruptedException {
    view.await(
        Duration.ofSeconds(2),
        () ->
            nodes.entrySet().stream()
                .allMatch(
                    fleet ->
                        view.query(
                            fleet.getKey(),
                            fleetView ->
                                fleet.getValue().stream()
                                    .map(fleetView::node)
                                    .filter(Objects::nonNull)
                                    .allMatch(
                                        node ->
                                            node.epoch()
                                                >= requireNonNull(
                                                    outcomesBefore.get(fleetView.partition()))))));
    // While the ledgers are being read, a client would take their history for pending.
    view.await(
        Duration.ofSeconds(15),
        () ->
            nodes.keySet().stream()
                .allMatch(
                    fleet ->
                        view.query(
                            fleet,
                            fleetView ->
                                fleetView.nodes().stream()
                                    .noneMatch(
                                        node ->
                                            node.up()
                                                && node.join().getUnasked()
                                                && node.join().getFailure() == null))));
  }
}
