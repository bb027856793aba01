package dev.lockstep.benchmark;

import static dev.lockstep.benchmark.Bench.median;
import static dev.lockstep.benchmark.Bench.millis;
import static dev.lockstep.benchmark.Bench.report;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Deployment;
import dev.lockstep.harness.Deployment.Victim;
import dev.lockstep.harness.Launched;
import dev.lockstep.harness.LossyBroker;
import dev.lockstep.harness.Proxy;
import dev.lockstep.harness.Remote;
import dev.lockstep.harness.Unchecked;
import dev.lockstep.harness.Wait;
import dev.lockstep.setup.Services;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Stalls behind a lock, and recovery after kills. */
class FaultsBenchmark {
  @Test
  void readersBehindAFiveSecondTransaction() throws Exception {
    try (Bench bench = new Bench()) {
      List<Database> nodes = bench.nodes(3, 3);
      Remote fleet = bench.serve(nodes);
      fleet.apply("CREATE TABLE t ()").assertCommitted();
      double ours =
          worstStallBehindATransaction(
              nodes, () -> fleet.apply("ALTER TABLE t ADD a int").assertCommitted());
      double loop =
          worstStallBehindATransaction(
              nodes, () -> nodes.forEach(node -> node.execute("ALTER TABLE t ADD b int")));
      report("worst stall of a reader on any node", ours, "a loop of ALTER TABLE", loop);
    }
  }

  /** Six of the nodes have a reader. */
  @Test
  void readersOfALargeFleet() throws Exception {
    try (Bench bench = new Bench()) {
      List<Database> nodes = bench.nodes(120, 4);
      Remote fleet = bench.serveApart(nodes);
      fleet.apply("CREATE TABLE t ()").assertCommitted();
      Unchecked.Body change =
          () -> fleet.apply("ALTER TABLE t ADD " + Cluster.name("c") + " int").assertCommitted();
      median(30, () -> millis(change));
      List<Database> read = IntStream.range(0, 6).mapToObj(i -> nodes.get(21 * i)).toList();
      System.out.printf(
          "Benchmark: worst stall of a reader on 120 nodes: %.0f ms with nothing in the way, %.0f ms behind a transaction of 5 s%n",
          median(11, () -> worstStall(read, change)), worstStallBehindATransaction(read, change));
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

  private static double worstStallBehindATransaction(List<Database> nodes, Unchecked.Body change)
      throws SQLException {
    try (Connection blocker = nodes.get(1).hold("TABLE t")) {
      return worstStall(
          nodes,
          () ->
              Unchecked.together(
                  List.of(() -> Database.execute(blocker, "SELECT pg_sleep(5); COMMIT"), change)));
    }
  }

  private static double worstStall(List<Database> nodes, Unchecked.Body change) {
    AtomicBoolean done = new AtomicBoolean();
    List<Double> reads = new CopyOnWriteArrayList<>();
    CountDownLatch connected = new CountDownLatch(nodes.size());
    List<Unchecked.Body> bodies = new ArrayList<>();
    bodies.add(
        () -> {
          try {
            connected.await();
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
                    Database.execute(reader, "TABLE t");
                    connected.countDown();
                    while (!done.get()) {
                      reads.add(millis(() -> Database.execute(reader, "TABLE t")));
                      Thread.sleep(5);
                    }
                  }
                }));
    Unchecked.together(bodies);
    return Collections.max(reads);
  }

  @Test
  void recoveryFromDroppedPackets() throws Exception {
    try (Services services = new Services()) {
      LossyBroker broker = services.add(new LossyBroker());
      String listen = "127.0.0.1:" + Ports.free();
      Database node = Database.create(Cluster.server(0));
      services.add(new Launched("worker", "--kafka", broker.address, "--node", "a=" + node.url()));
      services.add(Launched.server(broker.address, listen, Cluster.folder(), "a")).ready();
      Remote fleet = new Remote("http://" + listen, "default");
      double worst = 0;
      for (int run = 0; run < 3; run++) {
        fleet.apply("SELECT 1").assertCommitted();
        String id = fleet.submit("SELECT pg_sleep(" + run + ")");
        assertThat(broker.dropFor(Duration.ofSeconds(10))).isPositive();
        String next = "after-" + run;
        worst =
            Math.max(
                worst,
                millis(
                    () ->
                        Wait.until()
                            .until(
                                () -> fleet.apply("SELECT 1", "--id", next),
                                saga -> saga.exit() != 3)
                            .assertCommitted()));
        fleet.await(id).assertCommitted();
      }
      System.out.printf(
          "Benchmark: from the end of 10 s of dropped Kafka packets to a new saga's commit, worst of 3: %.1f s%n",
          worst / 1000);
    }
  }
}
