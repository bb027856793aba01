package dev.lockstep.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Remote;
import dev.lockstep.harness.Wait;
import dev.lockstep.log.Threads;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Up to a thousand real databases, on ten instances that do not sync to disk. The broker does. */
class FleetSizeBenchmark {
  @AutoClose
  private final Bench bench =
      new Bench(
          "max_prepared_transactions=110", "max_connections=320", "fsync=off", "autovacuum=off");

  @Test
  void fromThirtyToAThousandNodes() throws Exception {
    bench.javaOptions = "-Xmx1g";
    List<Database> all = bench.nodes(1000, 10);
    for (int size : List.of(30, 100, 300, 1000)) {
      measure(all.subList(0, size));
    }
    // A thousand that vote at once can starve their workers, where all share a few cores.
    killAWorker(all.subList(0, 300));
  }

  private void measure(List<Database> nodes) throws Exception {
    long began = System.nanoTime();
    Remote fleet = bench.serve(nodes, "--drift-every", "0");
    double start = (System.nanoTime() - began) / 1e9;
    double seating = deciding();
    String working = "SELECT 1 FROM pg_stat_activity WHERE application_name = 'lockstep'";
    Wait.until(
        "the working connections are closed",
        () ->
            bench.servers.stream()
                    .mapToInt(server -> new Database(server, "postgres").query(working).size())
                    .sum()
                == nodes.size());
    double first = Bench.saga(fleet, "CREATE TABLE t (a int)");
    String rounds = fleet.run("list").at("/sagas/0/round");
    double deciding = deciding();
    double warm =
        Bench.median(3, () -> Bench.saga(fleet, "ALTER TABLE t ADD " + Cluster.name("c") + " int"));
    deciding = (deciding() - deciding) / 3;
    nodes.get(1).byHand("INSERT INTO t VALUES (NULL)");
    double aborting = deciding();
    double abort =
        Bench.millis(() -> fleet.apply("ALTER TABLE t ALTER a SET NOT NULL").assertAborted());
    System.out.printf(
        "Benchmark: %d nodes: start %.1f s; first saga %.2f s in %s rounds; warm saga %.2f s, of which deciding %.0f ms; abort %.2f s, of which deciding %.0f ms; %d threads; %d MiB at most; %d warnings%n",
        nodes.size(),
        start,
        first / 1000,
        rounds,
        warm / 1000,
        deciding,
        abort / 1000,
        deciding() - aborting,
        bench.status("Threads"),
        bench.mostMebibytes(),
        bench.server.err().lines().filter(line -> line.contains("WARN")).count());
    System.out.printf(
        "Benchmark: %d nodes, deciding: the start %.0f ms; a saga of two rounds %.0f ms; an urgent one that passes another %.0f ms%n",
        nodes.size(), seating, decidingARetry(fleet, nodes.get(0)), decidingAnUrgentSaga(fleet));
    if (nodes.size() == 100) {
      Thread.sleep(20_000);
      double before = bench.threadMillis("");
      Thread.sleep(30_000);
      System.out.printf(
          "Benchmark: idle with 100 nodes: %.0f MiB resident, %.1f %% of a core%n",
          bench.residentMebibytes(), (bench.threadMillis("") - before) / 300);
    }
    bench.stopServer();
    assertAndReset(nodes, 6);
  }

  private double deciding() throws IOException {
    return bench.threadMillis("lockstep.saga-");
  }

  private double decidingARetry(Remote fleet, Database blocked) throws Exception {
    double before = deciding();
    String id;
    try (var unused = blocked.hold("LOCK t")) {
      id = fleet.submit("ALTER TABLE t ADD retried int");
      Wait.until(
          "its first round has failed",
          () -> fleet.run("status", id).json().hasNonNull("lastFailure"));
    }
    fleet.await(id).assertCommitted();
    return deciding() - before;
  }

  private double decidingAnUrgentSaga(Remote fleet) throws Exception {
    String held = fleet.submit("SELECT 1", "--hold");
    fleet.awaitStatus(held, "/state", "held");
    double before = deciding();
    // Its votes look at more, and a thousand of them on two cores can outlast the default budget.
    fleet
        .apply("ALTER TABLE t ADD urgent int", "--urgent", "--lock-budget", "30s")
        .assertCommitted();
    double took = deciding() - before;
    fleet.run("cancel", held);
    fleet.await(held).assertAborted();
    return took;
  }

  private void killAWorker(List<Database> nodes) throws Exception {
    bench.javaOptions = "-Xmx400m";
    Remote fleet = bench.serveApart(nodes);
    String id = fleet.submit("CREATE TABLE t (a int)");
    // The workers' nodes alternate, as the instances do.
    Database killed = nodes.get(1).sibling("postgres");
    Wait.until(
        "some of its nodes have voted",
        () -> killed.query("SELECT 1 FROM pg_prepared_xacts").size() >= 5);
    bench.worker().kill();
    double took =
        Bench.millis(
            () -> {
              bench.worker().start();
              fleet.await(id).assertCommitted();
            });
    System.out.printf(
        "Benchmark: 300 nodes: from the restart of a killed worker of 150 to the commit: %.1f s, in round %s; the four processes' most memory: %d MiB%n",
        took / 1000, fleet.run("status", id).at("/round"), bench.mostMebibytes());
    bench.stopServer();
    assertAndReset(nodes, 1);
  }

  private static void assertAndReset(List<Database> nodes, int versions)
      throws InterruptedException {
    Threads.forEach(
        nodes,
        node -> {
          assertThat(
                  node.query(
                      "SELECT concat_ws(' ', (SELECT count(*) FROM lockstep.applied), count(*), bool_or(attnotnull), (SELECT count(*) FROM pg_prepared_xacts))"
                          + " FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0"))
              .containsExactly(versions + " " + versions + " f 0");
          node.execute("DROP SCHEMA lockstep CASCADE; DROP TABLE t");
        });
  }
}
