package dev.lockstep.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.client.Client;
import dev.lockstep.embedded.LocalPostgres;
import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Deployment;
import dev.lockstep.harness.Deployment.Victim;
import dev.lockstep.harness.Launched;
import dev.lockstep.harness.Proxy;
import dev.lockstep.harness.Remote;
import dev.lockstep.harness.Unchecked;
import dev.lockstep.harness.Wait;
import dev.lockstep.process.Services;
import dev.lockstep.query.Reports;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/**
 * Prints the figures of docs/performance.md. Its name keeps it out of {@code mvn verify}; run it
 * with -Dtest=Benchmark.
 */
@TestMethodOrder(MethodOrderer.MethodName.class)
class Benchmark {
  private static final int WARM_UP = 300;
  private static final int RUNS = 200;

  @Test
  void oneStatementOnThreeWarmNodes() throws Exception {
    try (Services services = new Services()) {
      List<Database> nodes = durableNodes(services);
      Remote fleet = serve(services, nodes);
      Client client = new Client(fleet.server, fleet.name);
      List<Connection> direct = nodes.stream().map(node -> services.add(node.connect())).toList();
      fleet.apply("CREATE TABLE saga (); CREATE TABLE direct ()").assertCommitted();
      List<Double> sagas = new ArrayList<>();
      List<Double> peers = new ArrayList<>();
      for (int i = 0; i < WARM_UP + RUNS; i++) {
        String id = "c" + i;
        sagas.add(
            millis(
                () -> {
                  client.submit(
                      id, Reports.object().put("sql", "ALTER TABLE saga ADD " + id + " int"));
                  assertThat(client.follow(id, Wait.LIMIT, progress -> {}).path("state").asText())
                      .isEqualTo("committed");
                }));
        peers.add(
            millis(
                () -> {
                  for (String sql :
                      List.of(
                          "BEGIN; ALTER TABLE direct ADD "
                              + id
                              + " int; PREPARE TRANSACTION 'direct'",
                          "COMMIT PREPARED 'direct'")) {
                    for (Connection connection : direct) {
                      Database.execute(connection, sql);
                    }
                  }
                }));
      }
      report(
          "ADD COLUMN on 3 nodes, submit to committed, median",
          median(sagas.subList(WARM_UP, sagas.size())),
          "direct two-phase commit",
          median(peers.subList(WARM_UP, peers.size())));
      System.out.printf(
          "Benchmark: the same over sagas 11 to 30 of a new server: %.1f ms%n",
          median(sagas.subList(10, 30)));
    }
  }

  @Test
  void readersBehindAFiveSecondTransaction() throws Exception {
    try (Services services = new Services()) {
      List<Database> nodes = durableNodes(services);
      Remote fleet = serve(services, nodes);
      fleet.apply("CREATE TABLE t ()").assertCommitted();
      double ours =
          worstStall(nodes, () -> fleet.apply("ALTER TABLE t ADD a int").assertCommitted());
      double loop =
          worstStall(nodes, () -> nodes.forEach(node -> node.execute("ALTER TABLE t ADD b int")));
      report("worst stall of a reader on any node", ours, "a loop of ALTER TABLE", loop);
    }
  }

  @Test
  void recovery() {
    try (Deployment deployment = new Deployment()) {
      deployment.fleet.awaitNodes("active", "active");
      for (Victim victim : Victim.values()) {
        deployment.fleet.apply("SELECT 1").assertCommitted();
        Proxy.Hold hold = deployment.proxy.hold("PREPARE TRANSACTION");
        String id = deployment.fleet.submit("CREATE TABLE " + victim + " ()");
        hold.awaitReached();
        deployment.kill(victim);
        hold.release(Proxy.Fate.PASS);
        double took =
            millis(
                () -> {
                  deployment.restart(victim);
                  deployment.await(id).assertCommitted();
                });
        System.out.printf(
            "Benchmark: from the restart of a killed %s to its saga's commit: %.1f s%n",
            victim, took / 1000);
      }
      Proxy.Hold hold = deployment.proxy.hold("PREPARE TRANSACTION");
      deployment.fleet.submit("ALTER TABLE worker ADD a int");
      Wait.until("a has voted", deployment.nodes.get(0)::holdsVote);
      deployment.kill(Victim.ORCHESTRATOR);
      double took =
          millis(() -> Wait.until("a has released", () -> !deployment.nodes.get(0).holdsVote()));
      hold.release(Proxy.Fate.CUT_BEFORE);
      System.out.printf(
          "Benchmark: from the orchestrator's death to the release of a vote, with a budget of 5 s: %.1f s%n",
          took / 1000);
    }
  }

  private static double worstStall(List<Database> nodes, Unchecked.Body change)
      throws SQLException {
    AtomicBoolean done = new AtomicBoolean();
    List<Double> reads = new CopyOnWriteArrayList<>();
    try (Connection blocker = nodes.get(1).hold("TABLE t")) {
      List<Unchecked.Body> bodies = new ArrayList<>();
      bodies.add(() -> Database.execute(blocker, "SELECT pg_sleep(5); COMMIT"));
      bodies.add(
          () -> {
            try {
              change.run();
            } finally {
              done.set(true);
            }
          });
      nodes.forEach(
          node ->
              bodies.add(
                  () -> {
                    try (Connection reader = node.connect()) {
                      while (!done.get()) {
                        reads.add(millis(() -> Database.execute(reader, "TABLE t")));
                        Thread.sleep(5);
                      }
                    }
                  }));
      Unchecked.together(bodies);
    }
    return Collections.max(reads);
  }

  private static List<Database> durableNodes(Services services) {
    return IntStream.range(0, 3)
        .mapToObj(
            i ->
                Database.create(
                    services.add(
                        Unchecked.get(
                            () ->
                                new LocalPostgres(
                                    Cluster.programs(),
                                    Cluster.folder(),
                                    Ports.free(),
                                    List.of("max_prepared_transactions=10"))))))
        .toList();
  }

  private static Remote serve(Services services, List<Database> nodes) {
    Launched server =
        services.add(
            new Launched(
                Map.of("LOCKSTEP_JAVA_OPTS", ""),
                "server",
                "--listen",
                "127.0.0.1:0",
                "--data",
                Cluster.folder().toString(),
                "--node",
                "a=" + nodes.get(0).url(),
                "--node",
                "b=" + nodes.get(1).url(),
                "--node",
                "c=" + nodes.get(2).url()));
    return new Remote(server.awaitOutput("ready at (\\S+),"), "default");
  }

  private static double millis(Unchecked.Body body) {
    long start = System.nanoTime();
    Unchecked.run(body);
    return (System.nanoTime() - start) / 1e6;
  }

  private static double median(List<Double> values) {
    return values.stream().sorted().toList().get(values.size() / 2);
  }

  private static void report(String what, double ours, String peer, double theirs) {
    System.out.printf(
        "Benchmark: %s: %.1f ms; %s: %.1f ms; ratio %.2f%n",
        what, ours, peer, theirs, ours / theirs);
  }
}
