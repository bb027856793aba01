package dev.lockstep.process;

import dev.lockstep.embedded.LocalPostgres;
import dev.lockstep.embedded.Ports;
import dev.lockstep.embedded.PostgresPrograms;
import dev.lockstep.events.KafkaSettings;
import dev.lockstep.http.Api;
import dev.lockstep.input.Problem;
import dev.lockstep.setup.FleetSetup;
import dev.lockstep.setup.NodeArguments;
import dev.lockstep.setup.Services;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;

/** A broker, a server, and one PostgreSQL server for each node, all on this machine. */
public record LocalCluster(Server server, Map<String, LocalPostgres> nodes) {
  public static final String FLEET = "default";
  public static final String DATABASE = "postgres";

  /**
   * The last of several nodes is a stock PostgreSQL, so that both ways of holding a vote are in
   * use.
   */
  public static LocalCluster start(Services services, InetSocketAddress listen, Path data, int size)
      throws Exception {
    Api api = Server.listen(services, listen, null, null);
    Path programs = PostgresPrograms.find(data);
    Map<String, LocalPostgres> nodes = new ConcurrentHashMap<>();
    CompletableFuture<?> databases =
        CompletableFuture.runAsync(
            () ->
                IntStream.range(0, size)
                    .parallel()
                    .forEach(
                        i -> {
                          String name = name(i);
                          List<String> settings =
                              i > 0 && i == size - 1
                                  ? List.of()
                                  : List.of("max_prepared_transactions=20");
                          try {
                            nodes.put(
                                name,
                                services.add(
                                    new LocalPostgres(
                                        programs,
                                        data.resolve("node-" + name),
                                        Ports.free(),
                                        settings)));
                          } catch (IOException | InterruptedException e) {
                            throw new Problem(
                                "cannot start node " + name + ": " + Problem.rootMessage(e), e);
                          }
                        }));
    OwnBroker kafka;
    try {
      kafka = OwnBroker.start(services, data, api.needsToken());
    } finally {
      awaitUninterruptibly(databases);
    }
    Map<String, LocalPostgres> sorted = new TreeMap<>(nodes);
    List<String> arguments =
        sorted.entrySet().stream()
            .map(node -> node.getKey() + "=" + node.getValue().url(DATABASE))
            .toList();
    return new LocalCluster(
        Server.start(
            services,
            api,
            KafkaSettings.at(kafka.address(), kafka.properties()),
            data,
            List.of(
                new FleetSetup(FLEET, NodeArguments.read(arguments), null, null, null, null, null)),
            null,
            null),
        sorted);
  }

  public static String name(int index) {
    return Character.toString('a' + index);
  }

  private static void awaitUninterruptibly(CompletableFuture<?> databases) {
    try {
      databases.join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof Problem problem ? problem : e;
    }
  }
}
