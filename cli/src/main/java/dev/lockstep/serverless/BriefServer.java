package dev.lockstep.serverless;

import static java.util.Objects.requireNonNull;

import dev.lockstep.client.HttpTransport;
import dev.lockstep.config.FleetSetup;
import dev.lockstep.config.NodeArguments;
import dev.lockstep.embedded.Ports;
import dev.lockstep.events.KafkaSettings;
import dev.lockstep.input.Problem;
import dev.lockstep.http.Access;
import dev.lockstep.http.Api;
import dev.lockstep.http.User;
import dev.lockstep.process.DataFolder;
import dev.lockstep.process.OwnBroker;
import dev.lockstep.process.Server;
import dev.lockstep.process.Services;
import dev.lockstep.query.NodeReports;
import dev.lockstep.schemas.Cancel;
import dev.lockstep.schemas.Standing;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.SagaView;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.kafka.common.utils.Utils;

/**
 * A whole server, on a log that is thrown away after one run. It takes the history from the ledgers
 * as any server would.
 */
final class BriefServer {
  private static final String FOLDERS = "lockstep-run-";

  /** No process will ever read this log again. */
  private static final Map<String, String> NO_SYNC =
      Map.of("log.flush.interval.messages", Long.toString(Long.MAX_VALUE));

  final HttpTransport api;
  private final Services services;
  private final String fleet;
  private final Server server;

  /**
   * Returns once every node is a member. The ledger of {@code first} is read before the others,
   * which may have less of the history.
   */
  BriefServer(Services services, FleetSetup setup, String fleetId, String first) throws Exception {
    this.services = services;
    this.fleet = setup.name();
    Path folder = folder(services);
    String token = User.newToken();
    CompletableFuture<Api> listening =
        CompletableFuture.supplyAsync(
            () -> services.add(new Api(Ports.loopback(0), new Access(token, null, null))));
    OwnBroker kafka = OwnBroker.start(services, folder, true, NO_SYNC);
    NodeArguments.Nodes alone =
        new NodeArguments.Nodes(
            List.of(first), Map.of(first, requireNonNull(setup.nodes().urls().get(first))));
    server =
        Server.start(
            services,
            listening.get(),
            KafkaSettings.forOneRun(kafka.address(), kafka.properties(), fleetId),
            folder,
            List.of(new FleetSetup(fleet, alone, null, setup.ignore(), setup.tenants(), null)),
            null,
            null);
    api = new HttpTransport(server.url(), fleet, token);
    awaitMembers();
    server
        .declarations()
        .change(
            List.of(
                new FleetSetup(fleet, setup.nodes(), null, setup.ignore(), setup.tenants(), null)));
    awaitMembers();
    if (setup.init() != null) {
      server.declarations().change(List.of(setup));
    }
  }

  <T> T query(Function<FleetView, T> query) {
    return server.orchestrator().view().query(fleet, query);
  }

  /** Cancels whatever has not ended, and returns whether every node has come to rest in time. */
  boolean windUp(Duration patience, Consumer<String> news) throws InterruptedException {
    Set<String> cancelled = new HashSet<>();
    for (long end = System.nanoTime() + patience.toNanos(); System.nanoTime() < end; ) {
      for (String id :
          query(
              view ->
                  Stream.concat(view.queuedSagas().stream().limit(1), view.activeSagas().stream())
                      .filter(saga -> saga.isUndecided() || saga.hasUpkeepLeft())
                      .map(SagaView::id)
                      .toList())) {
        if (cancelled.isEmpty()) {
          news.accept("Cancelling what has not ended, because nothing goes on without a server.");
        }
        if (cancelled.add(id)) {
          cancel(id);
        }
      }
      if (server
          .orchestrator()
          .view()
          .await(Duration.ofMillis(100), () -> query(BriefServer::isAtRest))) {
        return true;
      }
    }
    return false;
  }

  private void cancel(String id) throws InterruptedException {
    try {
      server.orchestrator().request(fleet, new Cancel(id));
    } catch (TimeoutException e) {
      throw new Problem("the saga's stream does not answer", e);
    }
  }

  private static boolean isAtRest(FleetView view) {
    return view.activeSagas().isEmpty()
        && view.queued() == 0
        && view.nodes().stream().allMatch(node -> !node.isMember() || node.debts().isEmpty());
  }

  private void awaitMembers() throws InterruptedException {
    long lastHeard = System.nanoTime();
    while (!server
        .orchestrator()
        .view()
        .await(
            Duration.ofMillis(200),
            () ->
                query(
                    view ->
                        view.nodes().stream().allMatch(node -> node.isMember() && node.up())))) {
      services.throwIfFailed();
      boolean anyDown = query(view -> view.nodes().stream().anyMatch(node -> !node.up()));
      lastHeard = anyDown ? lastHeard : System.nanoTime();
      boolean overdue = System.nanoTime() - lastHeard > Duration.ofMinutes(1).toNanos();
      query(
              view ->
                  view.nodes().stream()
                      .filter(
                          node ->
                              node.standing() == Standing.DIVERGED
                                  || node.join().getFailure() != null
                                  || (overdue && !node.up()))
                      .findFirst()
                      .map(node -> NodeReports.node(view, node)))
          .ifPresent(
              node -> {
                throw new Problem(
                    "node "
                        + node.path("name").asText()
                        + " is "
                        + node.path("state").asText()
                        + ": "
                        + node.path("reason").asText());
              });
    }
  }

  /** It also deletes those of runs that were killed, since they hold scripts. */
  private static Path folder(Services services) throws IOException {
    Path own = Files.createTempDirectory(FOLDERS);
    services.add(() -> Utils.delete(own.toFile()));
    DataFolder.claim(services, own);
    try (DirectoryStream<Path> others = Files.newDirectoryStream(own.getParent(), FOLDERS + "*")) {
      for (Path other : others) {
        DataFolder.deleteIfAbandoned(other, Files.getOwner(own));
      }
    }
    return own;
  }
}
